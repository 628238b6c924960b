//! Lines into cells, for text separated by commas, semicolons, tabs, bars or spaces.

use csv_core::{ReadFieldResult, ReaderBuilder, Terminator};

use super::lines::Lines;
use super::number::is_missing;
use super::record::{Format, Record};
use super::{Error, MAX_LINE, Result};

/// In order of preference. A space stands for any run of spaces and tabs.
pub(super) const DELIMITERS: [u8; 5] = *b"\t;,| ";

pub(super) struct Splitter {
    pub delimiter: u8,
    unquoter: csv_core::Reader,
}

impl Splitter {
    pub fn new(delimiter: u8) -> Self {
        // Line ends are dealt with already, and no line holds a carriage return.
        let unquoter = ReaderBuilder::new().delimiter(delimiter).terminator(Terminator::Any(b'\r')).build();
        Self { delimiter, unquoter }
    }

    pub fn split(&mut self, line: &[u8], number: u64, record: &mut Record) -> Result<()> {
        record.clear(number);
        if memchr::memchr(b'"', line).is_some() {
            return self.split_quoted(line, record);
        }
        record.text.extend_from_slice(line);
        let mut start = 0;
        if self.delimiter == b' ' {
            for cell in line.split(u8::is_ascii_whitespace) {
                if !cell.is_empty() {
                    record.push(start..start + cell.len())?;
                }
                start += cell.len() + 1;
            }
            return Ok(());
        }
        for end in memchr::memchr_iter(self.delimiter, line) {
            record.push(start..end)?;
            start = end + 1;
        }
        record.push(start..line.len())
    }

    fn split_quoted(&mut self, line: &[u8], record: &mut Record) -> Result<()> {
        let mut rest = if self.delimiter == b' ' { line.trim_ascii() } else { line };
        record.text.resize(line.len() + 1, 0);
        self.unquoter.reset();
        let mut start = 0;
        loop {
            // A quote after padding still opens the cell.
            rest = &rest[rest.iter().take_while(|&&byte| byte == b' ').count()..];
            let (result, read, written) = self.unquoter.read_field(rest, &mut record.text[start..]);
            record.push(start..start + written)?;
            if result != (ReadFieldResult::Field { record_end: false }) {
                return Ok(());
            }
            (rest, start) = (&rest[read..], start + written);
        }
    }
}

/// Reads the next line into `text`, with the lines that continue a quoted cell. Gives its number.
pub(super) fn next_line(lines: &mut Lines, text: &mut Vec<u8>, wait: bool) -> Result<Option<u64>> {
    text.clear();
    let Some(line) = lines.next(wait)? else { return Ok(None) };
    text.extend_from_slice(line);
    let number = lines.number;
    let mut open = memchr::memchr(b'"', text).is_some()
        && !is_comment(text)
        && !text.starts_with(b"{")
        && ends_in_quotes(text, false);
    while open {
        let Some(line) = lines.next(true)?.filter(|_| text.len() <= MAX_LINE) else {
            return Err(Error::at(number, "a quote is opened here and never closed"));
        };
        open = ends_in_quotes(line, true);
        text.push(b'\n');
        text.extend_from_slice(line);
    }
    Ok(Some(number))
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
pub(super) fn is_comment(line: &[u8]) -> bool {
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
pub(super) fn is_blank(line: &[u8], record: &Record) -> bool {
    record.cells.iter().all(|cell| cell.is_empty()) && (record.len() > 1 || line.trim_ascii().is_empty())
}

/// The rows below the header.
pub(super) struct Delimited {
    pub lines: Lines,
    pub splitter: Splitter,
    /// The header and the units row, which come again where files were joined end to end.
    pub headings: Vec<Vec<u8>>,
    pub text: Vec<u8>,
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
    fn next(&mut self, record: &mut Record, wait: bool) -> Result<bool> {
        while let Some(number) = next_line(&mut self.lines, &mut self.text, wait)? {
            let line = self.text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&self.text);
            if is_comment(line) || self.headings.iter().any(|heading| heading == line) {
                continue;
            }
            self.splitter.split(line, number, record)?;
            if !is_blank(line, record) {
                return self.check_width(record).map(|()| true);
            }
        }
        Ok(false)
    }
}
