//! Sensors that report only when their value changes, and so keep it until they report again.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

/// This many of a channel's latest reports tell how it reports.
const REPORTS: usize = 8;
/// A switch or a selector moves among at most this many values.
const MAX_LEVELS: usize = 3;

/// One channel's way of reporting. A sensor with a rhythm is not held, so that it goes stale when it fails.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Hold {
    /// Each with the rows since the report before.
    reports: VecDeque<(f64, u32)>,
    rows_since: u32,
}

impl Hold {
    /// The channel's value in a row in which it has `count` reports, the last of them `value`.
    pub fn next(&mut self, count: u32, value: f64) -> f64 {
        self.rows_since = self.rows_since.saturating_add(1);
        if count == 0 {
            return self.held().unwrap_or(f64::NAN);
        }
        for _ in 0..count.min(REPORTS as u32) {
            self.reports.drain(..(self.reports.len() + 1).saturating_sub(REPORTS));
            self.reports.push_back((value, std::mem::take(&mut self.rows_since)));
        }
        value
    }

    /// The value that the channel keeps while it is silent, if it seems to report on change.
    pub fn held(&self) -> Option<f64> {
        let (&(value, _), reports) = (self.reports.back()?, &self.reports);
        let repeats =
            reports.iter().zip(reports.iter().skip(1)).any(|(before, after)| before.0 == after.0 && after.1 > 0);
        if repeats || reports.len() < REPORTS {
            return (!repeats).then_some(value);
        }
        let mut gaps: [u32; REPORTS] = std::array::from_fn(|at| reports[at].1);
        gaps.sort_unstable();
        // One long gap is an outage, and one short gap the end of it.
        let is_irregular = gaps[REPORTS - 2] > gaps[1].saturating_mul(2).saturating_add(2);
        let levels = (0..REPORTS).filter(|&at| reports.range(..at).all(|earlier| earlier.0 != reports[at].0)).count();
        (is_irregular || levels <= MAX_LEVELS && gaps[REPORTS / 2] > 1).then_some(value)
    }
}
