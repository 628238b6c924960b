use super::{Block, Columns, Result};

/// One format's rows.
pub(crate) trait Source: Send {
    /// Adds a row to `block`, leaving `rows` to the caller. False at the end of the input or, unless `wait`, when the
    /// next row has not arrived or has more channels.
    fn next(&mut self, block: &mut Block, wait: bool) -> Result<bool>;
}

/// An input whose start has been read.
pub(crate) struct Opened {
    pub columns: Columns,
    pub source: Box<dyn Source>,
    /// What the user should be told about that start.
    pub notes: Vec<String>,
    /// How many more lines of a pipe might show that it has to be read as a file.
    pub lines_in_doubt: usize,
}

impl Opened {
    pub fn new(columns: Columns, source: impl Source + 'static) -> Self {
        Self { columns, source: Box::new(source), notes: Vec::new(), lines_in_doubt: 0 }
    }
}
