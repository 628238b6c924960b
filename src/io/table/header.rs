//! Finds where a table starts: its separator, its first row, and which of the lines above that names the columns.

use std::collections::{BTreeSet, VecDeque};

use super::delimited::{DELIMITERS, Delimited, Splitter, is_blank, is_comment, next_line};
use super::lines::Lines;
use super::record::{Record, Records};
use crate::io::cell::names::{self, Meaning};
use crate::io::cell::number::{is_missing, is_number};
use crate::io::cell::time::{self, Shape};
use crate::io::{Decimal, Error, MAX_LINE, MAX_PREAMBLE, Options, Result};

/// `Rate,50` above a table looks like `pump,50` in one. This many in a row are a table.
const PAIRS_THAT_MAKE_A_TABLE: usize = 16;
/// A header may have a row of groups above it, and rows of units and the like below it.
const HEADING_ROWS: usize = 4;

/// Refuses to go on looking for a table in what plainly is none.
pub(crate) fn check_preamble(above: &[Record], line: &Record) -> Result<()> {
    let bytes: usize = above.iter().map(|line| line.text.len()).sum();
    if line.text.contains(&0) {
        Err(Error::at(line.line, "this is not text; a spreadsheet has to be saved as CSV first"))
    } else if above.len() > MAX_PREAMBLE || bytes > HEADING_ROWS * MAX_LINE {
        Err(Error::at(line.line, format!("no row of numbers so far; the limit is {MAX_PREAMBLE} lines")))
    } else {
        Ok(())
    }
}

/// `above` and `line` have been read from `lines` already.
pub(crate) fn find(mut lines: Lines, above: Vec<Record>, mut line: Record, options: &Options) -> Result<Records> {
    let mut search = Search { splitters: DELIMITERS.map(Splitter::new), above, options };
    let mut rows: Vec<(Record, Record)> = Vec::new();
    let mut choice = 0;
    loop {
        check_preamble(&search.above, &line)?;
        let (splitter, record) = search.split(&line)?;
        let kind = search.classify(&line, &record, splitter);
        let continues = rows.first().is_some_and(|(_, first)| first.len() == record.len());
        if kind == Kind::Text || (kind != Kind::Nothing && !continues) {
            search.above.extend(rows.drain(..).map(|(line, _)| line));
        }
        if matches!(kind, Kind::Row | Kind::Pair) {
            let repeats = rows.iter().any(|(_, earlier)| earlier.get(0) == record.get(0));
            choice = splitter;
            rows.push((line, record));
            if kind == Kind::Row || repeats || rows.len() == PAIRS_THAT_MAKE_A_TABLE {
                break;
            }
        } else if rows.is_empty() {
            search.above.push(line);
        }
        line = Record::default();
        match next_line(&mut lines, &mut line, true)? {
            true => {}
            false if rows.is_empty() => return Err(Error::Input("the input has no row with a number in it".into())),
            false => break,
        }
    }
    search.finish(lines, rows.into_iter().map(|(_, record)| record).collect(), choice)
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// Blank, or a comment.
    Nothing,
    Text,
    /// A word and one value: a row, or a detail of the export.
    Pair,
    Row,
}

struct Search<'a> {
    splitters: [Splitter; DELIMITERS.len()],
    above: Vec<Record>,
    options: &'a Options,
}

fn is_value(cell: &[u8]) -> bool {
    // A dash is also how a units row says "none".
    is_number(cell) || (is_missing(cell) && cell.len() > 1) || time::shape(cell).is_some()
}

fn fits(header: &Record, row: &Record) -> bool {
    header.len().abs_diff(row.len()) <= 1
}

impl Search<'_> {
    /// The last lines above that could be headings, nearest first, with their positions.
    fn headings(&mut self, splitter: usize) -> Vec<(usize, Record)> {
        let splitter = &mut self.splitters[splitter];
        let split = |(index, line): (usize, &Record)| {
            let starts_with_number_sign =
                line.text.starts_with(&[b'#', splitter.delimiter]) && splitter.delimiter != b' ';
            (starts_with_number_sign || !is_comment(&line.text)).then_some(())?;
            let record = splitter.cells_of(line).ok()?;
            (!is_blank(&record)).then_some((index, record))
        };
        let mut found: Vec<_> = self.above.iter().enumerate().rev().filter_map(split).take(HEADING_ROWS).collect();
        // Headings stand together: what is beyond a blank line is a title.
        let together = found.windows(2).take_while(|pair| pair[0].0 == pair[1].0 + 1).count() + 1;
        found.truncate(together);
        found
    }

    /// Splits at the separator that also splits the line above, and failing that at the one that gives most values.
    fn split(&mut self, line: &Record) -> Result<(usize, Record)> {
        let mut best = None;
        for (splitter, delimiter) in DELIMITERS.into_iter().enumerate() {
            let record = self.splitters[splitter].cells_of(line)?;
            let header = self.headings(splitter).into_iter().next().map(|(_, header)| header);
            let splits_header = delimiter != b' ' && header.as_ref().is_some_and(|header| header.len() > 1);
            let agrees = header.is_some_and(|header| header.len() > 1 && fits(&header, &record));
            if delimiter == b',' && self.options.decimal == Some(Decimal::Comma) && !agrees {
                continue;
            }
            let values = record.iter().filter(|cell| is_value(cell)).count();
            let merit =
                (values > 0, agrees && record.len() > 1, values, record.len() > 1 && delimiter != b' ', splits_header);
            if best.as_ref().is_none_or(|(most, _, _)| merit > *most) {
                best = Some((merit, splitter, record));
            }
        }
        Ok(best.map(|(_, splitter, record)| (splitter, record)).unwrap_or_default())
    }

    fn classify(&mut self, line: &Record, record: &Record, splitter: usize) -> Kind {
        if is_comment(&line.text) || is_blank(record) {
            return Kind::Nothing;
        }
        let words = record.iter().filter(|cell| !is_missing(cell) && !is_value(cell)).count();
        let header = self.headings(splitter).into_iter().map(|(_, header)| header).find(|header| fits(header, record));
        // Among words, `Na` is more likely sodium than a missing value.
        let counts_missing = words <= usize::from(header.is_some());
        let values = record.iter().filter(|cell| is_value(cell) && (counts_missing || !is_missing(cell))).count();
        let meaning = |record: &Record| names::meaning(&String::from_utf8_lossy(record.get(0)));
        let has_numbers_for_names = match meaning(record) {
            Meaning::Time | Meaning::Id if values > 1 && !record.get(0).is_empty() => true,
            _ => header.is_none() && counts_columns(record),
        };
        let starts_with_word = !is_missing(record.get(0)) && !is_value(record.get(0));
        let spaced = DELIMITERS[splitter] == b' ';
        match header {
            Some(_) if line.text.trim_ascii() == b"\"\"" => Kind::Row,
            _ if values == 0 || has_numbers_for_names => Kind::Text,
            _ if words == 0 => Kind::Row,
            None if spaced => Kind::Text,
            Some(header) if meaning(&header) != Meaning::Other && !spaced => Kind::Row,
            _ if starts_with_word && (values == 1 || spaced) => Kind::Pair,
            None if starts_with_word && words > values => Kind::Text,
            _ => Kind::Row,
        }
    }

    /// The heading with the most different names; among equals the one that names a time, else the top one.
    fn header(&mut self, splitter: usize, row: &Record) -> Result<Option<(Vec<Vec<u8>>, Record)>> {
        let mut headings = self.headings(splitter);
        let nearest = headings.first().map(|(_, nearest)| (nearest.line, nearest.len()));
        headings.retain(|(_, heading)| fits(heading, row));
        let texts = headings.iter().map(|&(index, _)| self.above[index].text.clone()).collect();
        let best = headings.into_iter().map(|(_, heading)| heading).max_by_key(|heading| {
            let names: BTreeSet<_> =
                heading.strings().into_iter().filter(|name| !is_missing(name.as_bytes())).collect();
            let names_time = names.iter().any(|name| names::meaning(name) == Meaning::Time);
            let is_prose = row.len() == 1 && heading.get(0).contains(&b' ');
            (heading.len() == row.len() || names_time, names.len(), names_time, !is_prose)
        });
        if let Some(best) = best {
            return Ok(Some((texts, best)));
        }
        // Numeric tools write the header as the last comment.
        if let Some(mut comment) = self.above.pop().filter(|line| is_comment(&line.text)) {
            let is_fence = comment.text.starts_with(b"`");
            comment.text = comment.text.trim_ascii_start()[1..].to_vec();
            let header = self.splitters[splitter].cells_of(&comment)?;
            if header.len() == row.len() && !header.iter().any(is_value) && !is_fence {
                return Ok(Some((texts, header)));
            }
        }
        match nearest {
            Some((line, names)) if names > 1 && line + 1 == row.line && DELIMITERS[splitter] != b' ' => {
                Err(Error::at(row.line, format!("the header has {names} columns, but this row has {}", row.len())))
            }
            _ => Ok(None),
        }
    }

    fn finish(mut self, lines: Lines, ahead: VecDeque<Record>, splitter: usize) -> Result<Records> {
        let (row, delimiter) = (&ahead[0], DELIMITERS[splitter]);
        let header = self.header(splitter, row)?;
        let has_header = header.is_some();
        let below_header = header.as_ref().map_or(u64::MAX, |(_, header)| header.line);
        let units =
            self.headings(splitter).into_iter().map(|(_, heading)| heading.line).filter(|&line| line > below_header);
        let notes = units
            .rev()
            .map(|line| format!("line {line} has no number, and is passed over as a row of units"))
            .collect();
        let (headings, mut names) = match header {
            Some((headings, header)) => (headings, header.strings()),
            None => (Vec::new(), vec![String::new(); row.len()]),
        };
        if names.len() + 1 == row.len() {
            names.insert(unnamed_column(row, delimiter)?, String::new());
        }
        let needed = |index: &usize| !names[*index].is_empty() || !row.get(*index).is_empty();
        let widths = ((0..names.len()).rfind(needed).map_or(0, |last| last + 1), names.len());
        let rest = Delimited { lines, splitter: Splitter::new(delimiter), headings, widths };
        ahead.iter().try_for_each(|row| rest.check_width(row))?;
        Ok(Records { names, has_header, prefers_decimal_comma: delimiter == b';', notes, ahead, rest: Box::new(rest) })
    }
}

/// Data frames whose columns have no names are saved under the header `0,1,2,3`, or `,0,1` with their index.
fn counts_columns(record: &Record) -> bool {
    let index = usize::from(record.get(0).is_empty());
    record.len() + 2 * index >= 4
        && record.iter().skip(index).zip(0..).all(|(cell, n)| cell == n.to_string().as_bytes())
}

/// Which cell has no name when the header is one name short.
fn unnamed_column(row: &Record, delimiter: u8) -> Result<usize> {
    let is_digits = |cell: &[u8]| cell.iter().all(u8::is_ascii_digit);
    let is_split_time = |&at: &usize| {
        time::shape(row.get(at - 1)) == Some(Shape::Date) && time::shape(row.get(at)) == Some(Shape::TimeOfDay)
    };
    if let Some(at) = (1..row.len()).find(is_split_time) {
        Ok(at)
    } else if row.get(row.len() - 1).is_empty() {
        Ok(row.len() - 1)
    } else if delimiter == b',' && row.len() == 2 && is_number(row.get(0)) && is_digits(row.get(1)) {
        let problem = "one name but two cells: pass --decimal comma if they are one number, or name the first column";
        Err(Error::at(row.line, problem))
    } else if is_digits(row.get(0)) || !is_value(row.get(0)) || time::shape(row.get(0)).is_some() {
        Ok(0)
    } else {
        Err(Error::at(row.line, format!("the header has {} columns, but this row has {}", row.len() - 1, row.len())))
    }
}
