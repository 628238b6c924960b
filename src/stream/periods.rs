//! What an assembler keeps for each channel and period, and how much of that a checkpoint carries to the next run.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::hold::Hold;
use super::readings::Combine;

pub(super) const HOUR: i64 = 3_600_000_000_000;

/// One channel's readings in one period.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Cell {
    pub count: u32,
    time: i64,
    pub value: f64,
}

impl Cell {
    pub fn add(&mut self, time: i64, value: f64, combine: Combine) {
        self.count = self.count.saturating_add(1);
        match combine {
            _ if self.count == 1 => (self.time, self.value) = (time, value),
            Combine::Last if time >= self.time => (self.time, self.value) = (time, value),
            Combine::Last => {}
            Combine::Mean => self.value += (value - self.value) / f64::from(self.count),
            Combine::Max => self.value = self.value.max(value),
        }
    }
}

/// When a channel reports.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Rhythm {
    pub last: Option<i64>,
    /// The latest step forward between its readings, and the shortest, or 0 before the first.
    step: i64,
    shortest: i64,
    pub hold: Hold,
}

impl Rhythm {
    #[inline]
    pub fn add(&mut self, time: i64) {
        let last = *self.last.get_or_insert(time);
        if time > last {
            (self.last, self.step) = (Some(time), time.saturating_sub(last));
            self.shortest = if self.shortest == 0 { self.step } else { self.shortest.min(self.step) };
        }
    }

    /// The earliest that the next reading is expected.
    pub fn next(&self) -> Option<i64> {
        Some(self.last?.saturating_add(self.shortest))
    }

    /// Whether a reading shows that a local clock was set back by an hour, and is not merely late.
    #[inline]
    pub fn repeats_the_hour(&self, time: i64) -> bool {
        let Some(last) = self.last.filter(|&last| time <= last && time.div_euclid(HOUR) == last.div_euclid(HOUR))
        else {
            return false;
        };
        let goes_on_in_step = time < last && self.step <= HOUR / 2 && last - time >= HOUR - 2 * self.step;
        // A sparse sensor leaves less to go by, but clocks go back early on a Sunday. 1970 began on a Thursday.
        let is_the_night = (3 * 24..3 * 24 + 4).contains(&time.div_euclid(HOUR).rem_euclid(7 * 24));
        goes_on_in_step || is_the_night && (last - time >= HOUR / 12 || self.step == HOUR)
    }
}

/// An assembler between two runs.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct OpenPeriods {
    /// The frames before them. A later state of the stream has outdated them.
    pub(super) rows: u64,
    pub(super) period: i64,
    pub(super) present: Option<(i64, i64)>,
    pub(super) started: bool,
    pub(super) slack: Option<i64>,
    pub(super) offset: (i32, VecDeque<(i64, i32)>),
    pub(super) names: Vec<String>,
    /// For each name: its rhythm, and its cell in each open period, oldest first.
    pub(super) channels: Vec<(Rhythm, Vec<Cell>)>,
}
