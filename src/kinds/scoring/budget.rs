//! The budget of false alarms, in blocks of rows.

use serde::{Deserialize, Serialize};

use crate::kinds::api::{AlarmSettings, FalseAlarms};
use crate::kinds::tuning::SAMPLE;
use crate::stream::Time;

/// The rows of a block. Thresholds are learned from the peak of each.
pub(crate) const BLOCK: f32 = 128.0;
/// The most blocks whose peaks are remembered.
pub(crate) const HISTORY: f32 = 400.0;

/// When the present block began, and how many seconds blocks take, where a budget needs that.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Budget {
    began: Option<Time>,
    seconds: Option<f32>,
}

impl Budget {
    /// The blocks for each false alarm of the network, at the start of a block.
    pub fn blocks(&mut self, settings: &AlarmSettings, now: Option<Time>) -> f32 {
        let period = match settings.false_alarms {
            FalseAlarms::PerRows(rows) => return rows as f32 / BLOCK,
            FalseAlarms::PerTime(period) => period.as_secs_f32(),
        };
        let span = std::mem::replace(&mut self.began, now).zip(now);
        if let Some((began, now)) = span.filter(|(began, now)| began < now) {
            let (taken, usual) = (now.0.abs_diff(began.0) as f32 * 1e-9, self.seconds);
            self.seconds = Some(usual.map_or(taken, |usual| usual + (taken.min(2.0 * usual) - usual) / SAMPLE));
        }
        self.seconds.map_or(HISTORY, |seconds| period / seconds)
    }
}
