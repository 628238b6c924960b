use super::layout::{Layout, Role, TimeColumns};
use super::record::{Record, Records};
use crate::io::cell::missing::is_missing;
use crate::io::cell::text::decode;
use crate::io::cell::time::Moment;
use crate::io::cell::time_parser::TimeParser;
use crate::io::error::quoted;
use crate::io::{Error, Options, Result};

/// The time of each record, from one column or several.
pub(crate) struct TimeReader {
    columns: TimeColumns,
    /// `None` without a time column, or with one in no known spelling.
    parser: Option<TimeParser>,
    name: String,
    /// The column, if the time has only one.
    single: Option<usize>,
    /// The last record's time as it was written, and whether the parser has read that.
    pub text: String,
    is_read: bool,
}

impl TimeReader {
    /// A reader that starts at the first of `records`.
    pub fn new(layout: &Layout, records: &mut Records, options: &Options) -> Result<Self> {
        let used: Vec<_> = layout.positions(Role::Time).collect();
        let name = used.first().map(|&at| layout.names[at].clone()).unwrap_or_default();
        let (columns, single) = (layout.time.clone(), <[usize; 1]>::try_from(&used[..]).ok().map(|[at]| at));
        let mut reader = Self { columns, parser: None, name, single, text: String::new(), is_read: false };
        let line = records.first().line;
        reader.join(records.first());
        let cells = (0..).map_while(|row| Some(records.peek(row)?.get(single?).to_vec()));
        // With a period the first time was clear, so nothing was shifted.
        let earlier = options.known_times.map(|[first, last]| [if options.by_period { 0 } else { first.0 }, last.0]);
        reader.parser = TimeParser::new(&reader.name, reader.text.as_bytes(), cells, earlier);
        if let Some(parser) = &mut reader.parser {
            reader.is_read = parser.read(reader.text.as_bytes()).is_some();
            if !reader.is_read {
                return Err(Error::at(line, format!("{} is a time out of range", quoted(&reader.text))));
            }
            // Without a period only the steps between times matter, and those are clear either way.
            if let Some(doubt) = parser.doubt.filter(|_| options.by_period) {
                return Err(Error::at(line, format!("{} {doubt}", quoted(&reader.text))));
            }
        }
        Ok(reader)
    }

    pub fn has_column(&self) -> bool {
        !self.name.is_empty()
    }

    pub fn has_times(&self) -> bool {
        self.parser.is_some()
    }

    fn join(&mut self, record: &Record) {
        let (TimeColumns { main, time_of_day, parts, .. }, text) = (&self.columns, &mut self.text);
        text.clear();
        match main {
            Some(at) => text.push_str(&decode(record.get(*at))),
            None if parts.has_date() => parts.write_date(record, text),
            None => {}
        }
        if !text.is_empty() && (time_of_day.is_some() || parts.has_hour()) {
            text.push(' ');
        }
        match time_of_day {
            Some(at) => text.push_str(&decode(record.get(*at))),
            None if parts.has_hour() => parts.write_time_of_day(record, text),
            None => {}
        }
    }

    /// A row with no time of its own has that of the row before.
    pub fn read(&mut self, record: &Record) -> Result<Option<Moment>> {
        // Single readings often share their time.
        if !self.has_column() || self.is_read && self.single.is_some_and(|at| record.get(at) == self.text.as_bytes()) {
            return Ok(self.parser.as_ref().map(TimeParser::moment));
        }
        self.join(record);
        self.is_read = true;
        let Some(parser) = &mut self.parser else { return Ok(None) };
        let before = parser.now;
        let problem = match parser.read(self.text.as_bytes()) {
            Some(now) if now < before && self.columns.must_rise => {
                "goes down, though the column was taken for the time; say which it is with --time or --channels"
            }
            None if !is_missing(self.text.as_bytes()) => "is not a time like the ones above it",
            _ => return Ok(Some(parser.moment())),
        };
        Err(Error::at(record.line, format!("{} in column {} {problem}", quoted(&self.text), quoted(&self.name))))
    }

    /// The time in nanoseconds, or 0 without one.
    pub fn nanos(&mut self, record: &Record) -> Result<i64> {
        Ok(self.read(record)?.map_or(0, |time| time.nanos))
    }
}
