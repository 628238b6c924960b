//! Cells into times, in nanoseconds. A time without an offset is taken as UTC, so no time zone changes a result.

use jiff::SignedDuration;
use jiff::civil::{Date, Time, date};
use jiff::fmt::strtime::BrokenDownTime;
use jiff::fmt::temporal::Pieces;

pub(crate) const SECOND: i64 = 1_000_000_000;
pub(crate) const DAY: i64 = 86_400 * SECOND;

/// TimeFormatss of a date besides ISO 8601. Where day and month can be mistaken for each other, both readings.
const DATES: &[&[&str]] = &[
    &["%Y-%m-%d"],
    &["%Y/%m/%d"],
    &["%Y.%m.%d"],
    &["%d.%m.%Y"],
    &["%d/%m/%Y", "%m/%d/%Y"],
    &["%d-%m-%Y", "%m-%d-%Y"],
    &["%d.%m.%y"],
    &["%d/%m/%y", "%m/%d/%y"],
    &["%d %b %Y"],
    &["%d %B %Y"],
    &["%d-%b-%Y"],
    &["%d-%b-%y"],
    &["%d/%b/%Y"],
    &["%b %d, %Y"],
    &["%B %d, %Y"],
    &["%b %d %Y"],
    &["%a, %d %b %Y"],
    &["%Y%m%d"],
];
const TIMES: &[&str] =
    &["%H:%M:%S%.f", "%H:%M", "%I:%M:%S%.f %p", "%I:%M %p", "%H:%M:%S,%f", "%H.%M.%S%.f", "%H:%M:%S:%f"];

/// A time in nanoseconds, with the offset from UTC that it was written with, in seconds east.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Moment {
    pub nanos: i64,
    pub offset: i32,
}

impl Moment {
    pub fn utc(nanos: i64) -> Self {
        Self { nanos, offset: 0 }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Shape {
    Date,
    TimeOfDay,
    DateAndTime,
    Duration,
}

/// What kind of date or time a cell is written as. A plain number is none.
pub(crate) fn shape(cell: &[u8]) -> Option<Shape> {
    let separators = cell.iter().skip(1).filter(|byte| b"-/:. ,T".contains(byte)).count();
    let has_time = cell.contains(&b':');
    if duration(cell).is_some() {
        Some(Shape::Duration)
    } else if !(4..=64).contains(&cell.len()) || (separators < 2 && !has_time && !cell.contains(&b'T')) {
        None
    } else if TimeFormats::default().date_and_time(cell).is_some() {
        Some(if has_time { Shape::DateAndTime } else { Shape::Date })
    } else {
        TimeFormats::default().time_of_day(cell).map(|_| Shape::TimeOfDay)
    }
}

/// Elapsed time as data frames write it: `0 days 00:00:01.5`, `1 day, 0:00:01` or `P0DT0H0M1S`.
pub(super) fn duration(cell: &[u8]) -> Option<i64> {
    let text = str::from_utf8(cell).ok()?;
    if text.starts_with('P') && text.contains('T') {
        let days_of_24_hours = jiff::SpanRelativeTo::days_are_24_hours();
        return text.parse::<jiff::Span>().ok()?.to_duration(days_of_24_hours).ok()?.as_nanos().try_into().ok();
    }
    let (days, rest) = text.split_once(" day")?;
    let time = TimeFormats::default().time_of_day(rest.trim_start_matches(['s', ',', ' ', '+']).as_bytes())?;
    days.parse::<i64>().ok()?.checked_mul(DAY)?.checked_add(time)
}

/// Whether a cell is a date without a time of day, be it in digits alone.
pub(crate) fn is_date(cell: &[u8]) -> bool {
    shape(cell) == Some(Shape::Date) || cell.len() == 8 && compact(cell).is_some()
}

/// Whether a cell could be a time of day. `08.10.15` could also be a date.
pub(crate) fn is_time_of_day(cell: &[u8]) -> bool {
    TimeFormats::default().time_of_day(cell).is_some()
}

/// Whether a number could count seconds, or thousandths of them, from 1970 to between 2004 and 2039.
pub(crate) fn is_epoch(cell: &[u8]) -> bool {
    number(cell).is_some_and(|value| [1.0, 1e3, 1e6, 1e9].iter().any(|unit| (1.1e9..2.2e9).contains(&(value / unit))))
}

/// A date, with or without a time of day, in digits alone: `202401310800`.
pub(crate) fn compact(cell: &[u8]) -> Option<i64> {
    let format = match cell.len() {
        8 => "%Y%m%d",
        10 => "%Y%m%d%H",
        12 => "%Y%m%d%H%M",
        14 => "%Y%m%d%H%M%S",
        _ => return None,
    };
    let parsed = BrokenDownTime::parse(format, cell).ok()?;
    let day = parsed.to_date().ok().filter(|day| (1970..2100).contains(&day.year()))?;
    Some(midnight(day)? + since_midnight(parsed.to_time().unwrap_or_default(), 0))
}

/// A number with either decimal mark.
pub(crate) fn number(cell: &[u8]) -> Option<f64> {
    let (value, length) = fast_float2::parse_partial::<f64, _>(cell).ok()?;
    match &cell[length..] {
        [] => Some(value).filter(|value| value.is_finite()),
        [b',', ..] => String::from_utf8_lossy(cell).replace(',', ".").parse().ok(),
        _ => None,
    }
}

/// The spellings that worked last, which are tried first.
#[derive(Default)]
pub(super) struct TimeFormats {
    date: Option<usize>,
    time: usize,
    /// The offset of the last time that was read.
    pub offset: i32,
}

impl TimeFormats {
    /// The time with the day first and with the month first; the same twice where that makes no difference.
    pub fn date_and_time(&mut self, cell: &[u8]) -> Option<[Option<i64>; 2]> {
        if self.date.is_none()
            && let Ok(pieces) = Pieces::parse(cell)
        {
            self.offset = pieces.to_numeric_offset().map_or(0, |offset| offset.seconds());
            let time = since_midnight(pieces.time().unwrap_or_default(), self.offset);
            return Some([midnight(pieces.date())?.checked_add(time); 2]);
        }
        for index in (0..DATES.len()).cycle().skip(self.date.unwrap_or(0)).take(DATES.len()) {
            let mut readings = DATES[index].iter().map(|format| {
                let (parsed, length) = BrokenDownTime::parse_prefix(format, cell).ok()?;
                let time = match &cell[length..] {
                    [] => 0,
                    [b' ' | b'T' | b',' | b':' | b'_', rest @ ..] => self.time_of_day(rest.trim_ascii_start())?,
                    _ => return None,
                };
                midnight(parsed.to_date().ok()?)?.checked_add(time)
            });
            let first = readings.next().flatten();
            let both = [first, readings.next().unwrap_or(first)];
            if both != [None; 2] {
                self.date = Some(index);
                return Some(both);
            }
        }
        self.date.take().and_then(|_| self.date_and_time(cell))
    }

    pub fn time_of_day(&mut self, cell: &[u8]) -> Option<i64> {
        // Meters end their day at hour 24, and a stopwatch goes on from there.
        if let [tens @ b'2'..=b'9', ones @ b'0'..=b'9', rest @ ..] = cell
            && let hours @ 24.. = i64::from(10 * (tens - b'0') + (ones - b'0'))
            && rest.starts_with(b":")
        {
            return Some(hours * 3600 * SECOND + self.time_of_day(&[b"00", rest].concat())?);
        }
        (0..TIMES.len()).cycle().skip(self.time).take(TIMES.len()).find_map(|index| {
            let (parsed, length) = BrokenDownTime::parse_prefix(TIMES[index], cell).ok()?;
            let offset = match cell[length..].trim_ascii() {
                b"" | b"Z" | b"UTC" | b"GMT" => 0,
                zone => ["%:z", "%z"]
                    .iter()
                    .find_map(|format| BrokenDownTime::parse(format, zone).ok()?.offset())?
                    .seconds(),
            };
            (self.time, self.offset) = (index, offset);
            Some(since_midnight(parsed.to_time().ok()?, offset))
        })
    }
}

pub(super) fn midnight(day: Date) -> Option<i64> {
    day.duration_since(date(1970, 1, 1)).as_secs().checked_mul(SECOND)
}

fn since_midnight(time: Time, offset_seconds: i32) -> i64 {
    (time.duration_since(Time::midnight()) - SignedDuration::from_secs(offset_seconds.into())).as_nanos() as i64
}
