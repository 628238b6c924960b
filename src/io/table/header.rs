//! Finds where a table starts: its separator, its first row, and which of the lines above that names the columns.

use std::collections::{BTreeSet, VecDeque};

use super::delimited::{DELIMITERS, Delimited, Splitter, is_blank, is_comment, next_line};
use super::lines::Lines;
use super::record::{Record, Records};
use crate::io::cell::missing::{is_missing, is_status};
use crate::io::cell::names::{self, Meaning};
use crate::io::cell::number::is_number;
use crate::io::cell::time::{self, Shape};
use crate::io::cell::value::has_unit;
use crate::io::{Decimal, Error, MAX_LINE, MAX_PREAMBLE, Options, Result};

/// `Rate,50` above a table looks like `pump,50` in one, until the same word has started this many rows.
const REPEATS_THAT_MAKE_A_TABLE: usize = 100;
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
    // Rows that may yet turn out to be details of the export, each as it was read and as it was split.
    let mut rows: Vec<(Record, Record)> = Vec::new();
    let (mut choice, mut broken) = (0, None);
    loop {
        check_preamble(&search.above, &line)?;
        let (splitter, record) = search.split(&line)?;
        let kind = search.classify(&line, &record, splitter);
        let continues = rows.first().is_some_and(|(_, first)| first.len() == record.len());
        if kind == Kind::Text || (kind != Kind::Nothing && !continues) {
            if let Some((_, first)) =
                rows.first().filter(|(_, first)| first.len() > 2 && search.is_under_lone_header(first, choice))
            {
                broken = Some((line.line, first.len()));
            }
            search.above.extend(rows.drain(..).map(|(line, _)| line));
        }
        if matches!(kind, Kind::Row | Kind::Detail) {
            let repeats = rows.iter().filter(|(_, earlier)| earlier.get(0) == record.get(0)).count();
            let is_likely = record.len() > 2 && search.is_under_lone_header(&record, splitter);
            let enough = if is_likely { 1 } else { REPEATS_THAT_MAKE_A_TABLE };
            choice = splitter;
            rows.push((line, record));
            if kind == Kind::Row || repeats >= enough || rows.len() == MAX_PREAMBLE {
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
    // The same table goes on, so what broke it was a bad row and not the end of a preamble.
    if let Some((line, _)) = broken.filter(|&(_, width)| width == rows[0].1.len() && !is_value(rows[0].1.get(0))) {
        return Err(Error::at(line, "this row does not fit the table around it"));
    }
    search.finish(lines, rows.into_iter().map(|(_, record)| record).collect(), choice)
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// Blank, or a comment.
    Nothing,
    Text,
    /// A word and then values: a row, or a detail of the export.
    Detail,
    Row,
}

struct Search<'a> {
    splitters: [Splitter; DELIMITERS.len()],
    above: Vec<Record>,
    options: &'a Options,
}

pub(super) fn is_value(cell: &[u8]) -> bool {
    // A dash is also how a units row says "none".
    is_number(cell) || (is_missing(cell) && cell.len() > 1) || time::shape(cell).is_some()
}

/// The number of cells, without the empty ones at the end.
fn width(record: &Record) -> usize {
    (0..record.len()).rfind(|&at| !record.get(at).is_empty()).map_or(0, |last| last + 1)
}

/// Whether a line has what only units have: signs, or the same word twice.
fn looks_like_units(record: &Record) -> bool {
    let has_sign = |cell: &[u8]| {
        cell.starts_with(b"deg") || cell.starts_with(b"[") || cell.starts_with(b"(") || cell.contains(&b'/')
    };
    record.iter().any(has_sign) || has_repeats(record)
}

fn has_repeats(record: &Record) -> bool {
    let mut seen = BTreeSet::new();
    !record.iter().all(|cell| cell.is_empty() || seen.insert(cell))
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

    /// Whether the only line of text so far is a header that fits `row`.
    fn is_under_lone_header(&mut self, row: &Record, splitter: usize) -> bool {
        self.above.iter().filter(|line| !is_comment(&line.text) && !line.text.is_empty()).count() == 1
            && self
                .headings(splitter)
                .first()
                .is_some_and(|(_, header)| header.len() > 1 && fits(header, row) && !header.iter().any(is_number))
    }

    /// Splits at the separator that also splits the line above, and failing that at the one that gives most values.
    /// Spaces also stand inside cells, so they lose to a real delimiter that fits.
    fn split(&mut self, line: &Record) -> Result<(usize, Record)> {
        let mut best = None;
        for (splitter, delimiter) in DELIMITERS.into_iter().enumerate() {
            let record = self.splitters[splitter].cells_of(line)?;
            let header = self.headings(splitter).into_iter().next().map(|(_, header)| header);
            let splits_header = delimiter != b' ' && header.as_ref().is_some_and(|header| header.len() > 1);
            let is_exact = match &header {
                Some(header) if header.len() > 1 => header.len() == record.len() || width(header) == width(&record),
                _ => delimiter != b',' && record.iter().all(|cell| is_value(cell) || is_missing(cell)),
            };
            let has_header = header.as_ref().is_some_and(|header| header.len() > 1);
            let agrees = header.is_some_and(|header| header.len() > 1 && fits(&header, &record));
            if delimiter == b',' && self.options.decimal == Some(Decimal::Comma) && !agrees {
                continue;
            }
            let values = record.iter().filter(|cell| is_value(cell) || has_header && has_unit(cell)).count();
            let is_real = record.len() > 1 && delimiter != b' ';
            let merit = (values > 0, agrees && record.len() > 1, is_real && is_exact, values, is_real, splits_header);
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
        // The rule under a header that is drawn in text.
        if line.text.iter().all(|byte| b"-=+|: \t".contains(byte)) && line.text.windows(3).any(|three| three == b"---")
        {
            return Kind::Text;
        }
        let header = self.headings(splitter).into_iter().map(|(_, header)| header).find(|header| fits(header, record));
        // Under a header `2 kg` is a value. In one, `50Hz` is a name.
        let takes_units = header.as_ref().is_some_and(|header| header.len() == record.len())
            && names::meaning(&String::from_utf8_lossy(record.get(0))) == Meaning::Other;
        let is_value = |cell: &[u8]| is_value(cell) || takes_units && has_unit(cell);
        let is_word =
            |cell: &&[u8]| !(is_missing(cell) || is_value(cell) || is_value(record.get(0)) && is_status(cell));
        let words = record.iter().filter(is_word).count();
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
        let is_time = |cell: &[u8]| time::shape(cell).is_some() || time::is_epoch(cell);
        let only_dates = record.iter().all(|cell| time::shape(cell).is_some() || !is_value(cell));
        // A header that says where the time or the row's id is, and a row that has them there.
        let confirms = |header: &Record| {
            let has_time = |(name, cell): (&String, &[u8])| {
                is_time(cell) || is_value(cell) && names::meaning(name) == Meaning::Time
            };
            let has_id = matches!(meaning(header), Meaning::Id | Meaning::Counter) && header.len() > 1;
            has_id
                || values > 1
                    && header.len() > 2
                    && !has_repeats(header)
                    && !header.iter().any(is_time)
                    && header.strings().iter().zip(record.iter()).any(has_time)
        };
        let names_row = self.is_under_lone_header(record, splitter)
            && header.as_ref().is_some_and(|header| header.len() < record.len());
        match header {
            Some(_) if line.text.trim_ascii() == b"\"\"" => Kind::Row,
            _ if values == 0 || has_numbers_for_names => Kind::Text,
            _ if only_dates && (spaced || header.as_ref().is_none_or(|header| width(header) < 2)) => Kind::Text,
            _ if words == 0 => Kind::Row,
            None if spaced => Kind::Text,
            Some(header) if !spaced && (names_row || confirms(&header)) => Kind::Row,
            None if starts_with_word && words > values && values > 1 => Kind::Text,
            _ if starts_with_word => Kind::Detail,
            None if !is_time(record.get(0)) => Kind::Detail,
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
        // Numeric tools write the header as the last comment, or as the one above a comment of units.
        let uncommented = |line: &Record| {
            (is_comment(&line.text) && !line.text.starts_with(b"`")).then_some(())?;
            let bare = Record { text: line.text.trim_ascii_start()[1..].to_vec(), ..line.clone() };
            let header = self.splitters[splitter].cells_of(&bare).ok()?;
            (header.len() == row.len() && !header.iter().any(is_number)).then_some(header)
        };
        let mut comments = self.above.iter().rev().map_while(uncommented);
        if let Some(last) = comments.next() {
            let above = comments.next().filter(|_| looks_like_units(&last));
            return Ok(Some((texts, above.unwrap_or(last))));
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
        let needed = |index: &usize| {
            !(names[*index].is_empty() || names::is_remark_column(&names[*index])) || !row.get(*index).is_empty()
        };
        // Rows may leave out a last column of remarks.
        let fewest = (0..names.len()).rfind(needed).map_or(0, |last| last + 1);
        let widths = (fewest - usize::from(fewest > 1 && names::is_remark_column(&names[fewest - 1])), names.len());
        let rest = Delimited { lines, splitter: Splitter::new(delimiter), headings, widths };
        ahead.iter().try_for_each(|row| rest.check_width(row))?;
        let mut records = Records::new(names, ahead, rest);
        (records.has_header, records.prefers_decimal_comma, records.notes) = (has_header, delimiter == b';', notes);
        Ok(records)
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
