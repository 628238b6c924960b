//! One column of times: which scale it is on, and what each cell means given those before it.

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::Offset;

use super::names::words;
use super::time::{DAY, Moment, SECOND, Shape, TimeFormats, compact, duration, midnight, number, shape};

/// The most cells that are looked at to tell a spreadsheet's dates from seconds.
const MAX_SAMPLES: usize = 100;

/// The seconds in a number of days, if they are whole as far as the cell's digits can show, and the chance of that for
/// arbitrary digits.
fn whole_seconds(cell: &[u8]) -> Option<(f64, f64)> {
    let decimals = cell.iter().rev().position(|byte| b".,".contains(byte)).unwrap_or(0);
    let (seconds, precision) = (number(cell)? * 86_400.0, 43_200.0 / libm::exp10(decimals as f64) + 1e-4);
    ((seconds.round() - seconds).abs() <= precision).then_some((seconds.round(), 2.0 * precision))
}

enum Scale {
    Calendar,
    Compact,
    TimeOfDay,
    Duration,
    /// A number of units of this many nanoseconds.
    Count(i64),
    /// A spreadsheet's days since the end of 1899.
    Serial,
}

const DAY_OR_MONTH: &str = "may have the day or the month first; for a period, write 2024-01-31";
const SECONDS_OR_DAYS: &str = "may be seconds or a spreadsheet's date; for a period, call the column time_s or date";

/// The two ways to read dates such as `01/02/2024`: with the day first, and with the month first.
///
/// Only the steps between rows matter, so both start from the same time, and the true order is the one that has made the
/// shorter way since.
#[derive(Default)]
struct DateOrders {
    last: [Option<i64>; 2],
    distance: [u64; 2],
    /// What is added to a time that is read with the month first.
    shift: Option<i64>,
}

impl DateOrders {
    fn choose(&mut self, readings: [Option<i64>; 2]) -> Option<i64> {
        let shift = *self
            .shift
            .get_or_insert_with(|| readings[0].zip(readings[1]).map_or(0, |(day, month)| day.saturating_sub(month)));
        let times = [readings[0], readings[1].and_then(|time| time.checked_add(shift))];
        for ((distance, time), last) in self.distance.iter_mut().zip(times).zip(self.last) {
            *distance = distance.saturating_add(time.map_or(u64::MAX, |time| time.abs_diff(last.unwrap_or(time))));
        }
        self.last = times;
        if self.distance[1] < self.distance[0] { times[1].or(times[0]) } else { times[0].or(times[1]) }
    }

    /// Goes on from an earlier run, whose first time says how it shifted the month-first reading, if it had to.
    fn resume([first, last]: [i64; 2], month_first: Option<i64>, offset: i32) -> Self {
        let swapped = || {
            let date =
                Offset::from_seconds(offset).ok()?.to_datetime(Timestamp::from_nanosecond(first.into()).ok()?).date();
            Some(midnight(date)? - midnight(Date::new(date.year(), date.day(), date.month()).ok()?)?)
        };
        let step = |shift: &i64| month_first.map(|time| time.saturating_add(*shift).abs_diff(last));
        Self { last: [Some(last); 2], distance: [0; 2], shift: swapped().into_iter().chain([0]).min_by_key(step) }
    }
}

/// A spreadsheet's dates end in the odd fractions that whole seconds make of a day. This is the chance that a count of
/// seconds would look as much like them as `cells` do. It asks for no more cells than it takes to tell.
fn chance_of_seconds(cells: impl Iterator<Item = Vec<u8>>) -> f64 {
    let (mut chance, mut before) = (1.0, None);
    for cell in cells.take(MAX_SAMPLES) {
        let Some(value) = number(&cell) else { break };
        // Round fractions tell nothing.
        if (value * 1e4 - (value * 1e4).round()).abs() > 1e-3 {
            let Some((_, by_chance)) = whole_seconds(&cell) else { return 1.0 };
            chance *= by_chance.min(1.0);
        }
        if chance < 0.001 || before.replace(value).is_some_and(|before| (value - before).abs() >= 1.0) {
            break;
        }
    }
    chance
}

/// Reads the times of one column.
pub(crate) struct TimeParser {
    scale: Scale,
    formats: TimeFormats,
    orders: DateOrders,
    /// The last time that was read.
    pub now: i64,
    has_read: bool,
    /// What else the first cell could mean, and how to make it clear.
    pub doubt: Option<&'static str>,
}

impl TimeParser {
    /// `None` if `first` is in no known spelling. `cells` looks ahead in the column. `earlier` are the first and the last
    /// time of the run that this one resumes.
    pub fn new(
        name: &str,
        first: &[u8],
        cells: impl Iterator<Item = Vec<u8>>,
        earlier: Option<[i64; 2]>,
    ) -> Option<Self> {
        let words = words(name);
        let says = |options: &[&str]| words.iter().any(|word| options.contains(&word.as_str()));
        let mut formats = TimeFormats::default();
        let dates = formats.date_and_time(first).unwrap_or_default();
        let mut doubt = matches!(dates, [Some(one), Some(other)] if one != other).then_some(DAY_OR_MONTH);
        let scale = match (shape(first), number(first).map(f64::abs)) {
            (Some(Shape::Duration), _) => Scale::Duration,
            (Some(Shape::TimeOfDay), _) => Scale::TimeOfDay,
            (Some(_), _) => Scale::Calendar,
            (None, None) => return None,
            // Ten digits are also the seconds since 1970.
            (None, Some(_))
                if compact(first).is_some()
                    && (first.len() != 10 || says(&["date", "datum", "fecha"]))
                    && !says(&["ms", "us", "µs", "ns"]) =>
            {
                Scale::Compact
            }
            (None, Some(2e4..8e4)) if says(&["date", "datetime", "datum", "fecha"]) => Scale::Serial,
            (None, Some(size)) if size >= 1e17 || says(&["ns", "nanos", "nanoseconds"]) => Scale::Count(1),
            (None, Some(size)) if size >= 1e14 || says(&["us", "µs", "micros", "microseconds"]) => Scale::Count(1_000),
            (None, Some(size)) if size >= 5e9 || says(&["ms", "millis", "milliseconds"]) => Scale::Count(1_000_000),
            (None, Some(_)) if says(&["min", "mins", "minutes"]) => Scale::Count(60 * SECOND),
            (None, Some(_)) if says(&["h", "hr", "hrs", "hours"]) => Scale::Count(3600 * SECOND),
            (None, Some(_)) if says(&["days"]) => Scale::Count(DAY),
            (None, Some(_)) if says(&["s", "sec", "secs", "seconds", "elapsed"]) => Scale::Count(SECOND),
            // A run that has dates behind it goes on with dates.
            (None, Some(2e4..8e4)) if earlier.is_some() => match earlier {
                Some([_, last]) if last > 100_000 * SECOND => Scale::Serial,
                _ => Scale::Count(SECOND),
            },
            (None, Some(2e4..8e4)) => match chance_of_seconds(cells) {
                ..0.001 => Scale::Serial,
                chance => {
                    doubt = (chance < 1.0 || says(&["timestamp", "stamp", "zeitstempel"])).then_some(SECONDS_OR_DAYS);
                    Scale::Count(SECOND)
                }
            },
            (None, Some(_)) => Scale::Count(SECOND),
        };
        let orders = earlier.map(|earlier| DateOrders::resume(earlier, dates[1], formats.offset)).unwrap_or_default();
        let now = earlier.map(|[_, last]| last).filter(|last| (0..i64::MAX / 2).contains(last)).unwrap_or(0);
        Some(Self { scale, formats, orders, now, has_read: false, doubt: doubt.filter(|_| earlier.is_none()) })
    }

    pub fn moment(&self) -> Moment {
        Moment { offset: self.formats.offset, ..Moment::utc(self.now) }
    }

    pub fn read(&mut self, cell: &[u8]) -> Option<i64> {
        self.now = match self.scale {
            Scale::Calendar => self.orders.choose(self.formats.date_and_time(cell)?)?,
            // Python leaves out the days while there are none.
            Scale::Duration => duration(cell).or_else(|| self.formats.time_of_day(cell))?,
            Scale::TimeOfDay => {
                let time = match self.formats.time_of_day(cell) {
                    Some(time) if time < DAY => self.now - self.now.rem_euclid(DAY) + time,
                    time => time.or_else(|| duration(cell))?,
                };
                if time - self.now > DAY - DAY / 24 && self.has_read {
                    // Back across midnight.
                    time.checked_sub(DAY).filter(|&time| time > i64::MIN / 2)?
                } else if time < self.now - DAY / 2 {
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
        self.has_read = true;
        Some(self.now)
    }
}
