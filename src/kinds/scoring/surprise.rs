//! Scores a node of any kind by its whole surprise.

use fearless_simd::{f32x16, prelude::*};
use serde::{Deserialize, Serialize};

use super::baseline::Baseline;
use super::calibration::{Calibration, contribution};
use crate::kinds::api::{Aspect, Evidence, Finding, Persistence, Report};
use crate::kinds::tuning::TUNING;
use crate::model::Step;
use crate::record::Schema;

/// A surprise is a squared distance, whose z-scores have a longer tail than those of a distance.
const SKEW: f32 = 0.7;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct SurpriseScorer(pub Calibration);

impl Default for SurpriseScorer {
    fn default() -> Self {
        Self(Calibration::new(1, false))
    }
}

impl SurpriseScorer {
    pub const RECORD: Schema = Schema { kind: "surprise scorer", version: 1 };

    /// A scorer that has seen `count` surprises of this mean and variance.
    pub fn experienced([count, mean, variance]: [f32; 3]) -> Self {
        Self(Calibration { baseline: Baseline::of_one(count, mean, variance), ..Self::default().0 })
    }

    /// Returns whether to learn the frame. `expected` gives the value expected of a leaf's first channel.
    #[inline(always)]
    pub fn report<S: Simd>(
        &mut self,
        simd: S,
        evidence: &Evidence<'_>,
        report: &mut Report<'_>,
        expected: impl FnOnce() -> f64,
    ) -> bool {
        let (Calibration { baseline, threshold }, Step { surprise, fit, .. }) = (&mut self.0, evidence.step);
        let unfamiliar = surprise + fit < 0.5 * (surprise - baseline.mean.0[0]);
        // A nat is the least spread, since a smaller change of surprise means nothing.
        let z = baseline.update(f32x16::splat(simd, surprise), f32x16::splat(simd, 1.0), evidence.conditions);
        let judged = threshold.judge(z * SKEW, 1.0, evidence.conditions);
        let (channel, added) = (evidence.values.first().map(|_| 0), contribution(judged.excess * TUNING.weight)[0]);
        report.add(channel, added, judged.ratio[0], || Finding {
            aspect: Aspect::Value,
            persistence: Persistence::Lasting,
            expected: channel.map_or(f64::NAN, |_| expected()),
            unfamiliar,
        });
        !baseline.gated(simd).test(0)
    }
}
