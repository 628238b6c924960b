//! A table with one reading to a row: `time,channel,value`.

use std::collections::VecDeque;

use super::columns::{Layout, Role};
use super::error::quoted;
use super::names::{is_channel_column, is_value_column};
use super::number::Numbers;
use super::readings::{MAX_HELD, Reading, Readings, Roster, Rounds};
use super::record::{Record, Records};
use super::stamps::Stamps;
use super::{Columns, Error, Options, Result};

pub(super) fn has_its_columns(names: &[String]) -> bool {
    names.iter().any(|name| is_channel_column(name)) && names.iter().any(|name| is_value_column(name))
}

pub(super) struct Long {
    records: Records,
    record: Record,
    numbers: Numbers,
    stamps: Stamps,
    channel: usize,
    value: usize,
    label: Option<usize>,
    columns: Columns,
    /// An error that was met while looking for channels, and belongs after the readings before it.
    failure: Option<Error>,
}

impl Long {
    /// Gives the records back if they are not in this form.
    pub fn new(records: Records, options: &Options) -> Result<std::result::Result<Self, Records>> {
        // The options that list names mean channels here, which are not columns.
        let plain = Options { time: options.time.clone(), label: options.label.clone(), ..Options::default() };
        let (mut layout, first) = (Layout::new(&records, &plain)?, &records.ahead[0]);
        let named = |test: fn(&str) -> bool| {
            (0..records.names.len()).find(|&at| test(&records.names[at]) && layout.roles[at] != Role::Label)
        };
        let unnamed = !records.has_header && layout.roles == [Role::Time, Role::Text, Role::Channel];
        let found = if unnamed { Some((1, 2)) } else { named(is_channel_column).zip(named(is_value_column)) };
        let (Some((channel, value)), Some(stamps)) = (found, Stamps::new(&layout, first)) else {
            return Ok(Err(records));
        };
        for role in layout.roles.iter_mut().filter(|role| **role == Role::Channel) {
            *role = Role::Ignored("not the value");
        }
        (layout.roles[channel], layout.roles[value]) = (Role::Channel, Role::Channel);
        let label = layout.positions(Role::Label).next();
        let numbers = Numbers::new(options.decimal, records.prefers_decimal_comma, [first.get(value)].into_iter());
        let (record, columns) = (Record::default(), layout.columns());
        Ok(Ok(Self { records, record, numbers, stamps, channel, value, label, columns, failure: None }))
    }

    /// Finds the channels in all of `again`, a second opening of the same file, or else in the first readings.
    pub fn into_rows(mut self, again: Option<Self>, options: &Options) -> Result<(Columns, Rounds)> {
        let (mut roster, mut held, mut reading) = (Roster::new(options)?, VecDeque::new(), Reading::default());
        if let Some(mut whole) = again {
            let (mut before, mut by_channel) = (None, false);
            while whole.look_ahead(&mut reading, true) {
                by_channel |= roster.hear(&reading.channel)? && reading.time < before;
                before = reading.time;
            }
            // One channel after the other, as a data frame melts, has to be put in order of time.
            while by_channel && self.look_ahead(&mut reading, true) {
                held.push_back(reading.clone());
            }
            held.make_contiguous().sort_by_key(|reading| reading.time);
        } else {
            while !roster.closed && held.len() < MAX_HELD && self.look_ahead(&mut reading, !roster.seems_complete()) {
                roster.hear(&reading.channel)?;
                held.push_back(reading.clone());
            }
        }
        if roster.names.is_empty() {
            self.next(&mut reading, &mut Vec::new(), true)?;
        }
        let columns = Columns { channels: roster.names.clone(), ..self.columns.clone() };
        Ok((columns, Rounds::new(roster, held, Box::new(self), options)?))
    }

    fn look_ahead(&mut self, reading: &mut Reading, wait: bool) -> bool {
        self.next(reading, &mut Vec::new(), wait).map_err(|error| self.failure = Some(error)).unwrap_or(false)
    }
}

impl Readings for Long {
    fn next(&mut self, reading: &mut Reading, _: &mut Vec<String>, wait: bool) -> Result<bool> {
        self.failure.take().map_or(Ok(()), Err)?;
        if !self.records.next(&mut self.record, wait)? {
            return Ok(false);
        }
        let (line, name, cell) = (self.record.line, self.record.get(self.channel), self.record.get(self.value));
        if name.is_empty() {
            return Err(Error::at(line, "the reading names no channel"));
        }
        reading.time = self.stamps.read(&self.record)?;
        let unreadable = |why| Error::at(line, format!("{} for channel {} {why}", quoted(cell), quoted(name)));
        reading.value = self.numbers.parse(cell).map_err(unreadable)?;
        reading.line = Some(line);
        reading.stamp.clone_from(&self.stamps.text);
        String::from_utf8_lossy(name).as_ref().clone_into(&mut reading.channel);
        if let Some(column) = self.label {
            self.record.label(column).as_ref().clone_into(&mut reading.label);
        }
        Ok(true)
    }
}
