//! A time that is spread over columns for the year, the month, the day, the hour and so on.

use std::fmt::Write;

use jiff::civil::Date;

use super::record::Record;
use crate::io::cell::names::{is_in, words};
use crate::io::cell::time::number;

#[derive(Clone, Copy, PartialEq)]
enum Part {
    Year,
    Month,
    Day,
    DayOfYear,
    Hour,
    Minute,
    Second,
    Weekday,
}

/// Each part's full names, and the short ones that count only beside another part: `mm` is also a depth of rain.
const NAMES: [(Part, &str, &str); 8] = [
    (Part::Year, "year jahr yyyy", "yy yr y"),
    (Part::Month, "month monat", "mm mo mn mon m"),
    (Part::Day, "day", "dd dy d tag"),
    (Part::DayOfYear, "doy dayofyear yday jday julianday", ""),
    (Part::Hour, "hour stunde", "hh hr h"),
    (Part::Minute, "minute", "mm mn mi min m"),
    (Part::Second, "second sekunde", "ss sec s"),
    (Part::Weekday, "weekday dayofweek", ""),
];

/// The column of each part.
#[derive(Clone, Default)]
pub(crate) struct DateParts([Option<usize>; NAMES.len()]);

impl DateParts {
    /// `date` is the column of a whole date, if there is one.
    pub fn find(names: &[String], date: Option<usize>, is_free: impl Fn(usize) -> bool) -> Self {
        let names: Vec<_> = names.iter().map(|name| words(name).concat()).collect();
        let is_named = |at: usize| {
            !names[at].is_empty()
                && NAMES.iter().any(|(_, full, short)| is_in(full, &names[at]) || is_in(short, &names[at]))
        };
        let mut parts = Self::default();
        for at in (0..names.len()).filter(|&at| is_free(at) && is_named(at)) {
            let follows = |column: Option<usize>| column.is_some_and(|column| column + 1 == at);
            let in_place = |part| match part {
                Part::Hour => [parts.get(Part::Day), parts.get(Part::DayOfYear), parts.get(Part::Year), date]
                    .into_iter()
                    .any(follows),
                Part::Minute => follows(parts.get(Part::Hour)),
                Part::Second => follows(parts.get(Part::Minute)),
                _ => {
                    parts.get(Part::Hour).is_none()
                        && (at > 0 && is_named(at - 1) || at + 1 < names.len() && is_named(at + 1))
                }
            };
            let fits = |&&(part, full, short): &&(Part, &str, &str)| {
                parts.get(part).is_none() && (is_in(full, &names[at]) || is_in(short, &names[at]) && in_place(part))
            };
            if let Some(&(part, ..)) = NAMES.iter().find(fits) {
                parts.0[part as usize] = Some(at);
            }
        }
        // Short names must add up to a date, or `y,d` would be one.
        let is_spelled_out = |at: usize| NAMES.iter().any(|(_, full, _)| is_in(full, &names[at]));
        if !parts.has_date() && date.is_none() && parts.columns().filter(|&at| is_spelled_out(at)).count() < 2 {
            return Self::default();
        }
        parts
    }

    fn get(&self, part: Part) -> Option<usize> {
        self.0[part as usize]
    }

    fn has(&self, parts: &[Part]) -> bool {
        parts.iter().all(|&part| self.get(part).is_some())
    }

    pub fn columns(&self) -> impl Iterator<Item = usize> {
        self.0.into_iter().flatten()
    }

    pub fn has_date(&self) -> bool {
        self.has(&[Part::Month, Part::Day]) && (self.has(&[Part::Year]) || self.has_hour())
            || self.has(&[Part::Year, Part::DayOfYear])
    }

    pub fn has_hour(&self) -> bool {
        self.has(&[Part::Hour])
    }

    /// The parts that go into the date, or into the time of day.
    pub fn used(&self, date: bool, time_of_day: bool) -> Self {
        let is_used =
            |at: usize| if at < Part::Hour as usize { date } else { time_of_day && at != Part::Weekday as usize };
        Self(std::array::from_fn(|at| self.0[at].filter(|_| is_used(at))))
    }

    /// Writes the date as ISO 8601. Cells that make none are written as they are, for the error to show.
    pub fn write_date(&self, record: &Record, text: &mut String) {
        let cell = |part| self.get(part).map(|at| record.get(at));
        let date = || {
            // A typical year of weather has no number, and may have a leap day.
            let year = match cell(Part::Year).map_or(Some(2000.0), number)? as i16 {
                year @ 0..69 => year + 2000,
                year @ 69..100 => year + 1900,
                year => year,
            };
            let Some((month, day)) = cell(Part::Month).zip(cell(Part::Day)) else {
                return Date::new(year, 1, 1)
                    .ok()?
                    .with()
                    .day_of_year(number(cell(Part::DayOfYear)?)? as i16)
                    .build()
                    .ok();
            };
            let by_name = || jiff::fmt::strtime::parse("%b", month.get(..3)?).ok()?.month();
            Date::new(year, number(month).map(|month| month as i8).or_else(by_name)?, number(day)? as i8).ok()
        };
        match date() {
            Some(date) => _ = write!(text, "{date}"),
            None => {
                self.used(true, false).columns().for_each(|at| _ = write!(text, "{} ", record.get(at).escape_ascii()))
            }
        }
    }

    pub fn write_time_of_day(&self, record: &Record, text: &mut String) {
        let [hour, minute, second] = [Part::Hour, Part::Minute, Part::Second]
            .map(|part| self.get(part).map_or(Some(0.0), |at| number(record.get(at))).unwrap_or(f64::NAN));
        _ = write!(text, "{hour:02}:{minute:02}:{}{second}", if second < 10.0 { "0" } else { "" });
    }
}
