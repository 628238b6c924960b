//! How many rows there are in a time, for settings that are given as one.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::time::Time;

/// The step is measured over this many rows, among which times may repeat.
const BLOCK: u32 = 32;
/// It is held until it is wrong by this factor, so that jitter changes no setting.
const SLACK: f64 = 1.2;

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct RowRate {
    /// The first time of the present block, and the steps since.
    block: Option<(Time, u32)>,
    /// The mean step in each of the two blocks before, in nanoseconds.
    recent: Option<[f64; 2]>,
    step: Option<f64>,
}

impl RowRate {
    /// Takes the time of the next row, and returns whether the rate has changed.
    #[inline]
    pub fn update(&mut self, time: Time) -> bool {
        let (first, steps) = self.block.map_or((time, 0), |(first, steps)| (first, steps.saturating_add(1)));
        let is_over = steps >= BLOCK && time != first;
        self.block = Some(if is_over { (time, 0) } else { (first, steps) });
        if !is_over || time < first {
            return false;
        }
        let mean = time.0.abs_diff(first.0) as f64 / f64::from(steps);
        let [older, old] = self.recent.unwrap_or([mean; 2]);
        self.recent = Some([old, mean]);
        // The median of three passes over a block with a gap in it.
        let median = mean.min(older.max(old)).max(older.min(old));
        let has_changed = self.step.is_none_or(|step| !(step / SLACK..=step * SLACK).contains(&median));
        self.step = if has_changed { Some(median) } else { self.step };
        has_changed
    }

    /// In nanoseconds.
    pub fn step(&self) -> Option<f64> {
        self.step
    }

    /// At least one.
    pub fn rows(&self, time: Duration) -> Option<u32> {
        self.step.map(|step| ((time.as_nanos() as f64 / step).round() as u32).max(1))
    }
}
