//! The whole calibration, for signals that need nothing between its halves.

use fearless_simd::{f32x16, prelude::*};
use serde::{Deserialize, Serialize};

use super::baseline::Baseline;
use super::threshold::Threshold;

/// The baselines and thresholds of up to sixteen signals.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Calibration {
    pub baseline: Baseline,
    pub threshold: Threshold,
}

impl Calibration {
    /// See [`Threshold::new`].
    pub fn new(signals: usize, modelled: bool) -> Self {
        Self { baseline: Baseline::default(), threshold: Threshold::new(signals, modelled) }
    }

    pub fn same_shape(&self, other: &Self) -> bool {
        self.threshold.same_shape(&other.threshold)
    }
}

/// What weighted excesses add to the score. It grows as a logarithm, so that one wild signal does not drown the rest.
#[inline(always)]
pub(crate) fn contribution<S: Simd>(weighted: f32x16<S>) -> f32x16<S> {
    crate::numeric::ln_in_range(weighted + 1.0)
}
