//! One channel's share of the score, and the gate that keeps a fault from being learned.

use serde::{Deserialize, Serialize};

use crate::kinds::api::{AlarmSettings, Summary};
use crate::numeric::{follow, greater, ln_in_range};

/// Beyond this squared deviation a misfit grows only as its logarithm, so that one wild channel does not drown the rest.
const KNEE: f32 = 12.0;
/// The level takes on a rise in misfit at once, and this share of a fall in each frame.
const FALL: f32 = 0.25;
/// A misfit above this is abnormal...
const ABNORMAL: f32 = 3.3;
/// ...and one below this is normal. Ordinary noise has about 1.
const CALM: f32 = 2.0;
/// The gate follows the mean misfit of this many frames...
const GATE_SPAN: f32 = 8.0;
/// ...each counted up to this much. A brief spike is therefore learned, and one that keeps coming turns normal.
const GATE_CAP: f32 = 7.0;
/// This many abnormal frames, with no calm between, are a fault.
const FAULT: f32 = 50.0;
/// A fault that returns within this many calm frames is the same fault.
const FLAPPING: u32 = 500;
/// The gate stays open for this many frames at the start, and after a change is accepted.
const GRACE: u32 = 150;

/// How badly some squared deviations fit, as a weighted mean. The first counts as much as the other two.
#[inline(always)]
pub(crate) fn misfit([first, second, third]: [f32; 3]) -> f32 {
    let factor = |square: f32| 1.0 + square.min(1e8) * (1.0 / KNEE);
    0.25 * KNEE * ln_in_range(factor(first) * factor(first) * factor(second) * factor(third))
}

/// Follows the misfit of one channel.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct FaultTracker {
    /// What the channel contributes to the score.
    pub level: f32,
    sustained: f32,
    /// By how many frames the abnormal ones have lately outnumbered the rest.
    lasted: u32,
    /// For how many more frames everything is learned.
    grace: u32,
    /// Whether a change is being learned, which goes on until it has stopped being abnormal.
    is_accepting: bool,
    /// The abnormal frames since the channel was last calm, up to those that make a fault.
    streak: u32,
    /// For how many more calm frames a fault would be the last one come back.
    flapping: u32,
}

impl Default for FaultTracker {
    fn default() -> Self {
        Self { level: 0.0, sustained: 0.0, lasted: 0, grace: GRACE, is_accepting: false, streak: 0, flapping: 0 }
    }
}

impl FaultTracker {
    /// Adds one frame to this and to `summary`.
    #[inline(always)]
    pub fn update(&mut self, misfit: f32, settings: &AlarmSettings, summary: &mut Summary) {
        follow(&mut self.level, misfit, FALL);
        self.level = greater(misfit, self.level);
        follow(&mut self.sustained, misfit.min(GATE_CAP), 1.0 / GATE_SPAN);
        summary.score_sum += self.level;
        summary.scored += 1;
        summary.abnormal |= misfit > ABNORMAL;
        let is_fault = |streak: u32| streak as f32 * settings.sensitivity >= FAULT;
        if self.sustained < CALM {
            (self.streak, self.flapping) = (0, self.flapping.saturating_sub(1));
        } else if is_fault(self.streak) {
            (summary.faulty, self.flapping) = (true, FLAPPING);
        } else if self.sustained > ABNORMAL {
            self.streak += 1;
            summary.onset |= is_fault(self.streak) && self.flapping == 0;
        }
    }

    /// Whether to learn the frame just added. A change is accepted once it has lasted as long as the settings say, or as the
    /// channel's whole `experience` before it.
    #[inline(always)]
    pub fn admits(&mut self, experience: f32, settings: &AlarmSettings) -> bool {
        let admitted = self.sustained <= ABNORMAL || self.grace > 0;
        let unsettled = self.is_accepting && self.sustained > ABNORMAL;
        self.grace = if unsettled { GRACE } else { self.grace.saturating_sub(1) };
        self.is_accepting &= self.grace > 0;
        self.lasted = if admitted { self.lasted.saturating_sub(1) } else { self.lasted.saturating_add(1) };
        if !admitted && self.lasted > settings.patience(experience) {
            self.accept();
        }
        admitted
    }

    /// Whether the channel is not calm, and that has not been accepted.
    #[inline(always)]
    pub fn blocks_learning(&self) -> bool {
        self.level > CALM && self.grace == 0
    }

    pub fn accept(&mut self) {
        (self.lasted, self.grace, self.is_accepting) = (0, GRACE, true);
    }

    pub fn reset(&mut self) {
        *self = Self { grace: self.grace, is_accepting: self.is_accepting, ..Self::default() };
    }
}
