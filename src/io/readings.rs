//! Single readings into rows, with no need for a period: a row ends when it is full or one of its channels reports again.

use std::collections::{HashMap, VecDeque};

use super::error::quoted;
use super::names::key;
use super::reader::Source;
use super::{Block, Error, MAX_COLUMNS, Options, Result};

/// The most readings that are held back while the channels are being found.
pub(super) const MAX_HELD: usize = 4 * MAX_COLUMNS;

#[derive(Clone, Default)]
pub(super) struct Reading {
    pub channel: String,
    pub value: f64,
    pub time: Option<i64>,
    pub stamp: String,
    pub label: String,
    /// `None` where the input has no lines, and has to go on whatever it is sent.
    pub line: Option<u64>,
}

pub(super) trait Readings: Send {
    /// False at the end of the input or, unless `wait`, when the next reading has not arrived.
    fn next(&mut self, reading: &mut Reading, notes: &mut Vec<String>, wait: bool) -> Result<bool>;
}

/// The channels of a stream of readings.
#[derive(Default)]
pub(super) struct Roster {
    pub names: Vec<String>,
    /// Under each spelling that was met: the channel's position, or `None` if it is left out.
    positions: HashMap<String, Option<usize>>,
    /// Whether the user has listed the channels.
    pub closed: bool,
    counts: Vec<u8>,
    heard_once: usize,
}

impl Roster {
    pub fn new(options: &Options) -> Result<Self> {
        let mut roster = Self::default();
        roster.positions.extend(options.ignore.iter().map(|name| (key(name), None)));
        let listed = if options.channels.is_empty() { &options.known } else { &options.channels };
        listed.iter().try_for_each(|name| roster.enrol(name).map(drop))?;
        roster.closed = !options.channels.is_empty();
        Ok(roster)
    }

    fn find(&mut self, name: &str) -> Option<Option<usize>> {
        self.positions.get(name).copied().or_else(|| {
            let found = *self.positions.get(&key(name))?;
            self.remember(name.to_owned(), found);
            Some(found)
        })
    }

    fn remember(&mut self, name: String, position: Option<usize>) -> bool {
        self.positions.len() < MAX_HELD && self.positions.insert(name, position).is_none()
    }

    fn enrol(&mut self, name: &str) -> Result<Option<usize>> {
        match self.find(name) {
            Some(found) => return Ok(found),
            None if self.closed => return Ok(None),
            None if self.names.len() == MAX_COLUMNS => {
                return Err(Error::Input(format!("more channels than the limit of {MAX_COLUMNS}")));
            }
            None => self.positions.insert(key(name), Some(self.names.len())),
        };
        self.names.push(name.to_owned());
        self.counts.push(0);
        Ok(Some(self.names.len() - 1))
    }

    /// Notes a reading of a channel, and says whether it was the channel's first.
    pub fn hear(&mut self, name: &str) -> Result<bool> {
        let Some(at) = self.enrol(name)? else { return Ok(false) };
        self.counts[at] = self.counts[at].saturating_add(1);
        match self.counts[at] {
            1 => self.heard_once += 1,
            2 => self.heard_once -= 1,
            _ => {}
        }
        Ok(self.counts[at] == 1)
    }

    /// Once every channel has reported twice, any other as fast as the slowest of them would have been heard.
    pub fn seems_complete(&self) -> bool {
        self.heard_once == 0 && self.counts.iter().any(|&count| count > 0)
    }
}

pub(super) struct Rounds {
    roster: Roster,
    held: VecDeque<Reading>,
    rest: Box<dyn Readings>,
    reading: Reading,
    /// Whether `reading` waits to start the next row.
    carried: bool,
    row: Vec<Option<f64>>,
    filled: usize,
    /// The row's latest reading, with the row's label.
    latest: Reading,
    /// How many readings in a row have had the same time.
    simultaneous: usize,
    /// Whether channels are read together, so that a new time starts a new row.
    aligned: bool,
    labelled: bool,
}

impl Rounds {
    pub fn new(roster: Roster, held: VecDeque<Reading>, rest: Box<dyn Readings>, options: &Options) -> Result<Self> {
        if roster.names.is_empty() {
            return Err(Error::Input("no channel is left to use".into()));
        }
        Ok(Self {
            row: vec![None; roster.names.len()],
            roster,
            held,
            rest,
            reading: Reading::default(),
            carried: false,
            filled: 0,
            latest: Reading::default(),
            simultaneous: 0,
            aligned: options.keep_times_apart,
            labelled: options.label.is_some(),
        })
    }

    fn position(&mut self, notes: &mut Vec<String>) -> Result<Option<usize>> {
        let Reading { channel, line, .. } = &self.reading;
        let found = self.roster.find(channel);
        if found.is_none() && !self.roster.closed {
            let problem =
                format!("channel {} came too late to be included; list them all with --channels", quoted(channel));
            if let Some(line) = line {
                return Err(Error::at(*line, problem));
            } else if self.roster.remember(key(channel), None) {
                notes.push(problem);
            }
        }
        Ok(found.flatten())
    }

    fn finish_row(&mut self, block: &mut Block) -> bool {
        block.values.extend(self.row.iter_mut().map(|value| value.take().unwrap_or(f64::NAN)));
        block.times.extend(self.latest.time);
        block.stamps.push(&self.latest.stamp);
        if self.labelled {
            block.labels.push(&self.latest.label);
        }
        self.latest.label.clear();
        self.filled = 0;
        true
    }
}

impl Source for Rounds {
    fn next(&mut self, block: &mut Block, wait: bool) -> Result<bool> {
        loop {
            if !std::mem::take(&mut self.carried) {
                if let Some(held) = self.held.pop_front() {
                    self.reading = held;
                } else if !self.rest.next(&mut self.reading, &mut block.notes, wait)? {
                    return Ok(wait && self.filled > 0 && self.finish_row(block));
                }
            }
            let Some(at) = self.position(&mut block.notes)? else { continue };
            let same_time = self.reading.stamp == self.latest.stamp;
            if self.row[at].is_some() || (self.filled > 0 && self.aligned && !same_time) {
                self.carried = true;
                return Ok(self.finish_row(block));
            }
            self.simultaneous = if same_time && self.filled > 0 { self.simultaneous + 1 } else { 1 };
            self.aligned |= self.reading.line.is_some() && 2 * self.simultaneous > self.row.len();
            self.row[at] = Some(self.reading.value);
            self.filled += 1;
            self.latest.time = self.reading.time;
            self.latest.stamp.clone_from(&self.reading.stamp);
            if !self.reading.label.is_empty() {
                self.latest.label.clone_from(&self.reading.label);
            }
            if self.filled == self.row.len() {
                return Ok(self.finish_row(block));
            }
        }
    }
}
