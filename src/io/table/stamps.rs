use super::layout::{Layout, Role};
use super::record::{Record, Records};
use crate::io::cell::number::is_missing;
use crate::io::cell::time::{self, Moment, Shape, TimeParser};
use crate::io::error::quoted;
use crate::io::{Error, Options, Result};

/// The time of each record, from one column or from a date and a time of day.
pub(crate) struct TimeReader {
    positions: Vec<usize>,
    clock: Option<TimeParser>,
    must_rise: bool,
    name: String,
    /// The last record's time as it was written, and whether the clock has read that.
    pub text: String,
    is_read: bool,
}

impl TimeReader {
    /// `None` if there is no time column.
    pub fn new(layout: &Layout, records: &Records, options: &Options) -> Result<Option<Self>> {
        let first = &records.ahead[0];
        let mut positions: Vec<usize> = layout.positions(Role::Time).collect();
        positions.sort_by_key(|&at| time::shape(first.get(at)) == Some(Shape::TimeOfDay));
        let Some(&column) = positions.first() else { return Ok(None) };
        let (name, must_rise) = (layout.names[column].clone(), layout.time_must_rise);
        let mut stamps = Self { positions, clock: None, must_rise, name, text: String::new(), is_read: false };
        stamps.join(first);
        let cell = stamps.text.as_bytes();
        stamps.clock = TimeParser::new(&stamps.name, cell, records.ahead.iter().map(|record| record.get(column)));
        if let Some(clock) = &mut stamps.clock {
            clock.read(cell);
            // Without a period only the steps between times matter, and those are clear either way.
            if let Some(doubt) = clock.doubt.filter(|_| options.by_period) {
                return Err(Error::at(first.line, format!("{} {doubt}", quoted(cell))));
            }
        }
        Ok(Some(stamps))
    }

    fn join(&mut self, record: &Record) {
        self.text.clear();
        for &at in &self.positions {
            if !self.text.is_empty() {
                self.text.push(' ');
            }
            self.text.push_str(&String::from_utf8_lossy(record.get(at)));
        }
    }

    /// A row with no time of its own has that of the row before. `None` if the column is in no known spelling.
    pub fn read(&mut self, record: &Record) -> Result<Option<Moment>> {
        // Single readings often share their time.
        if self.is_read && matches!(self.positions[..], [at] if record.get(at) == self.text.as_bytes()) {
            return Ok(self.clock.as_ref().map(TimeParser::moment));
        }
        self.join(record);
        self.is_read = true;
        let Some(clock) = &mut self.clock else { return Ok(None) };
        let before = clock.now;
        let problem = match clock.read(self.text.as_bytes()) {
            Some(now) if now < before && self.must_rise => {
                "goes down, though the column was taken for the time; say which it is with --time or --channels"
            }
            None if !is_missing(self.text.as_bytes()) => "is not a time like the ones above it",
            _ => return Ok(Some(clock.moment())),
        };
        Err(Error::at(record.line, format!("{} in column {} {problem}", quoted(&self.text), quoted(&self.name))))
    }
}
