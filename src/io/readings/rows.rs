//! Single readings into rows, with no need for a period.
//!
//! Readings that share a time share rows. Otherwise a row ends when it is full or one of its channels reports again.

use std::collections::{HashSet, VecDeque};

use super::channels::{ChannelTable, Found};
use crate::io::cell::time::Moment;
use crate::io::cell::value::Contents;
use crate::io::error::{came_too_late, quoted};
use crate::io::source::Source;
use crate::io::{Block, Error, MAX_COLUMNS, Options, Result};
use crate::stream::Hold;

/// The most values that wait in rows of one and the same time.
const MAX_OPEN_VALUES: usize = 1 << 20;

#[derive(Clone, Default)]
pub(crate) struct Reading {
    /// Empty outside a fleet.
    pub asset: String,
    pub channel: String,
    pub time: Option<Moment>,
    pub stamp: String,
    pub label: String,
    /// `None` where the input has no lines, and has to go on whatever it is sent.
    pub line: Option<u64>,
}

pub(crate) trait Readings: Send {
    /// False at the end of the input or, unless `wait`, when the next reading has not arrived.
    fn next(&mut self, reading: &mut Reading, wait: bool) -> Result<bool>;

    /// Whether readings come as they happen, so that a sensor may report only on change.
    const IS_LIVE: bool = false;

    /// For live readings: waits a moment, and says whether none has come.
    fn is_quiet(&mut self) -> bool {
        false
    }

    /// For live readings: the channels of those that are waiting. Many that join at once cost no more than one.
    fn waiting_channels(&mut self) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    fn has_stamps(&self) -> bool {
        true
    }

    /// Whether the last reading is text, which starts no channel.
    fn is_remark(&self) -> bool;

    /// The value of the last reading, for a channel that has held `contents`.
    fn value(&mut self, reading: &Reading, contents: &mut Contents) -> Result<f64>;
}

#[derive(Default)]
struct Row {
    values: Vec<Option<f64>>,
    filled: usize,
    /// Those of the row's latest reading.
    time: Option<Moment>,
    stamp: String,
    label: String,
}

pub(crate) struct RowBuilder<R> {
    pub readings: R,
    pub channels: ChannelTable,
    contents: Vec<Contents>,
    /// For live readings.
    holds: Vec<Hold>,
    reading: Reading,
    /// Whether `reading` has still to be placed.
    carried: bool,
    /// Oldest first. There are several only while a channel has reported more than once at the present time.
    open: VecDeque<Row>,
    /// The last row that was finished, for its time and its allocations.
    finished: Row,
    /// How many readings in a row have had the same time.
    simultaneous: usize,
    /// Whether channels are read together, so that a new time starts a new row.
    aligned: bool,
    /// The names that the user has been told hold text.
    remarks: HashSet<String>,
    options: Options,
}

impl<R: Readings> RowBuilder<R> {
    pub fn new(readings: R, channels: ChannelTable, options: &Options) -> Self {
        let (reading, open, finished, remarks, holds) = <_>::default();
        let (contents, options) = (vec![Contents::Nothing; channels.names.len()], options.clone());
        Self {
            readings,
            channels,
            contents,
            holds,
            reading,
            carried: false,
            open,
            finished,
            simultaneous: 0,
            aligned: false,
            remarks,
            options,
        }
    }

    /// Deals with the first reading of a channel, and says whether it has still to be placed.
    #[cold]
    fn add_channel(&mut self, block: &mut Block) -> Result<bool> {
        let Reading { channel, line, stamp, .. } = &self.reading;
        if self.readings.is_remark() {
            if self.remarks.len() < MAX_COLUMNS && self.remarks.insert(channel.clone()) {
                block.notes.push(format!("{} holds text, and is left out until it has a number", quoted(channel)));
            }
            return Ok(false);
        } else if !self.options.growing || line.is_none() && self.contents.len() == MAX_COLUMNS {
            if let Some(line) = line {
                return Err(Error::at(*line, came_too_late(channel)));
            }
            block.notes.extend(self.channels.leave_out(channel).then(|| came_too_late(channel)));
            return Ok(false);
        }
        let at = self.channels.insert(channel)?;
        block.joined.push((channel.clone(), f64::NAN));
        for name in self.readings.waiting_channels()? {
            if self.channels.names.len() < MAX_COLUMNS && self.channels.find(&name, 0) == Found::New {
                self.channels.insert(&name)?;
                block.joined.push((name, f64::NAN));
            }
        }
        self.contents.resize(self.channels.names.len(), Contents::Nothing);
        self.open.iter_mut().for_each(|row| row.values.resize(self.contents.len(), None));
        // Its row was full without it, and has been handed on.
        let missed_its_row = !R::IS_LIVE
            && self.options.by.is_none()
            && self.open.is_empty()
            && *stamp == self.finished.stamp
            && !self.options.by_period;
        if let Some((_, value)) = block.joined.last_mut().filter(|_| missed_its_row) {
            *value = self.readings.value(&self.reading, &mut self.contents[at])?;
        }
        Ok(!missed_its_row)
    }

    /// Puts the reading into the first row that lacks its channel. False if the oldest row has to be finished first.
    fn place(&mut self, at: usize) -> Result<bool> {
        let (width, reading) = (self.contents.len(), &self.reading);
        let same_time =
            !R::IS_LIVE && reading.time.is_some() && self.open.back().is_some_and(|row| row.stamp == reading.stamp);
        // A channel fills the open rows from the oldest on.
        let index = self.open.partition_point(|row| row.values[at].is_some());
        let is_over = match same_time {
            true => index == self.open.len() && (index + 1) * width > MAX_OPEN_VALUES,
            false => index > 0 || self.open.len() > usize::from(!self.aligned),
        };
        if is_over {
            return Ok(false);
        } else if index == self.open.len() {
            let mut row = std::mem::take(&mut self.finished);
            row.values.resize(width, None);
            self.open.push_back(row);
        }
        self.simultaneous = if same_time { self.simultaneous + usize::from(index == 0) } else { 1 };
        self.aligned |= !R::IS_LIVE && reading.time.is_some() && 2 * self.simultaneous > width;
        let row = &mut self.open[index];
        row.values[at] = Some(self.readings.value(reading, &mut self.contents[at])?);
        (row.filled, row.time) = (row.filled + 1, reading.time);
        if !same_time || row.filled == 1 {
            row.stamp.clone_from(&reading.stamp);
        }
        if !reading.label.is_empty() {
            row.label.clone_from(&reading.label);
        }
        Ok(true)
    }

    /// Whether the oldest row lacks only channels that keep their values.
    fn needs_no_more(&self) -> bool {
        let is_held = |at: usize| self.holds.get(at).is_some_and(|hold| hold.held().is_some());
        self.open.front().is_some_and(|row| (0..row.values.len()).all(|at| row.values[at].is_some() || is_held(at)))
    }

    /// False if no row is open.
    fn finish_row(&mut self, block: &mut Block) -> bool {
        let Some(mut row) = self.open.pop_front() else { return false };
        if R::IS_LIVE {
            self.holds.resize(row.values.len(), Hold::default());
            for (value, hold) in row.values.iter_mut().zip(&mut self.holds) {
                *value = Some(hold.next(value.is_some().into(), value.unwrap_or(f64::NAN)));
            }
        }
        block.values.extend(row.values.drain(..).map(|value| value.unwrap_or(f64::NAN)));
        block.push_time(row.time);
        if self.readings.has_stamps() {
            block.stamps.push(&row.stamp);
        }
        if self.options.label.is_some() {
            block.labels.push(&row.label);
        }
        row.label.clear();
        self.finished = Row { filled: 0, ..row };
        true
    }
}

impl<R: Readings> Source for RowBuilder<R> {
    fn next(&mut self, block: &mut Block, wait: bool) -> Result<bool> {
        self.next_row(block, wait, wait)
    }
}

impl<R: Readings> RowBuilder<R> {
    /// [`Source::next`], which takes in a new channel only if the row `may_widen`.
    pub fn next_row(&mut self, block: &mut Block, wait: bool, may_widen: bool) -> Result<bool> {
        loop {
            let is_full = self.open.front().is_some_and(|row| row.filled == row.values.len());
            if is_full || R::IS_LIVE && wait && !self.carried && self.needs_no_more() && self.readings.is_quiet() {
                return Ok(self.finish_row(block));
            } else if !std::mem::take(&mut self.carried) && !self.readings.next(&mut self.reading, wait)? {
                return Ok(wait && self.finish_row(block));
            }
            match self.channels.find(&self.reading.channel, self.reading.time.map_or(0, |time| time.nanos)) {
                Found::LeftOut => {}
                // All rows of a block have the same width.
                Found::New if !may_widen && !self.readings.is_remark() => {
                    self.carried = true;
                    return Ok(false);
                }
                Found::New => self.carried = self.add_channel(block)?,
                Found::Channel(at) if self.options.by_period => {
                    block.values.push(self.readings.value(&self.reading, &mut self.contents[at])?);
                    block.channels.push(at);
                    block.push_time(self.reading.time);
                    return Ok(true);
                }
                Found::Channel(at) if self.place(at)? => {}
                Found::Channel(_) => {
                    self.carried = true;
                    return Ok(self.finish_row(block));
                }
            }
        }
    }
}
