//! What a channel usually reads at each time of the day and the week, and how far it has lately been from that.

use serde::{Deserialize, Serialize};

use crate::numeric::approach;
use crate::stream::LocalTime;

const HOUR: f64 = 3600.0;
const DAY: f64 = 24.0 * HOUR;
/// The seconds of a slot, and the slots of a period.
const DAILY: (f64, usize) = (300.0, 288);
const WEEKLY: (f64, usize) = (900.0, 672);
/// The visits that a slot averages over.
const DAYS: u8 = 12;
const WEEKS: u8 = 8;
/// A reading is learned as no more than this many usual deviations from its slot.
const CLIP: f64 = 2.5;
pub(super) const TERMS: usize = 11;

/// When a row is.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Clock {
    pub row: u64,
    /// The local time in seconds, if it and the step are known.
    seconds: Option<f64>,
    /// The usual seconds between rows. Rows without times are averaged as if they came every five minutes.
    pub step: f64,
}

impl Clock {
    pub fn new(row: u64, time: Option<LocalTime>, step: Option<f64>) -> Self {
        let seconds = time.zip(step).map(|(local, _)| local.time.0 as f64 * 1e-9 + f64::from(local.offset));
        Self { row, seconds, step: step.map_or(DAILY.0, |nanoseconds| nanoseconds * 1e-9) }
    }

    /// The slot of the time so many seconds from now. A whole minute lies inside one, so that jitter changes nothing.
    fn slot(&self, ahead: f64, (width, slots): (f64, usize)) -> Option<usize> {
        Some((((self.seconds? + ahead) / width + 0.5).floor() as i64).rem_euclid(slots as i64) as usize)
    }
}

/// The mean distance of a slot's readings above what slower parts expect.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Mean {
    visits: u8,
    value: f64,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct DaySlot {
    mean: Mean,
    /// The mean size of its residuals.
    deviation: f64,
    /// The readings of its last visits, newest first, and the recent residual at the last.
    readings: [f64; 3],
    residual: f64,
}

/// The slots of one period.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Cycle<T> {
    /// Empty until a row has a time.
    slots: Vec<T>,
    /// The slot of the last row, what it held before this visit, and the visit's rows and mean.
    visit: Option<(usize, T, f64, f64)>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Seasons {
    day: Cycle<DaySlot>,
    week: Cycle<Mean>,
    count: f64,
    /// The means over a day and over a week.
    levels: [f64; 2],
    /// The distance above the day's profile, its recent mean, and its usual size.
    residual: f64,
    recent: f64,
    deviation: f64,
    /// The recent mean distance above the week's profile, and above the day before.
    off_week: f64,
    off_yesterday: f64,
    /// What was read at this time on the day before.
    yesterday: Option<f64>,
}

impl Seasons {
    pub fn update(&mut self, clock: &Clock, value: f64, learning: bool) {
        self.count += 1.0;
        let share = |span: f64| (clock.step / span).clamp(1.0 / self.count, 1.0);
        approach(&mut self.levels[0], value, share(DAY));
        approach(&mut self.levels[1], value, share(7.0 * DAY));
        let day = self.day.visit(clock, DAILY, value);
        let usual = day.as_ref().map_or(0.0, |(_, before, _)| before.mean.value);
        self.residual = value - self.levels[0] - usual;
        approach(&mut self.recent, self.residual, share(2.0 * HOUR));
        approach(&mut self.deviation, self.residual.abs(), share(7.0 * DAY));
        let limit = CLIP * self.deviation;
        let Some((slot, before, reading)) = day else { return };

        self.yesterday = (before.mean.visits > 0).then_some(before.readings[0]);
        approach(&mut self.off_yesterday, value - self.yesterday.unwrap_or(value), share(3.0 * HOUR));
        let [last, older, _] = if self.yesterday.is_some() { before.readings } else { [reading; 3] };
        (slot.readings, slot.residual) = ([reading, last, older], self.recent);
        if learning {
            let gap = reading - self.levels[0] - usual;
            slot.mean = before.mean.after(gap, limit, DAYS);
            slot.deviation = before.deviation + (gap.abs() - before.deviation) / f64::from(slot.mean.visits);
        }
        let unexplained = value - self.levels[1] - slot.mean.value;
        if let Some((slot, before, unexplained_in_visit)) = self.week.visit(clock, WEEKLY, unexplained) {
            approach(&mut self.off_week, unexplained - before.value, share(4.0 * HOUR));
            *slot = if learning { before.after(unexplained_in_visit - before.value, limit, WEEKS) } else { before };
        }
    }

    /// The terms of a forecast `lead` rows ahead of the `present` value, and how wide errors are at that time of day.
    pub fn terms(&self, clock: &Clock, present: f64, lead: u32) -> ([f64; TERMS], f64) {
        let ahead = f64::from(lead) * clock.step;
        let day = |ahead| self.day.slots.get(clock.slot(ahead, DAILY)?).filter(|slot| slot.mean.visits > 0);
        let usual = self.levels[0] + day(ahead).map_or(0.0, |slot| slot.mean.value);
        let week = clock.slot(ahead, WEEKLY).and_then(|slot| self.week.slots.get(slot));
        let median = |[a, b, c]: [f64; 3]| a.min(b.max(c)).max(b.min(c));
        let terms = [
            usual - present,
            self.residual,
            self.recent,
            // A small departure lasts longer than a large one.
            self.recent.min(self.deviation).max(-self.deviation),
            self.levels[1] - self.levels[0],
            week.map_or(0.0, |slot| slot.value),
            self.off_week,
            self.off_yesterday,
            day(ahead).map_or(0.0, |slot| median(slot.readings) - usual),
            // The recent mean lags by an hour or two, so a later slot has it centred on this one.
            day(ahead + HOUR.min((DAY - ahead).rem_euclid(DAY))).map_or(0.0, |slot| slot.residual),
            // What a meter gained over the same hours of the day before.
            day(ahead).zip(self.yesterday).map_or(0.0, |(slot, yesterday)| slot.readings[0] - yesterday),
        ];
        let width = day(ahead).map_or(1.0, |slot| (slot.deviation / (self.deviation + 1e-300)).min(10.0));
        (terms, 0.3 + 0.7 * width)
    }

    pub fn is_consistent(&self) -> bool {
        self.day.slots.len() <= DAILY.1 && self.week.slots.len() <= WEEKLY.1
    }
}

impl<T: Copy + Default> Cycle<T> {
    /// Adds a value to the present visit. Returns its slot, what that held before the visit, and the visit's mean.
    fn visit(&mut self, clock: &Clock, period: (f64, usize), value: f64) -> Option<(&mut T, T, f64)> {
        let index = clock.slot(0.0, period)?;
        self.slots.resize(period.1, T::default());
        // With a row a period, each is a visit of its own.
        self.visit.take_if(|(visited, ..)| *visited != index || clock.step > period.0);
        let (_, before, rows, mean) = self.visit.get_or_insert((index, self.slots[index], 0.0, 0.0));
        *rows += 1.0;
        approach(mean, value, 1.0 / *rows);
        Some((&mut self.slots[index], *before, *mean))
    }
}

impl Mean {
    /// The mean after a visit that lay `gap` above it.
    fn after(self, gap: f64, limit: f64, memory: u8) -> Self {
        let visits = self.visits.saturating_add(1).min(memory);
        let gap = if visits > 2 { gap.min(limit).max(-limit) } else { gap };
        Self { visits, value: self.value + gap / f64::from(visits) }
    }
}
