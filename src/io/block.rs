use std::sync::Arc;

use super::cell::time::Moment;
use crate::{Frames, Time};

/// Consecutive rows of an input.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Block {
    pub(crate) rows: usize,
    /// One value for each channel, row after row. NaN is a missing value.
    pub values: Vec<f64>,
    /// For single readings under [`Options::by_period`](super::Options::by_period): a row is one value, of this channel.
    pub channels: Vec<usize>,
    /// Under [`Options::by`](super::Options::by): each row's asset. The row has a value for each of that asset's channels,
    /// so the block does not convert into [`Frames`].
    pub assets: Vec<Arc<Asset>>,
    /// In place of `values`, the pixels of images that consist of bytes.
    pub(crate) bytes: Vec<u8>,
    /// Each row's time in nanoseconds. Empty if the input has no times, or they are in no known spelling.
    pub times: Vec<i64>,
    /// Each row's offset from UTC in seconds east: its local time is its time plus this. Empty if all are zero.
    pub offsets: Vec<i32>,
    /// Each row's time as the input wrote it. Empty if the input has no time column.
    pub stamps: Texts,
    /// Each row's label, `""` for an unlabelled row. Empty if no label column was asked for.
    pub labels: Texts,
    /// Under [`Options::growing`](super::Options::growing): the channels that are new from this block on. Each has its
    /// value in the row before the block, which is NaN unless it came just too late for that row.
    #[doc(hidden)]
    pub joined: Vec<(String, f64)>,
    /// What the user should be told about these rows, although it does not stop the run.
    pub notes: Vec<String>,
}

/// One machine of a fleet. When channels join it, later rows have a new value of this type.
#[derive(Debug, PartialEq)]
#[non_exhaustive]
pub struct Asset {
    /// As the input has it.
    pub name: Arc<str>,
    /// In the order of its values.
    pub channels: Arc<[String]>,
}

impl Block {
    #[inline]
    pub(crate) fn push_time(&mut self, time: Option<Moment>) {
        let Some(Moment { nanos, offset }) = time else { return };
        if offset != 0 || !self.offsets.is_empty() {
            self.offsets.resize(self.times.len(), 0);
            self.offsets.push(offset);
        }
        self.times.push(nanos);
    }
}

impl From<Block> for Frames {
    fn from(Block { rows, values, bytes, times, offsets, labels, .. }: Block) -> Self {
        let width = values.len().max(bytes.len()) / rows.max(1);
        // Labels come in runs, which share one allocation.
        let mut last: Option<Arc<str>> = None;
        let labels = labels.iter().map(|label| {
            if last.as_deref() != Some(label) {
                last = (!label.is_empty()).then(|| label.into());
            }
            last.clone()
        });
        let frames = if bytes.is_empty() { Self::new(width, values) } else { Self::bytes(width, bytes) };
        frames.times(times.into_iter().map(Time)).offsets(offsets).labels(labels)
    }
}

/// A list of short strings in one allocation.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Texts {
    text: String,
    ends: Vec<usize>,
}

impl Texts {
    /// Adds one at the end.
    #[doc(hidden)]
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
