//! Single readings into rows, with no need for a period: a row ends when it is full or one of its channels reports again.

use std::collections::VecDeque;

use super::channels::ChannelTable;
use crate::io::cell::time::Moment;
use crate::io::error::quoted;
use crate::io::source::Source;
use crate::io::{Block, Error, Options, Result};

#[derive(Clone, Default)]
pub(crate) struct Reading {
    pub channel: String,
    pub value: f64,
    /// Why there is no value, which matters only if the channel is used.
    pub problem: Option<String>,
    pub time: Option<Moment>,
    pub stamp: String,
    pub label: String,
    /// `None` where the input has no lines, and has to go on whatever it is sent.
    pub line: Option<u64>,
}

pub(crate) trait Readings: Send {
    /// False at the end of the input or, unless `wait`, when the next reading has not arrived.
    fn next(&mut self, reading: &mut Reading, wait: bool) -> Result<bool>;
}

pub(crate) struct RowBuilder {
    channels: ChannelTable,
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
    /// Whether the caller makes the rows, so that each reading is handed on alone.
    by_period: bool,
    labelled: bool,
}

impl RowBuilder {
    pub fn new(
        channels: ChannelTable,
        held: VecDeque<Reading>,
        rest: Box<dyn Readings>,
        options: &Options,
    ) -> Result<Self> {
        if channels.names.is_empty() {
            return Err(Error::Input("no channel is left to use".into()));
        }
        Ok(Self {
            row: vec![None; channels.names.len()],
            channels,
            held,
            rest,
            reading: Reading::default(),
            carried: false,
            filled: 0,
            latest: Reading::default(),
            simultaneous: 0,
            aligned: false,
            by_period: options.by_period,
            labelled: options.label.is_some(),
        })
    }

    fn position(&mut self, notes: &mut Vec<String>) -> Result<Option<usize>> {
        let Reading { channel, line, .. } = &self.reading;
        let found = self.channels.find(channel);
        if found.is_none() && !self.channels.closed {
            let problem =
                format!("channel {} came too late to be included; list them all with --channels", quoted(channel));
            if let Some(line) = line {
                return Err(Error::at(*line, problem));
            } else if self.channels.leave_out(channel) {
                notes.push(problem);
            }
        }
        Ok(found.flatten())
    }

    fn finish_row(&mut self, block: &mut Block) -> bool {
        block.values.extend(self.row.iter_mut().map(|value| value.take().unwrap_or(f64::NAN)));
        block.push_time(self.latest.time);
        block.stamps.push(&self.latest.stamp);
        if self.labelled {
            block.labels.push(&self.latest.label);
        }
        self.latest.label.clear();
        self.filled = 0;
        true
    }
}

impl Source for RowBuilder {
    fn next(&mut self, block: &mut Block, wait: bool) -> Result<bool> {
        loop {
            if !std::mem::take(&mut self.carried) {
                if let Some(held) = self.held.pop_front() {
                    self.reading = held;
                } else if !self.rest.next(&mut self.reading, wait)? {
                    return Ok(wait && self.filled > 0 && self.finish_row(block));
                }
            }
            let Some(at) = self.position(&mut block.notes)? else { continue };
            if let Some((problem, line)) = self.reading.problem.take().zip(self.reading.line) {
                return Err(Error::at(line, problem));
            } else if self.by_period {
                block.values.push(self.reading.value);
                block.channels.push(at);
                block.push_time(self.reading.time);
                return Ok(true);
            }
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
            if !same_time {
                self.latest.stamp.clone_from(&self.reading.stamp);
            }
            if !self.reading.label.is_empty() {
                self.latest.label.clone_from(&self.reading.label);
            }
            if self.filled == self.row.len() {
                return Ok(self.finish_row(block));
            }
        }
    }
}
