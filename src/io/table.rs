//! A table with a column for each channel. It also checks that the guesses made on the first row go on holding.

use super::columns::{Layout, Role};
use super::error::quoted;
use super::number::{Numbers, Unreadable, is_decorated, is_missing, is_number};
use super::reader::Source;
use super::record::{Record, Records};
use super::stamps::Stamps;
use super::{Block, Error, Options, Result};

/// A channel that has gone up by exactly one in this many rows from the start is a row counter.
const ROWS_THAT_MAKE_A_COUNTER: u64 = 16;

pub(super) struct Table {
    records: Records,
    record: Record,
    names: Vec<String>,
    numbers: Numbers,
    stamps: Option<Stamps>,
    label: Option<usize>,
    channels: Vec<Channel>,
    texts: Vec<TextColumn>,
    /// Columns left out as row counters, each with its last value.
    counters: Vec<(usize, f64)>,
    /// Channels that have done nothing but count so far.
    counting: Vec<Counting>,
    starts_with_id: bool,
    rows: u64,
}

struct Channel {
    column: usize,
    /// Empty until now, so that it may yet turn out to be a column of remarks.
    unproven: bool,
    has_text: bool,
}

struct TextColumn {
    column: usize,
    /// How many more of its cells were numbers than words.
    lead: i64,
    first: (u64, String),
}

struct Counting {
    channel: usize,
    last: f64,
    held: f64,
}

impl Table {
    pub fn new(records: Records, layout: Layout, options: &Options) -> Result<Self> {
        let first = &records.ahead[0];
        let channel = |column| Channel { column, unproven: is_missing(first.get(column)), has_text: false };
        let channels: Vec<_> = layout.positions(Role::Channel).map(channel).collect();
        if channels.is_empty() {
            return Err(Error::at(first.line, "no column of numbers is left to use as a channel"));
        }
        let text = |column| TextColumn { column, lead: 0, first: (first.line, quoted(first.get(column))) };
        // Holding a channel of a saved model would make a resumed run differ from one that never stopped.
        let may_hold = options.channels.is_empty() && options.known.is_empty() && channels.len() > 1;
        let guesses = if may_hold { channels.len() } else { 0 };
        let samples = channels.iter().map(|channel| first.get(channel.column));
        let label = layout.positions(Role::Label).next();
        Ok(Self {
            numbers: Numbers::new(options.decimal, records.prefers_decimal_comma, samples),
            stamps: Stamps::new(&layout, first),
            label,
            texts: layout.positions(Role::Text).map(text).collect(),
            counters: layout.positions(Role::Counter).map(|column| (column, f64::MIN)).collect(),
            counting: (0..guesses).map(|channel| Counting { channel, last: 0.0, held: 0.0 }).collect(),
            starts_with_id: !matches!(layout.roles[0], Role::Channel | Role::Label),
            names: layout.names,
            record: Record::default(),
            channels,
            records,
            rows: 0,
        })
    }

    #[cold]
    fn unreadable(&mut self, channel: usize, why: Unreadable, block: &mut Block) -> Result<f64> {
        let Channel { column, unproven, has_text } = &mut self.channels[channel];
        let (cell, line) = (self.record.get(*column), self.record.line);
        let place = || format!("{} in column {}", quoted(cell), quoted(&self.names[*column]));
        if !*unproven || why != Unreadable::Text || (!*has_text && is_decorated(cell)) {
            let fix = if why == Unreadable::Text { "; correct it, or leave the column out with --ignore" } else { "" };
            return Err(Error::at(line, format!("{} {why}{fix}", place())));
        }
        if !std::mem::replace(has_text, true) {
            block.notes.push(format!("line {line}: {} is text, which counts as missing until a number comes", place()));
        }
        Ok(f64::NAN)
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
                return Err(Error::at(*line, problem + "; correct it, or leave the column out with --ignore"));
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

    /// A counter that its name does not give away is a channel by the time it shows itself. It is then held still for
    /// as long as it rises, so that it has no say in the results.
    fn hold_counters(&mut self, block: &mut Block) {
        let start = block.values.len() - self.channels.len();
        self.counting.retain_mut(|Counting { channel, last, held }| {
            let value = &mut block.values[start + *channel];
            let step = *value - std::mem::replace(last, *value);
            if self.rows <= ROWS_THAT_MAKE_A_COUNTER {
                *held = *value;
                return value.fract() == 0.0 && (self.rows == 1 || step == 1.0);
            }
            let name = || quoted(&self.names[self.channels[*channel].column]);
            let counts = step >= 1.0 && step.fract() == 0.0;
            if counts {
                *value = *held;
            }
            match (counts, self.rows == ROWS_THAT_MAKE_A_COUNTER + 1) {
                (true, true) => block.notes.push(format!("column {} counts the rows, and is held still", name())),
                (false, false) => {
                    block.notes.push(format!("column {} has stopped counting, and is read again", name()))
                }
                _ => {}
            }
            counts
        });
    }
}

impl Source for Table {
    fn next(&mut self, block: &mut Block, wait: bool) -> Result<bool> {
        if !self.records.next(&mut self.record, wait)? {
            return Ok(false);
        }
        block.notes.append(&mut self.records.notes);
        let time = self.stamps.as_mut().map(|stamps| stamps.read(&self.record)).transpose()?.flatten();
        for index in 0..self.channels.len() {
            let channel = &mut self.channels[index];
            let value = match self.numbers.parse(self.record.get(channel.column)) {
                Ok(value) => {
                    channel.unproven &= value.is_nan();
                    value
                }
                Err(why) => self.unreadable(index, why, block)?,
            };
            block.values.push(value);
        }
        self.check_left_out()?;
        self.rows += 1;
        self.hold_counters(block);
        block.times.extend(time);
        if let Some(stamps) = &self.stamps {
            block.stamps.push(&stamps.text);
        }
        if let Some(column) = self.label {
            block.labels.push(&self.record.label(column));
        }
        Ok(true)
    }
}
