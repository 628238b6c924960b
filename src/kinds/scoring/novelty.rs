//! Scores the onset of something new, for a leaf that learns every frame.

use serde::{Deserialize, Serialize};

use crate::model::{Settings, Step};
use crate::numeric::{follow, greater, lesser, ln};

/// How many nats beyond the usual make an alarm.
const BAR: f32 = 3.6;
/// The bar is higher by this many times the leaf's mean unfamiliarity.
const BASELINE_SHARE: f32 = 0.5;
/// A leaf with fewer states than this forgets what comes only now and then, and is surprised by it again and again. So its
/// bar is also at least [`ROUTINE`] times its recent highs, which one frame raises by at most [`CLIMB`] nats.
const MANY_STATES: usize = 128;
const ROUTINE: f32 = 2.0;
const CLIMB: f32 = 0.5;
/// A leaf that has learned this many frames has twice the bar of an old one. Before that it has no novelty.
const WARM_UP: f32 = 100.0;
/// How many frames the usual surprise averages over.
const MEMORY: f32 = 500.0;
/// One frame counts for at most this many nats of that average.
const CAP: f32 = 20.0;
/// Over how many frames a high surprise is forgotten.
const RECORD_MEMORY: f32 = 2000.0;
/// Timing counts half where it usually costs this many nats, and in full where the stream has been predictable.
const RELIABLE: f32 = 0.3;

/// The two parts of a surprise, each as a share of what makes an alarm.
#[derive(Clone, Copy)]
pub(crate) struct Novelty {
    /// From the likelihood: no state explains the value.
    pub value: f32,
    /// From the prior: a state explains it, but was not due.
    pub timing: f32,
}

/// Compares a leaf's surprise with its own past.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct NoveltyScorer {
    /// The log-likelihood at the centre of the narrowest state that the leaf can have.
    best_fit: f32,
    /// The bar is at least this many times `high_value`.
    routine: f32,
    count: f32,
    usual_value: f32,
    /// Climbs towards each higher surprise at a value, and is slowly forgotten.
    high_value: f32,
    usual_timing: f32,
    /// The largest surprise of timing, slowly forgotten.
    worst_timing: f32,
}

impl NoveltyScorer {
    pub fn new(dimensions: usize, Settings { states, resolution, .. }: &Settings) -> Self {
        let best_fit = -0.5 * dimensions as f32 * ln(std::f32::consts::TAU * resolution * resolution);
        Self { best_fit, routine: if *states < MANY_STATES { ROUTINE } else { 0.0 }, ..Self::default() }
    }

    #[inline(always)]
    pub fn score(&mut self, step: Step, learning: bool) -> Novelty {
        let (value, timing) = (self.best_fit - step.fit, step.surprise + step.fit);
        let scale = self.count / (BAR.max(self.routine * self.high_value) * (self.count + WARM_UP));
        let scale = if self.count < WARM_UP { 0.0 } else { scale };
        let erratic = self.usual_timing * (1.0 / RELIABLE);
        let novelty = Novelty {
            value: scale * (value - BASELINE_SHARE * self.usual_value),
            timing: scale * (timing - self.worst_timing).max(0.0) / (1.0 + erratic * erratic),
        };
        if learning {
            self.count = (self.count + 1.0).min(1e6);
            let share = 1.0 / self.count.min(MEMORY);
            follow(&mut self.usual_value, value.min(CAP), share);
            follow(&mut self.usual_timing, timing.clamp(0.0, CAP), share);
            follow(&mut self.high_value, 0.0, 1.0 / RECORD_MEMORY);
            self.high_value = greater(lesser(value, self.high_value + CLIMB), self.high_value);
            follow(&mut self.worst_timing, 0.0, 1.0 / RECORD_MEMORY);
            self.worst_timing = greater(timing, self.worst_timing);
        }
        novelty
    }
}
