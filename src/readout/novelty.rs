//! Has something new begun? The surprise of a leaf that learns everything at once.

use serde::{Deserialize, Serialize};

use crate::model::{Step, ln};
use crate::topology::follow;

/// How many nats beyond the usual make an alarm.
const BAR: f32 = 3.6;
/// The bar is higher by this many times the leaf's mean unfamiliarity.
const RESTLESS: f32 = 1.0;
/// A leaf that has learned this many frames has twice the bar of an old one.
const YOUTH: f32 = 200.0;
/// How many frames the usual surprise averages over.
const MEMORY: f32 = 500.0;
/// One frame counts for at most so many nats of that average.
const CAP: f32 = 20.0;
/// Timing counts for less, the more of this its usual surprise is.
const RELIABLE: f32 = 0.1;

/// The two parts of a surprise, each as a share of what makes an alarm.
#[derive(Clone, Copy)]
pub(super) struct News {
    /// From the likelihood: no state explains the value.
    pub value: f32,
    /// From the prior: a state explains it, but was not due.
    pub timing: f32,
}

/// Judges a leaf's surprise against its own past.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Novelty {
    /// The log-likelihood at the centre of the narrowest state that the leaf can have.
    best_fit: f32,
    count: f32,
    usual_value: f32,
    usual_timing: f32,
}

impl Novelty {
    pub fn new(dimensions: usize, resolution: f32) -> Self {
        let best_fit = -0.5 * dimensions as f32 * ln(std::f32::consts::TAU * resolution * resolution);
        Self { best_fit, ..Self::default() }
    }

    #[inline]
    pub fn judge(&mut self, step: Step, learning: bool) -> News {
        let (value, timing) = (self.best_fit - step.fit, step.surprise + step.fit);
        let scale = self.count / (BAR * (self.count + YOUTH));
        let news = News {
            value: scale * (value - RESTLESS * self.usual_value),
            timing: scale * timing * RELIABLE / (RELIABLE + self.usual_timing),
        };
        if learning {
            self.count = (self.count + 1.0).min(1e6);
            let share = 1.0 / self.count.min(MEMORY);
            follow(&mut self.usual_value, value.min(CAP), share);
            follow(&mut self.usual_timing, timing.clamp(0.0, CAP), share);
        }
        news
    }
}
