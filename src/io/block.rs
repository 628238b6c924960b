/// Consecutive rows of an input.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Block {
    /// The number of rows.
    pub rows: usize,
    /// One value for each channel, row after row. NaN is a missing value.
    pub values: Vec<f64>,
    /// For single readings under [`Options::by_period`](super::Options::by_period): a row is one value, of this channel.
    pub channels: Vec<usize>,
    /// In place of `values`, the pixels of images that consist of bytes.
    pub bytes: Vec<u8>,
    /// Each row's time in nanoseconds. Empty if the input has no times, or they are in no known spelling.
    pub times: Vec<i64>,
    /// Each row's time as the input wrote it. Empty if the input has no time column.
    pub stamps: Texts,
    /// Each row's label, `""` for an unlabelled row. Empty if no label column was asked for.
    pub labels: Texts,
    /// What the user should be told about these rows, although it does not stop the run.
    pub notes: Vec<String>,
}

/// A list of short strings in one allocation.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Texts {
    text: String,
    ends: Vec<usize>,
}

impl Texts {
    /// Adds a string at the end.
    pub fn push(&mut self, text: &str) {
        self.text.push_str(text);
        self.ends.push(self.text.len());
    }

    /// The string at a position, if there are that many.
    pub fn get(&self, index: usize) -> Option<&str> {
        let end = *self.ends.get(index)?;
        Some(&self.text[index.checked_sub(1).map_or(0, |before| self.ends[before])..end])
    }

    /// The strings in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &str> {
        (0..self.ends.len()).map(|index| self.get(index).unwrap_or_default())
    }
}
