//! Lines into cells, for text separated by commas, semicolons, tabs, bars or spaces.

use std::ops::Range;

use csv_core::{ReadFieldResult, ReaderBuilder, Terminator};
use fearless_simd::prelude::*;
use fearless_simd::{Level, u8x64};

use super::lines::Lines;
use super::record::{Format, Record};
use crate::io::cell::missing::is_missing;
use crate::io::{Error, MAX_COLUMNS, MAX_LINE, Result};
use crate::numeric::dispatch::with_simd;

/// In order of preference. A space stands for any run of spaces and tabs.
pub(crate) const DELIMITERS: [u8; 5] = *b"\t;,| ";
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

pub(crate) struct Splitter {
    pub delimiter: u8,
    unquoter: csv_core::Reader,
    /// A line while its quotes are taken off.
    quoted: Vec<u8>,
}

impl Splitter {
    pub fn new(delimiter: u8) -> Self {
        // Line ends are dealt with already, and no line holds a carriage return.
        let unquoter = ReaderBuilder::new().delimiter(delimiter).terminator(Terminator::Any(b'\r')).build();
        Self { delimiter, unquoter, quoted: Vec::new() }
    }

    pub fn cells_of(&mut self, line: &Record) -> Result<Record> {
        let mut record = line.clone();
        self.split(&mut record).map(|()| record)
    }

    /// Finds the cells of the line in `record`, or gives up soon after there are too many.
    fn split(&mut self, record: &mut Record) -> Result<()> {
        let Record { line, text, cells, has_quotes, .. } = record;
        cells.clear();
        if *has_quotes {
            self.split_quoted(text, cells);
        } else if self.delimiter == b' ' {
            split_spaced(text, cells);
        } else {
            with_simd!(Level::new(), simd => split_plain(simd, self.delimiter, text, cells));
        }
        if cells.len() > MAX_COLUMNS {
            return Err(Error::at(*line, format!("more columns than the limit of {MAX_COLUMNS}")));
        }
        Ok(())
    }

    fn split_quoted(&mut self, text: &mut Vec<u8>, cells: &mut Vec<Range<usize>>) {
        std::mem::swap(text, &mut self.quoted);
        let mut rest = if self.delimiter == b' ' { self.quoted.trim_ascii() } else { &self.quoted };
        text.resize(rest.len() + 1, 0);
        self.unquoter.reset();
        let mut start = 0;
        while cells.len() <= MAX_COLUMNS {
            // A quote after padding still opens the cell.
            rest = &rest[rest.iter().take_while(|&&byte| byte == b' ').count()..];
            let (result, read, written) = self.unquoter.read_field(rest, &mut text[start..]);
            cells.push(start..start + written);
            if result != (ReadFieldResult::Field { record_end: false }) {
                break;
            }
            (rest, start) = (&rest[read..], start + written);
        }
    }
}

fn split_spaced(text: &[u8], cells: &mut Vec<Range<usize>>) {
    let mut next = 0;
    let all = text.split(u8::is_ascii_whitespace).map(|cell| {
        let start = next;
        next += cell.len() + 1;
        start..start + cell.len()
    });
    cells.extend(all.filter(|cell| !cell.is_empty()).take(MAX_COLUMNS + 1));
}

/// One comparison serves 64 bytes, which on a row of numbers is three times faster than a search for each delimiter.
#[inline(always)]
fn split_plain<S: Simd>(simd: S, delimiter: u8, text: &[u8], cells: &mut Vec<Range<usize>>) {
    let ((whole, rest), mut start) = (text.as_chunks::<64>(), 0);
    let mut end_at = |end: usize| {
        if cells.len() <= MAX_COLUMNS {
            cells.push(std::mem::replace(&mut start, end + 1)..end);
        }
    };
    // No delimiter is a zero.
    let mut last = [0; 64];
    last[..rest.len()].copy_from_slice(rest);
    for (index, bytes) in whole.iter().chain([&last]).enumerate() {
        let mut found = u8x64::from_slice(simd, bytes).simd_eq(delimiter).to_bitmask();
        while found != 0 {
            end_at(64 * index + found.trailing_zeros() as usize);
            found &= found - 1;
        }
    }
    end_at(text.len());
}

/// Reads the next line into `record`, with the lines that continue a quoted cell, and leaves it to be split.
pub(crate) fn next_line(lines: &mut Lines, record: &mut Record, wait: bool) -> Result<bool> {
    let number = lines.number + 1;
    let Some(line) = lines.next(wait)? else { return Ok(false) };
    (record.line, record.has_quotes) = (number, memchr::memchr(b'"', line).is_some());
    let text = &mut record.text;
    line.clone_into(text);
    let mut open = record.has_quotes && !is_comment(line) && !line.starts_with(b"{") && ends_in_quotes(line, false);
    while open {
        let Some(line) = lines.next(true)?.filter(|_| text.len() <= MAX_LINE) else {
            return Err(Error::at(number, "a quote is opened here and never closed"));
        };
        open = ends_in_quotes(line, true);
        text.push(b'\n');
        text.extend_from_slice(line);
    }
    Ok(true)
}

fn ends_in_quotes(line: &[u8], mut open: bool) -> bool {
    let mut closed_at = None;
    for at in memchr::memchr_iter(b'"', line) {
        if open {
            (open, closed_at) = (false, Some(at));
        } else {
            open = at == 0 || closed_at == Some(at - 1) || DELIMITERS.contains(&line[at - 1]);
        }
    }
    open
}

/// Comments and code fences, but not a row that starts with a spreadsheet's `#N/A` or `#####`.
pub(crate) fn is_comment(line: &[u8]) -> bool {
    match line.trim_ascii_start() {
        text @ [b'#', ..] => {
            let first = text.split(|byte| DELIMITERS.contains(byte)).next().unwrap_or(text);
            let is_heading = first.ends_with(b"#") && text.get(first.len()).is_none_or(|&next| next == b' ');
            is_heading || !is_missing(first)
        }
        [b'%', ..] | [b'/', b'/', ..] | [b'`', b'`', b'`', ..] => true,
        _ => false,
    }
}

/// A row of nothing, or of bare separators. A lone `""` is how one missing value is written, and is a row.
pub(crate) fn is_blank(record: &Record) -> bool {
    record.iter().all(<[u8]>::is_empty) && (record.len() > 1 || !record.has_quotes)
}

/// The rows below the header.
pub(crate) struct Delimited {
    pub lines: Lines,
    pub splitter: Splitter,
    /// The header and the units row, which come again where files were joined end to end.
    pub headings: Vec<Vec<u8>>,
    /// The fewest and the most cells that a row may have.
    pub widths: (usize, usize),
}

impl Delimited {
    pub fn check_width(&self, record: &Record) -> Result<()> {
        let (fewest, most) = self.widths;
        if record.len() >= fewest && (most..record.len()).all(|extra| record.get(extra).is_empty()) {
            return Ok(());
        }
        let expected = if record.len() < fewest { fewest } else { most };
        Err(Error::at(record.line, format!("the table has {expected} columns, but this row has {}", record.len())))
    }
}

impl Format for Delimited {
    fn has_only(&mut self, cells: &[(usize, &[u8])]) -> bool {
        let delimiter = self.splitter.delimiter;
        let has = |line: &[u8], &(column, cell): &(usize, &[u8])| {
            let found = line.split(|&byte| byte == delimiter).nth(column).unwrap_or_default().trim_ascii();
            found == cell || matches!(found, [b'"', inner @ .., b'"'] if inner == cell)
        };
        loop {
            match self.lines.next(true) {
                Ok(Some(line)) if line.is_empty() || cells.iter().all(|cell| has(line, cell)) => {}
                Ok(None) => return true,
                _ => return false,
            }
        }
    }

    fn next(&mut self, record: &mut Record, wait: bool) -> Result<bool> {
        while next_line(&mut self.lines, record, wait)? {
            if record.text.starts_with(BYTE_ORDER_MARK) {
                record.text.drain(..BYTE_ORDER_MARK.len());
            }
            if is_comment(&record.text) || self.headings.contains(&record.text) {
                continue;
            }
            self.splitter.split(record)?;
            if !is_blank(record) {
                return self.check_width(record).map(|()| true);
            }
        }
        Ok(false)
    }
}
