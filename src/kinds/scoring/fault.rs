//! The gate that keeps a fault from being learned by a `relations` leaf or a patch of an image.

use serde::{Deserialize, Serialize};

use crate::kinds::api::AlarmSettings;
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
/// After how many frames at most a lasting change counts as normal, unless that is set.
const PATIENCE: f32 = 1500.0;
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
    /// The recent misfit.
    pub level: f32,
    sustained: f32,
    /// By how many frames the abnormal ones have lately outnumbered the rest.
    lasted: u32,
    /// For how many more frames everything is learned.
    grace: u32,
    /// Whether a change is being learned, which goes on until it has stopped being abnormal.
    is_accepting: bool,
    /// The abnormal frames since the channel was last calm.
    streak: u32,
}

impl Default for FaultTracker {
    fn default() -> Self {
        Self { level: 0.0, sustained: 0.0, lasted: 0, grace: GRACE, is_accepting: false, streak: 0 }
    }
}

impl FaultTracker {
    /// Adds one frame, and returns whether a fault has gone on for a while.
    #[inline(always)]
    pub fn update(&mut self, misfit: f32, settings: &AlarmSettings) -> bool {
        follow(&mut self.level, misfit, FALL);
        self.level = greater(misfit, self.level);
        follow(&mut self.sustained, misfit.min(GATE_CAP), 1.0 / GATE_SPAN);
        if self.sustained < CALM {
            self.streak = 0;
        } else if self.sustained > ABNORMAL {
            self.streak = self.streak.saturating_add(1);
        }
        self.streak as f32 * settings.sensitivity >= FAULT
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
        if !admitted && self.lasted > settings.normal_after.unwrap_or(experience.min(PATIENCE) as u32) {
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
