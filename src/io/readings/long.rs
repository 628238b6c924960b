//! A table with one reading to a row: `time,channel,value`.

use std::collections::VecDeque;

use super::channels::{ChannelTable, MAX_HELD};
use super::rows::{Reading, Readings, RowBuilder};
use crate::io::cell::names::{is_channel_column, is_value_column};
use crate::io::cell::number::NumberParser;
use crate::io::error::quoted;
use crate::io::table::layout::{Layout, Role};
use crate::io::table::record::{Record, Records};
use crate::io::table::stamps::TimeReader;
use crate::io::{Columns, Error, Options, Result};

/// Which columns hold what.
pub(crate) struct LongLayout {
    layout: Layout,
    channel: usize,
    value: usize,
}

impl LongLayout {
    /// `None` for a table of another form.
    pub fn of(records: &Records, options: &Options) -> Result<Option<Self>> {
        // The options that list names mean channels here, which are not columns.
        let plain = Options { time: options.time.clone(), label: options.label.clone(), ..Options::default() };
        let mut layout = Layout::new(records, &plain)?;
        let named = |test: fn(&str) -> bool| {
            (0..records.names.len()).find(|&at| test(&records.names[at]) && layout.roles[at] != Role::Label)
        };
        let unnamed = !records.has_header && layout.roles == [Role::Time, Role::Text, Role::Channel];
        let found = if unnamed { Some((1, 2)) } else { named(is_channel_column).zip(named(is_value_column)) };
        let Some((channel, value)) = found else { return Ok(None) };
        for role in layout.roles.iter_mut().filter(|role| **role == Role::Channel) {
            *role = Role::Ignored("not the value");
        }
        (layout.roles[channel], layout.roles[value]) = (Role::Channel, Role::Channel);
        Ok(layout.roles.contains(&Role::Time).then_some(Self { layout, channel, value }))
    }

    pub fn columns(&self) -> Columns {
        self.layout.columns()
    }
}

pub(crate) struct Long {
    records: Records,
    record: Record,
    numbers: NumberParser,
    stamps: TimeReader,
    channel: usize,
    value: usize,
    label: Option<usize>,
    /// An error that was met while looking for channels, and belongs after the readings before it.
    failure: Option<Error>,
}

impl Long {
    pub fn new(
        records: Records,
        &LongLayout { ref layout, channel, value }: &LongLayout,
        options: &Options,
    ) -> Result<Self> {
        let stamps = TimeReader::new(layout, &records, options)?.expect("the form has a time column");
        let label = layout.positions(Role::Label).next();
        let sample = std::iter::once(records.ahead[0].get(value));
        let numbers = NumberParser::new(options.decimal, records.prefers_decimal_comma, sample);
        Ok(Self { records, record: Record::default(), numbers, stamps, channel, value, label, failure: None })
    }

    /// Finds the channels in all of `whole`, a second opening of the same file, or else in the first readings.
    pub fn into_rows(
        mut self,
        whole: Option<Self>,
        columns: Columns,
        options: &Options,
    ) -> Result<(Columns, RowBuilder)> {
        let (mut channels, mut held, mut reading) = (ChannelTable::new(options)?, VecDeque::new(), Reading::default());
        if let Some(whole) = whole {
            // One channel after the other, as a data frame melts, has to be put in order of time.
            let by_channel = whole.survey(&mut channels)?;
            while by_channel && self.look_ahead(&mut reading, true) {
                held.push_back(reading.clone());
            }
            held.make_contiguous().sort_by_key(|reading| reading.time.map(|time| time.nanos));
        } else {
            while !channels.closed && held.len() < MAX_HELD && self.look_ahead(&mut reading, !channels.seems_complete())
            {
                channels.count_reading(&reading.channel)?;
                held.push_back(reading.clone());
            }
        }
        if channels.names.is_empty() {
            self.next(&mut reading, true)?;
        }
        let columns = Columns { channels: channels.names.clone(), ..columns };
        Ok((columns, RowBuilder::new(channels, held, Box::new(self), options)?))
    }

    /// Tells `channels` of every channel, and says whether time goes back where one begins. A bad line ends the survey,
    /// and is left for the second reading to report.
    fn survey(mut self, channels: &mut ChannelTable) -> Result<bool> {
        let (mut before, mut goes_back) = (None, false);
        while let Ok(true) = self.records.next(&mut self.record, true)
            && let Ok(time) = self.stamps.read(&self.record)
            && let name @ [_, ..] = self.record.get(self.channel)
        {
            goes_back |= channels.count_reading(&String::from_utf8_lossy(name))? && time < before;
            before = time;
        }
        Ok(goes_back)
    }

    fn look_ahead(&mut self, reading: &mut Reading, wait: bool) -> bool {
        self.next(reading, wait).map_err(|error| self.failure = Some(error)).unwrap_or(false)
    }
}

impl Readings for Long {
    fn next(&mut self, reading: &mut Reading, wait: bool) -> Result<bool> {
        self.failure.take().map_or(Ok(()), Err)?;
        if !self.records.next(&mut self.record, wait)? {
            return Ok(false);
        }
        let (line, name, cell) = (self.record.line, self.record.get(self.channel), self.record.get(self.value));
        if name.is_empty() {
            return Err(Error::at(line, "the reading names no channel"));
        }
        reading.time = self.stamps.read(&self.record)?;
        let unreadable =
            |why| format!("{} for channel {} {why}; --ignore leaves a channel out", quoted(cell), quoted(name));
        let value = self.numbers.parse(cell);
        (reading.value, reading.problem) = (value.unwrap_or(f64::NAN), value.err().map(unreadable));
        reading.line = Some(line);
        reading.stamp.clone_from(&self.stamps.text);
        String::from_utf8_lossy(name).as_ref().clone_into(&mut reading.channel);
        if let Some(column) = self.label {
            self.record.label(column).as_ref().clone_into(&mut reading.label);
        }
        Ok(true)
    }
}
