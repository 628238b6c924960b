//! What CSV and JSON Lines have in common: named columns, and records of text cells.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::ops::Range;

use crate::io::cell::text::decode;
use crate::io::{Error, Result};

/// One line and, once it is split, its cells without their quotes.
#[derive(Clone, Default)]
pub(crate) struct Record {
    pub line: u64,
    pub text: Vec<u8>,
    pub cells: Vec<Range<usize>>,
    pub has_quotes: bool,
    /// The position and name of each column that no earlier record had. Whoever uses the record takes them.
    pub new_columns: Vec<(usize, String)>,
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

    pub fn clear(&mut self, line: u64) {
        self.line = line;
        self.text.clear();
        self.cells.clear();
    }

    /// Some cells as one key.
    pub fn join(&self, columns: &[usize], key: &mut Vec<u8>) {
        key.clear();
        for &column in columns {
            key.extend_from_slice(self.get(column));
            key.push(0);
        }
    }

    /// A class's name, `""` for none. Words such as "none" name a class, though they would be a missing number.
    pub fn label(&self, index: usize) -> Cow<'_, str> {
        let cell = self.get(index);
        let unlabelled = ["nan", "n/a", "#n/a"].iter().any(|word| cell.eq_ignore_ascii_case(word.as_bytes()));
        decode(if unlabelled { &[] } else { cell })
    }

    /// The name of the row's asset.
    pub fn asset(&self, index: usize) -> Result<Cow<'_, str>> {
        Some(decode(self.get(index)))
            .filter(|name| !name.is_empty())
            .ok_or_else(|| Error::at(self.line, "the row names no asset"))
    }

    pub fn strings(&self) -> Vec<String> {
        self.iter().map(|cell| String::from_utf8_lossy(cell).trim().to_owned()).collect()
    }
}

/// A format's way of getting the next record.
pub(crate) trait Format: Send {
    /// False at the end of the input or, unless `wait`, when the next record has not arrived.
    fn next(&mut self, record: &mut Record, wait: bool) -> Result<bool>;

    /// Whether all the remaining records are quickly seen to have these cells in these columns. It uses them up.
    fn has_only(&mut self, _cells: &[(usize, &[u8])]) -> bool {
        false
    }
}

struct Empty;

impl Format for Empty {
    fn next(&mut self, _: &mut Record, _: bool) -> Result<bool> {
        Ok(false)
    }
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
    /// Whether the names are JSON keys, which differ in letter case too, and of which more may come.
    pub has_keys: bool,
    /// Whether the rows are no longer in the input's order.
    pub is_refilled: bool,
    /// The rows that have been looked at and not handed on. At the start there is at least one.
    ahead: VecDeque<Record>,
    /// An error that was met while looking ahead, and belongs after those rows.
    failure: Option<Error>,
    rest: Box<dyn Format>,
}

impl Records {
    pub fn new(names: Vec<String>, ahead: VecDeque<Record>, rest: impl Format + 'static) -> Self {
        let (notes, rest) = (Vec::new(), Box::new(rest));
        Self {
            names,
            has_header: true,
            prefers_decimal_comma: false,
            notes,
            has_keys: false,
            is_refilled: false,
            ahead,
            failure: None,
            rest,
        }
    }

    /// The first row, until it is handed on.
    pub fn first(&self) -> &Record {
        &self.ahead[0]
    }

    /// A row that is still to come. On a pipe this waits, so it is only for what the first row leaves in doubt.
    pub fn peek(&mut self, index: usize) -> Option<&Record> {
        while self.ahead.len() <= index && self.failure.is_none() {
            let mut record = Record::default();
            match self.rest.next(&mut record, true) {
                Ok(true) => self.ahead.push_back(record),
                Ok(false) => break,
                Err(error) => self.failure = Some(error),
            }
        }
        self.ahead.get(index)
    }

    /// Adds the columns that the rows ahead are the first to have, and says whether there were any.
    pub fn adopt_new_columns(&mut self) -> bool {
        let before = self.names.len();
        self.names.extend(self.ahead.iter_mut().flat_map(|record| record.new_columns.drain(..)).map(|(_, name)| name));
        self.names.len() > before
    }

    /// Whether these columns are quickly seen to have one value throughout.
    pub fn are_constant(mut self, columns: &[usize]) -> bool {
        let cells: Vec<_> = columns.iter().map(|&column| (column, self.ahead[0].get(column))).collect();
        self.ahead.iter().all(|record| cells.iter().all(|&(column, cell)| record.get(column) == cell))
            && self.rest.has_only(&cells)
    }

    /// The line of the error that was met while looking ahead.
    pub fn failed_line(&self) -> Option<u64> {
        match self.failure {
            Some(Error::Line { line, .. }) => Some(line),
            _ => None,
        }
    }

    /// Puts other rows in the place of these, once they have all been read.
    pub fn refill(&mut self, rows: impl Format + 'static) {
        (self.rest, self.is_refilled) = (Box::new(rows), true);
        self.peek(0);
    }

    /// The same table, with its rows passing through another format. They are taken out of `self`.
    pub fn wrapped<F: Format + 'static>(&mut self, wrap: impl FnOnce(Self) -> F) -> Self {
        let Self { has_header, prefers_decimal_comma, has_keys, .. } = *self;
        let inner = std::mem::replace(self, Self::new(Vec::new(), VecDeque::new(), Empty));
        let plain = Self::new(inner.names.clone(), VecDeque::new(), wrap(inner));
        let mut outer = Self { has_header, prefers_decimal_comma, has_keys, ..plain };
        outer.peek(0);
        outer
    }

    #[inline]
    pub fn next(&mut self, record: &mut Record, wait: bool) -> Result<bool> {
        match self.ahead.pop_front() {
            Some(ahead) => *record = ahead,
            None if self.failure.is_none() => return self.rest.next(record, wait),
            None => return self.failure.take().map_or(Ok(false), Err),
        }
        Ok(true)
    }
}
