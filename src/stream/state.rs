//! The state of the stream itself: its row count, stale channels and breaks in time.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::assembler::LONG_GAP;
use super::periods::OpenPeriods;
use super::rate::RowRate;
use super::time::Time;
use crate::record::Schema;

/// What the source remembers.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct StreamState {
    pub rows: u64,
    /// The layers frozen by command.
    pub frozen: u32,
    pub paused: BTreeSet<usize>,
    pub time_step: TimeStep,
    pub staleness: Vec<Staleness>,
    /// The time of the first frame that had one.
    pub first_time: Option<Time>,
    pub open_periods: Option<OpenPeriods>,
    pub row_rate: RowRate,
    /// The alarm settings in postcard, if they were changed during a run.
    pub alarm: Option<Vec<u8>>,
    /// The row at which a network that began as another's copy takes its own levels for normal.
    pub accepts_at: Option<u64>,
}

impl StreamState {
    pub const RECORD: Schema = Schema { kind: "stream", version: 1 };
}

/// How long a channel has been without a value, and how long it usually is.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Staleness {
    frames: u32,
    usual: f32,
}

impl Default for Staleness {
    /// Until a channel has shown its rhythm, it is stale after 100 frames.
    fn default() -> Self {
        Self { frames: 0, usual: 25.0 }
    }
}

impl Staleness {
    const TOLERANCE: f32 = 4.0;
    const SHORTEST: f32 = 10.0;

    #[inline]
    pub fn update(&mut self, present: bool) {
        if present && self.frames == 0 && self.usual < 1.001 {
            // A channel that is in every frame has nothing more to teach.
        } else if present {
            // An outage lengthens the usual gap only a little, and a slow sensor's gap is learned in a few readings.
            let gap = (self.frames as f32 + 1.0).min(self.usual * Self::TOLERANCE);
            (self.frames, self.usual) = (0, gap.max(self.usual + (gap - self.usual) / 16.0));
        } else {
            self.frames = self.frames.saturating_add(1);
        }
    }

    pub fn restart(&mut self) {
        self.frames = 0;
    }

    #[inline]
    pub fn is_stale(&self, limit: Option<u32>) -> bool {
        self.frames > 0 && self.frames >= limit.unwrap_or((self.usual * Self::TOLERANCE).max(Self::SHORTEST) as u32)
    }
}

/// The usual step between the times of frames.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct TimeStep {
    last: Option<Time>,
    usual: Option<f64>,
}

impl TimeStep {
    pub fn last(&self) -> Option<Time> {
        self.last
    }

    /// Whether a long gap lies before `time`. Times that repeat or go back are taken as they come.
    pub fn is_break(&mut self, time: Time) -> bool {
        let Some(last) = self.last.replace(time).filter(|&last| last < time) else { return false };
        let step = time.0.abs_diff(last.0) as f64;
        let usual = self.usual.unwrap_or(step);
        // A gap that keeps coming back, as between the bursts of a logger, stops being a break.
        self.usual = Some((usual + (step - usual) / 1024.0).max(step * 4.0 / LONG_GAP as f64));
        step > usual * LONG_GAP as f64
    }
}
