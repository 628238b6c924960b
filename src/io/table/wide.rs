//! A table with a column for each channel. It also checks that the guesses made on the first row go on holding.

use std::collections::VecDeque;

use super::decimals;
use super::layout::{COUNTED_ROWS, Layout, Role, counts_rows};
use super::record::{Record, Records};
use super::stamps::TimeReader;
use crate::io::cell::number::{NumberError, NumberParser, is_decorated, is_missing, is_number};
use crate::io::error::quoted;
use crate::io::source::Source;
use crate::io::{Block, Error, Options, Result};

const CORRECT_OR_IGNORE: &str = "correct it, or leave the column out with --ignore";

pub(crate) struct Table {
    records: Records,
    record: Record,
    names: Vec<String>,
    numbers: NumberParser,
    stamps: Option<TimeReader>,
    label: Option<usize>,
    /// Each channel's column, and what it has held.
    columns: Vec<usize>,
    contents: Vec<Contents>,
    /// Whether every channel has had a number.
    all_proven: bool,
    texts: Vec<TextColumn>,
    /// Columns left out as row counters, each with its last value.
    counters: Vec<(usize, f64)>,
    /// Channels that may be row counters, and the rows that will tell.
    may_count: Vec<usize>,
    early: VecDeque<Record>,
    /// The channels that proved to be, each with the value that it is held at and its last true one.
    held: Vec<(usize, f64, f64)>,
    starts_with_id: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Contents {
    /// Empty until now, so that it may yet turn out to be a column of remarks.
    Nothing,
    Remarks,
    Numbers,
}

struct TextColumn {
    column: usize,
    /// How many more of its cells were numbers than words.
    lead: i64,
    first: (u64, String),
}

impl Table {
    pub fn new(records: Records, layout: Layout, options: &Options) -> Result<Self> {
        let first = &records.ahead[0];
        let columns: Vec<_> = layout.positions(Role::Channel).collect();
        if columns.is_empty() {
            return Err(Error::at(first.line, "no column of numbers is left to use as a channel"));
        }
        let text = |column| TextColumn { column, lead: 0, first: (first.line, quoted(first.get(column))) };
        let samples = columns.iter().map(|&column| first.get(column));
        let contents = |cell| if is_missing(cell) { Contents::Nothing } else { Contents::Numbers };
        let label = layout.positions(Role::Label).next();
        Ok(Self {
            contents: samples.clone().map(contents).collect(),
            numbers: NumberParser::new(options.decimal, records.prefers_decimal_comma, samples),
            stamps: TimeReader::new(&layout, &records, options)?,
            label,
            all_proven: false,
            texts: layout.positions(Role::Text).map(text).collect(),
            counters: layout.positions(Role::Counter).map(|column| (column, f64::MIN)).collect(),
            starts_with_id: !matches!(layout.roles[0], Role::Channel | Role::Label),
            may_count: if columns.len() > 1 { layout.may_count } else { Vec::new() },
            early: VecDeque::new(),
            held: Vec::new(),
            names: layout.names,
            record: Record::default(),
            columns,
            records,
        })
    }

    fn read_values(&mut self, block: &mut Block) -> Result<()> {
        let start = block.values.len();
        block.values.resize(start + self.columns.len(), 0.0);
        let values = &mut block.values[start..];
        if !decimals::read(&self.record, &self.columns, self.numbers.mark, values) {
            for (channel, value) in values.iter_mut().enumerate().filter(|(_, value)| value.is_nan()) {
                match self.numbers.parse(self.record.get(self.columns[channel])) {
                    Ok(found) => *value = found,
                    Err(why) => block.notes.extend(self.unreadable(channel, why)?),
                }
            }
        }
        if !self.all_proven {
            let filled = self.contents.iter_mut().zip(values).filter(|(_, value)| !value.is_nan());
            filled.for_each(|(contents, _)| *contents = Contents::Numbers);
            self.all_proven = self.contents.iter().all(|&contents| contents == Contents::Numbers);
        }
        Ok(())
    }

    /// An error, unless the cell is a remark. The first of those gives a note.
    #[cold]
    fn unreadable(&mut self, channel: usize, why: NumberError) -> Result<Option<String>> {
        let (column, line) = (self.columns[channel], self.record.line);
        let cell = self.record.get(column);
        let place = || format!("{} in column {}", quoted(cell), quoted(&self.names[column]));
        match (self.contents[channel], why) {
            (Contents::Remarks, NumberError::Text) => Ok(None),
            (Contents::Nothing, NumberError::Text) if !is_decorated(cell) => {
                self.contents[channel] = Contents::Remarks;
                Ok(Some(format!("line {line}: {} is text, which counts as missing until a number comes", place())))
            }
            (_, NumberError::Text) => Err(Error::at(line, format!("{} {why}; {CORRECT_OR_IGNORE}", place()))),
            _ => Err(Error::at(line, format!("{} {why}", place()))),
        }
    }

    /// Stops the run rather than leave out a column that turns out to be a sensor.
    fn check_left_out(&mut self) -> Result<()> {
        if self.starts_with_id && self.record.get(0).eq_ignore_ascii_case(b"total") {
            return Err(Error::at(self.record.line, "a row of totals is not a reading; remove it"));
        }
        for TextColumn { column, lead, first: (line, first) } in &mut self.texts {
            let cell = self.record.get(*column);
            if !cell.is_empty() {
                *lead += if is_number(cell) { 1 } else { -1 };
            }
            if *lead > 1 {
                let (name, now) = (quoted(&self.names[*column]), self.record.line);
                let problem = format!("{first} in column {name} is not a number, but the cells down to line {now} are");
                return Err(Error::at(*line, format!("{problem}; {CORRECT_OR_IGNORE}")));
            }
        }
        for (column, last) in &mut self.counters {
            let value = self.numbers.parse(self.record.get(*column)).unwrap_or(f64::NAN);
            if value < *last && value > 1.0 {
                let problem =
                    format!("column {} was taken for a row counter but goes down", quoted(&self.names[*column]));
                return Err(Error::at(self.record.line, problem + "; say which it is with --ignore or --channels"));
            }
            *last = value;
        }
        Ok(())
    }

    /// In a stream, a counter that its name does not give away is a channel by the time it shows itself. It then stays
    /// at one value, which affects no result, for as long as it keeps rising.
    fn hold_counters(&mut self, block: &mut Block) {
        let values = block.values.rchunks_mut(self.columns.len()).next().unwrap_or_default();
        self.held.retain_mut(|(channel, held, last)| {
            let rises = values[*channel] > *last;
            if rises {
                *last = std::mem::replace(&mut values[*channel], *held);
            }
            rises || values[*channel].is_nan()
        });
        if self.may_count.is_empty() {
            return;
        }
        self.early.push_back(self.record.clone());
        if self.early.len() == COUNTED_ROWS {
            let (early, may_count) = (std::mem::take(&mut self.early), std::mem::take(&mut self.may_count));
            for (channel, &column) in self.columns.iter().enumerate() {
                if may_count.binary_search(&column).is_ok() && counts_rows(&early, column) {
                    self.held.push((channel, values[channel], values[channel]));
                    let name = quoted(&self.names[column]);
                    block.notes.push(format!("column {name} seems to count the rows, and is held still while it does"));
                }
            }
        }
    }
}

impl Source for Table {
    fn next(&mut self, block: &mut Block, wait: bool) -> Result<bool> {
        if !self.records.next(&mut self.record, wait)? {
            return Ok(false);
        }
        let time = self.stamps.as_mut().map(|stamps| stamps.read(&self.record)).transpose()?.flatten();
        self.read_values(block)?;
        self.check_left_out()?;
        self.hold_counters(block);
        block.push_time(time);
        if let Some(stamps) = &self.stamps {
            block.stamps.push(&stamps.text);
        }
        if let Some(column) = self.label {
            block.labels.push(&self.record.label(column));
        }
        Ok(true)
    }
}
