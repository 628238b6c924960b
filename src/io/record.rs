//! What CSV and JSON Lines have in common: named columns, and records of text cells.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::ops::Range;

use super::{Error, MAX_COLUMNS, Result};

/// One line's cells, without quotes or padding.
#[derive(Clone, Default)]
pub(super) struct Record {
    pub line: u64,
    pub text: Vec<u8>,
    pub cells: Vec<Range<usize>>,
}

impl Record {
    pub fn clear(&mut self, line: u64) {
        self.line = line;
        self.text.clear();
        self.cells.clear();
    }

    /// Makes a part of `text` the next cell.
    #[inline]
    pub fn push(&mut self, Range { mut start, mut end }: Range<usize>) -> Result<()> {
        if self.cells.len() == MAX_COLUMNS {
            return Err(Error::at(self.line, format!("more columns than the limit of {MAX_COLUMNS}")));
        }
        while start < end && self.text[start].is_ascii_whitespace() {
            start += 1;
        }
        while start < end && self.text[end - 1].is_ascii_whitespace() {
            end -= 1;
        }
        self.cells.push(start..end);
        Ok(())
    }

    pub fn len(&self) -> usize {
        self.cells.len()
    }

    /// A cell past the end is empty.
    #[inline]
    pub fn get(&self, index: usize) -> &[u8] {
        self.cells.get(index).map_or(&[], |cell| &self.text[cell.clone()])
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
pub(super) trait Format: Send {
    /// False at the end of the input or, unless `wait`, when the next record has not arrived.
    fn next(&mut self, record: &mut Record, wait: bool) -> Result<bool>;
}

/// A table whose start has been read.
pub(super) struct Records {
    /// One for each column, `""` where the header has none.
    pub names: Vec<String>,
    pub has_header: bool,
    /// Whether "1,234" is taken for a fraction when nothing else tells.
    pub prefers_decimal_comma: bool,
    /// What the user should know about the lines above the first row.
    pub notes: Vec<String>,
    /// The rows that were read to find the header: at least one.
    pub ahead: VecDeque<Record>,
    pub rest: Box<dyn Format>,
}

impl Records {
    pub fn next(&mut self, record: &mut Record, wait: bool) -> Result<bool> {
        match self.ahead.pop_front() {
            Some(ahead) => *record = ahead,
            None => return self.rest.next(record, wait),
        }
        Ok(true)
    }
}
