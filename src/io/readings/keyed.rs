//! A table whose rows name their series: `time,channel,value`, or `time,device,flow,heat`.

use super::rows::{Reading, Readings};
use crate::io::cell::names::is_value_column;
use crate::io::cell::number::{NumberError, NumberParser};
use crate::io::cell::text::decode;
use crate::io::cell::value::{Contents, ValueParser, is_reading, switch_as_digit};
use crate::io::error::{TOTALS, quoted, unreadable_value};
use crate::io::table::layout::{Layout, Role};
use crate::io::table::record::{Record, Records};
use crate::io::table::text_columns::TextColumns;
use crate::io::table::times::TimeReader;
use crate::io::{Error, Options, Result};

/// The columns that hold values.
#[derive(Clone)]
pub(crate) struct ValueColumns {
    /// Each one's position, and what it adds to a channel's name.
    pub columns: Vec<(usize, String)>,
    /// Whether each row is one reading, even with an empty cell.
    pub is_long: bool,
}

impl ValueColumns {
    /// `value` is the column of values, in a table with one reading to a row.
    pub fn new(layout: &Layout, value: Option<usize>) -> Self {
        let mut columns: Vec<_> = layout.positions(Role::Channel).map(|at| (at, layout.names[at].clone())).collect();
        let only = value
            .or(columns.first().filter(|(_, name)| columns.len() == 1 && is_value_column(name)).map(|only| only.0));
        if let Some(at) = only {
            columns = vec![(at, String::new())];
        }
        Self { columns, is_long: only.is_some() }
    }

    pub fn cell<'a>(&self, record: &'a Record, index: usize) -> &'a [u8] {
        let cell = record.get(self.columns[index].0);
        if self.is_long { switch_as_digit(cell) } else { cell }
    }

    /// Whether a cell would start a channel.
    pub fn has_reading(&self, record: &Record, index: usize) -> bool {
        let cell = self.cell(record, index);
        (self.is_long || !cell.is_empty()) && is_reading(cell)
    }
}

/// Adds a part to a channel's name.
pub(crate) fn extend_name(name: &mut String, part: &[u8]) {
    if !part.is_empty() {
        name.extend((!name.is_empty()).then_some('/'));
        name.push_str(&decode(part));
    }
}

pub(crate) struct KeyedTable {
    records: Records,
    record: Record,
    series: Vec<usize>,
    values: ValueColumns,
    /// The value column of the last reading, and the length of the part of its name that the row gives.
    index: usize,
    prefix: usize,
    parser: ValueParser,
    times: TimeReader,
    label: Option<usize>,
    by: Option<usize>,
    layout: Layout,
    texts: TextColumns,
}

impl KeyedTable {
    pub fn new(
        mut records: Records,
        layout: Layout,
        series: Vec<usize>,
        values: ValueColumns,
        options: &Options,
    ) -> Result<Self> {
        let times = TimeReader::new(&layout, &mut records, options)?;
        let samples = values.columns.iter().map(|(at, _)| records.first().get(*at));
        let numbers = NumberParser::new(options.decimal, records.prefers_decimal_comma, samples);
        let label = layout.positions(Role::Label).next();
        let by = layout.positions(Role::Asset).next();
        Ok(Self {
            record: Record::default(),
            texts: TextColumns::new(&layout, records.first()),
            series,
            index: values.columns.len(),
            prefix: 0,
            parser: ValueParser::new(numbers, &options.missing),
            label,
            by,
            records,
            values,
            times,
            layout,
        })
    }

    fn start_row(&mut self, reading: &mut Reading) -> Result<()> {
        let record = &mut self.record;
        for (at, name) in record.new_columns.drain(..) {
            if !self.values.is_long && !self.layout.ignore.matches(&name) {
                self.values.columns.push((at, name));
            }
        }
        (reading.line, reading.time) = (Some(record.line), self.times.read(record)?);
        if self.times.text.is_empty() && self.times.has_column() && record.get(0).eq_ignore_ascii_case(b"total") {
            return Err(Error::at(record.line, TOTALS));
        } else if !self.values.is_long {
            self.texts.check(record, &self.layout.names)?;
        }
        reading.stamp.clone_from(&self.times.text);
        if let Some(column) = self.label {
            record.label(column).as_ref().clone_into(&mut reading.label);
        }
        if let Some(column) = self.by {
            record.asset(column)?.as_ref().clone_into(&mut reading.asset);
        }
        reading.channel.clear();
        self.series.iter().for_each(|&column| extend_name(&mut reading.channel, record.get(column)));
        if reading.channel.is_empty() && self.values.is_long {
            return Err(Error::at(record.line, "the reading names no channel"));
        }
        (self.index, self.prefix) = (0, reading.channel.len());
        Ok(())
    }
}

impl Readings for KeyedTable {
    fn next(&mut self, reading: &mut Reading, wait: bool) -> Result<bool> {
        loop {
            self.index += 1;
            if self.index >= self.values.columns.len() {
                if !self.records.next(&mut self.record, wait)? {
                    return Ok(false);
                }
                self.start_row(reading)?;
            }
            if self.values.is_long {
                return Ok(true);
            } else if !self.values.cell(&self.record, self.index).is_empty() {
                reading.channel.truncate(self.prefix);
                extend_name(&mut reading.channel, self.values.columns[self.index].1.as_bytes());
                return Ok(true);
            }
        }
    }

    fn has_stamps(&self) -> bool {
        self.times.has_column()
    }

    fn is_remark(&self) -> bool {
        !self.values.has_reading(&self.record, self.index)
    }

    fn value(&mut self, reading: &Reading, contents: &mut Contents) -> Result<f64> {
        let cell = self.values.cell(&self.record, self.index);
        let place = || format!("{} for channel {}", quoted(cell), quoted(&reading.channel));
        let value = match self.parser.parse(cell, contents) {
            // The series is a sensor, so this is more likely a mistyped number than a remark.
            Ok(_) if *contents == Contents::Remarks && decode(cell).contains(char::is_numeric) => {
                Err(NumberError::Text)
            }
            value => value,
        };
        value.map_err(|why| unreadable_value(self.record.line, &place(), why))
    }
}
