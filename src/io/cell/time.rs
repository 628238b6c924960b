//! Cells into times, in nanoseconds. A time without an offset is taken as UTC, so no time zone changes a result.

use jiff::SignedDuration;
use jiff::civil::{Date, Time, date};
use jiff::fmt::strtime::BrokenDownTime;
use jiff::fmt::temporal::Pieces;

use super::names::words;

const SECOND: i64 = 1_000_000_000;
const DAY: i64 = 86_400 * SECOND;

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
];
const TIMES: &[&str] = &["%H:%M:%S%.f", "%H:%M", "%I:%M:%S%.f %p", "%I:%M %p", "%H:%M:%S,%f", "%H.%M.%S"];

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
}

/// What kind of date or time a cell is written as. A plain number is none.
pub(crate) fn shape(cell: &[u8]) -> Option<Shape> {
    let separators = cell.iter().skip(1).filter(|byte| b"-/:. ,T".contains(byte)).count();
    let has_time = cell.contains(&b':');
    if !(4..=64).contains(&cell.len()) || (separators < 2 && !has_time && !cell.contains(&b'T')) {
        None
    } else if TimeFormats::default().date_and_time(cell).is_some() {
        Some(if has_time { Shape::DateAndTime } else { Shape::Date })
    } else {
        TimeFormats::default().time_of_day(cell).filter(|_| has_time).map(|_| Shape::TimeOfDay)
    }
}

/// Whether a number could count seconds, or thousandths of them, from 1970 to between 2004 and 2039.
pub(crate) fn is_epoch(cell: &[u8]) -> bool {
    number(cell).is_some_and(|value| [1.0, 1e3, 1e6, 1e9].iter().any(|unit| (1.1e9..2.2e9).contains(&(value / unit))))
}

/// The seconds in a number of days, if they are whole as far as the cell's digits can show, and the chance of that for
/// arbitrary digits.
fn whole_seconds(cell: &[u8]) -> Option<(f64, f64)> {
    let decimals = cell.iter().rev().position(|byte| b".,".contains(byte)).unwrap_or(0);
    let (seconds, precision) = (number(cell)? * 86_400.0, 43_200.0 / libm::exp10(decimals as f64) + 1e-4);
    ((seconds.round() - seconds).abs() <= precision).then_some((seconds.round(), 2.0 * precision))
}

/// A spreadsheet's dates end in the odd fractions that whole seconds make of a day. This is the chance that a count of
/// seconds would look as much like them as `cells` do. Round fractions tell nothing.
fn chance_of_seconds<'a>(cells: impl Iterator<Item = &'a [u8]>) -> f64 {
    let is_odd = |cell: &&[u8]| number(cell).is_some_and(|value| (value * 1e4 - (value * 1e4).round()).abs() > 1e-3);
    let chances = cells.filter(is_odd).map(|cell| whole_seconds(cell).map(|(_, chance)| chance.min(1.0)));
    chances.product::<Option<f64>>().unwrap_or(1.0)
}

/// A date, with or without a time of day, in digits alone: `202401310800`.
fn compact(cell: &[u8]) -> Option<i64> {
    let format = match cell.len() {
        8 => "%Y%m%d",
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
struct TimeFormats {
    date: Option<usize>,
    time: usize,
    /// The offset of the last time that was read.
    offset: i32,
}

impl TimeFormats {
    /// The time with the day first and with the month first; the same twice where that makes no difference.
    fn date_and_time(&mut self, cell: &[u8]) -> Option<[Option<i64>; 2]> {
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

    fn time_of_day(&mut self, cell: &[u8]) -> Option<i64> {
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

fn midnight(day: Date) -> Option<i64> {
    day.duration_since(date(1970, 1, 1)).as_secs().checked_mul(SECOND)
}

fn since_midnight(time: Time, offset_seconds: i32) -> i64 {
    (time.duration_since(Time::midnight()) - SignedDuration::from_secs(offset_seconds.into())).as_nanos() as i64
}

enum Scale {
    Calendar,
    Compact,
    TimeOfDay,
    /// A number of units of this many nanoseconds.
    Count(i64),
    /// A spreadsheet's days since the end of 1899.
    Serial,
}

const DAY_OR_MONTH: &str = "may have the day or the month first; for a period, write 2024-01-31";
const SECONDS_OR_DAYS: &str = "may be seconds or a spreadsheet's date; for a period, call the column time_s or date";

/// Reads the times of one column.
pub(crate) struct TimeParser {
    scale: Scale,
    spelling: TimeFormats,
    last: [Option<i64>; 2],
    /// The last time that was read.
    pub now: i64,
    /// What else the first cell could mean, and how to make it clear.
    pub doubt: Option<&'static str>,
}

impl TimeParser {
    /// `None` if `first` is in no known spelling. `cells` are all that are known of the column.
    pub fn new<'a>(name: &str, first: &[u8], cells: impl Iterator<Item = &'a [u8]>) -> Option<Self> {
        let words = words(name);
        let says = |options: &[&str]| words.iter().any(|word| options.contains(&word.as_str()));
        let dates = TimeFormats::default().date_and_time(first);
        let mut doubt = matches!(dates, Some([Some(one), Some(other)]) if one != other).then_some(DAY_OR_MONTH);
        let scale = match (shape(first), number(first).map(f64::abs)) {
            (Some(Shape::TimeOfDay), _) => Scale::TimeOfDay,
            (Some(_), _) => Scale::Calendar,
            (None, None) => return None,
            (None, Some(_)) if compact(first).is_some() && !says(&["ms", "us", "µs", "ns"]) => Scale::Compact,
            (None, Some(2e4..8e4)) if says(&["date", "datetime", "datum", "fecha"]) => Scale::Serial,
            (None, Some(size)) if size >= 1e17 || says(&["ns", "nanos", "nanoseconds"]) => Scale::Count(1),
            (None, Some(size)) if size >= 1e14 || says(&["us", "µs", "micros", "microseconds"]) => Scale::Count(1_000),
            (None, Some(size)) if size >= 5e9 || says(&["ms", "millis", "milliseconds"]) => Scale::Count(1_000_000),
            (None, Some(_)) if says(&["min", "mins", "minutes"]) => Scale::Count(60 * SECOND),
            (None, Some(_)) if says(&["h", "hr", "hrs", "hours"]) => Scale::Count(3600 * SECOND),
            (None, Some(_)) if says(&["days"]) => Scale::Count(DAY),
            (None, Some(_)) if says(&["s", "sec", "secs", "seconds", "elapsed"]) => Scale::Count(SECOND),
            (None, Some(2e4..8e4)) => match chance_of_seconds(cells) {
                ..0.001 => Scale::Serial,
                chance => {
                    doubt = (chance < 1.0 || says(&["timestamp", "stamp", "zeitstempel"])).then_some(SECONDS_OR_DAYS);
                    Scale::Count(SECOND)
                }
            },
            (None, Some(_)) => Scale::Count(SECOND),
        };
        Some(Self { scale, spelling: TimeFormats::default(), last: [None; 2], now: 0, doubt })
    }

    pub fn moment(&self) -> Moment {
        Moment { offset: self.spelling.offset, ..Moment::utc(self.now) }
    }

    pub fn read(&mut self, cell: &[u8]) -> Option<i64> {
        self.now = match self.scale {
            Scale::Calendar => {
                // 01/02 may be January or February, but only the steps between rows matter, and the true order of day
                // and month makes the shorter step.
                let readings = self.spelling.date_and_time(cell)?;
                let steps = readings.iter().zip(self.last).filter_map(|(now, last)| (*now)?.checked_sub(last?));
                let stepped = steps.min_by_key(|step| step.unsigned_abs()).and_then(|step| self.now.checked_add(step));
                self.last = readings;
                stepped.or(readings[0]).or(readings[1])?
            }
            Scale::TimeOfDay => {
                let time = self.now - self.now.rem_euclid(DAY) + self.spelling.time_of_day(cell)?;
                if time < self.now - DAY / 2 {
                    time.checked_add(DAY).filter(|&time| time < i64::MAX / 2)?
                } else {
                    time
                }
            }
            Scale::Compact => compact(cell)?,
            Scale::Serial => {
                let seconds = whole_seconds(cell).map_or(number(cell)? * 86_400.0, |(whole, _)| whole);
                (((seconds - 25_569.0 * 86_400.0) * 1e3).round() as i64).checked_mul(1_000_000)?
            }
            Scale::Count(unit) => match str::from_utf8(cell).ok()?.parse::<i64>() {
                Ok(whole) => whole.checked_mul(unit)?,
                Err(_) => {
                    let value = number(cell).filter(|value| (value * unit as f64).abs() < 9e18)?;
                    // Seconds since 1970 leave a float no digits for less than a microsecond.
                    let grain = if value > 1e6 { unit.min(1_000) } else { 1 };
                    value as i64 * unit + (value.fract() * (unit / grain) as f64).round() as i64 * grain
                }
            },
        };
        Some(self.now)
    }
}
