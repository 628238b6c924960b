//! What CSV and JSON Lines have in common: named columns, and records of text cells.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::ops::Range;

use crate::io::{Error, Result};

/// This many rows at the start of a file help to tell what its columns are, unless they pass this many bytes.
const PREVIEW: (usize, usize) = (1000, 4 << 20);

/// One line and, once it is split, its cells without their quotes.
#[derive(Clone, Default)]
pub(crate) struct Record {
    pub line: u64,
    pub text: Vec<u8>,
    pub cells: Vec<Range<usize>>,
    pub has_quotes: bool,
}

impl Record {
    pub fn len(&self) -> usize {
        self.cells.len()
    }

    /// A cell without its padding. One past the end is empty.
    #[inline]
    pub fn get(&self, index: usize) -> &[u8] {
        self.cells.get(index).map_or(&[], |cell| self.text[cell.clone()].trim_ascii())
    }

    pub fn iter(&self) -> impl Iterator<Item = &[u8]> {
        (0..self.len()).map(|index| self.get(index))
    }

    /// A class's name, `""` for none. Words such as "none" name a class, though they would be a missing number.
    pub fn label(&self, index: usize) -> Cow<'_, str> {
        let cell = self.get(index);
        let unlabelled = ["nan", "n/a", "#n/a"].iter().any(|word| cell.eq_ignore_ascii_case(word.as_bytes()));
        String::from_utf8_lossy(if unlabelled { &[] } else { cell })
    }

    pub fn strings(&self) -> Vec<String> {
        self.iter().map(|cell| String::from_utf8_lossy(cell).trim().to_owned()).collect()
    }
}

/// A format's way of getting the next record.
pub(crate) trait Format: Send {
    /// False at the end of the input or, unless `wait`, when the next record has not arrived.
    fn next(&mut self, record: &mut Record, wait: bool) -> Result<bool>;
}

/// A table whose start has been read.
pub(crate) struct Records {
    /// One for each column, `""` where the header has none.
    pub names: Vec<String>,
    pub has_header: bool,
    /// Whether "1,234" is taken for a fraction when nothing else tells.
    pub prefers_decimal_comma: bool,
    /// What the user should know about the lines above the first row.
    pub notes: Vec<String>,
    /// The rows that were read to find the header, which are at least one, and those of a preview.
    pub ahead: VecDeque<Record>,
    pub rest: Box<dyn Format>,
}

/// Stands in for the rest of an input that failed while it was read ahead.
struct Failed(Option<Error>);

impl Format for Failed {
    fn next(&mut self, _: &mut Record, _: bool) -> Result<bool> {
        self.0.take().map_or(Ok(false), Err)
    }
}

impl Records {
    /// Reads further ahead, as a live stream cannot.
    pub fn with_preview(mut self) -> Self {
        let (mut record, mut bytes) = (Record::default(), 0);
        while self.ahead.len() < PREVIEW.0 && bytes < PREVIEW.1 {
            match self.rest.next(&mut record, true) {
                Ok(true) => self.ahead.push_back(record.clone()),
                Ok(false) => break,
                Err(error) => return Self { rest: Box::new(Failed(Some(error))), ..self },
            }
            bytes += record.text.len() + size_of_val(&record.cells[..]);
        }
        self
    }

    pub fn next(&mut self, record: &mut Record, wait: bool) -> Result<bool> {
        match self.ahead.pop_front() {
            Some(ahead) => *record = ahead,
            None => return self.rest.next(record, wait),
        }
        Ok(true)
    }
}
