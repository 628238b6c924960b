use super::columns::{Layout, Role};
use super::error::quoted;
use super::number::is_missing;
use super::record::Record;
use super::time::{self, Clock, Shape};
use super::{Error, Result};

/// The time of each record, from one column or from a date and a time of day.
pub(super) struct Stamps {
    positions: Vec<usize>,
    clock: Option<Clock>,
    must_rise: bool,
    name: String,
    /// The last record's time as it was written.
    pub text: String,
}

impl Stamps {
    pub fn new(layout: &Layout, first: &Record) -> Option<Self> {
        let mut positions: Vec<usize> = layout.positions(Role::Time).collect();
        positions.sort_by_key(|&at| time::shape(first.get(at)) == Some(Shape::TimeOfDay));
        let name = layout.names[*positions.first()?].clone();
        let mut stamps = Self { positions, clock: None, must_rise: false, name, text: String::new() };
        stamps.join(first);
        stamps.clock = Clock::new(&stamps.name, stamps.text.as_bytes());
        stamps.read(first).ok();
        stamps.must_rise = layout.time_must_rise;
        Some(stamps)
    }

    fn join(&mut self, record: &Record) {
        self.text.clear();
        for &at in &self.positions {
            if !self.text.is_empty() {
                self.text.push(' ');
            }
            match str::from_utf8(record.get(at)) {
                Ok(text) => self.text.push_str(text),
                Err(_) => self.text.push_str(&String::from_utf8_lossy(record.get(at))),
            }
        }
    }

    /// A row with no time of its own has that of the row before. `None` if the column is in no known spelling.
    pub fn read(&mut self, record: &Record) -> Result<Option<i64>> {
        self.join(record);
        let Some(clock) = &mut self.clock else { return Ok(None) };
        let before = clock.now;
        let problem = match clock.read(self.text.as_bytes()) {
            Some(now) if now < before && self.must_rise => {
                "goes down, though the column was taken for the time; say which it is with --time or --channels"
            }
            None if !is_missing(self.text.as_bytes()) => "is not a time like the ones above it",
            _ => return Ok(Some(clock.now)),
        };
        Err(Error::at(record.line, format!("{} in column {} {problem}", quoted(&self.text), quoted(&self.name))))
    }
}
