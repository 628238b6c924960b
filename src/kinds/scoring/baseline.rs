//! The first half of the calibration: a signal's z-score against its own past.

use fearless_simd::{f32x16, mask32x16, prelude::*};
use serde::{Deserialize, Serialize};

use crate::kinds::api::Conditions;
use crate::kinds::tuning::{SAMPLE, TUNING};
use crate::numeric::{LANES, Lanes, clamp, flush, keep, next_moments, set_lanes};

/// Added to every spread, so that a constant signal has a z-score.
const LEAST_SPREAD: f32 = 1e-9;
/// No z-score is larger, so that its square can be summed.
const LARGEST_Z: f32 = 1e4;

/// The running mean and variance of sixteen signals.
///
/// Outliers are learned clipped. A run of them is not learned at all, so a fault stays abnormal until it is accepted.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Baseline {
    count: Lanes,
    pub mean: Lanes,
    pub variance: Lanes,
    /// By how many rows the outliers have lately outnumbered the rest.
    run: Lanes,
    /// Their mean squared distance.
    outlying: Lanes,
}

impl Baseline {
    /// The baseline of one signal that has been followed already.
    pub fn of_one(count: f32, mean: f32, variance: f32) -> Self {
        Self { count: Lanes::one(count), mean: Lanes::one(mean), variance: Lanes::one(variance), ..Self::default() }
    }

    /// Returns the z-score of each value, and learns it. The spread is at least `floor`. NaN is a missing value, in and out.
    #[inline(always)]
    pub fn update<S: Simd>(&mut self, value: f32x16<S>, floor: f32x16<S>, conditions: &Conditions<'_>) -> f32x16<S> {
        let z = self.update_unaccepting(value, floor, conditions);
        set_lanes(self.lasted(value.simd, 1.0, conditions)).for_each(|lane| self.accept_lane(lane));
        z
    }

    /// [`update`](Self::update) for a node that has its own way to accept what has [`lasted`](Self::lasted).
    #[inline(always)]
    pub fn update_unaccepting<S: Simd>(
        &mut self,
        value: f32x16<S>,
        floor: f32x16<S>,
        conditions: &Conditions<'_>,
    ) -> f32x16<S> {
        let (z, spread) = self.compare(value, floor);
        if conditions.learning {
            self.follow_run(value, z);
            self.learn(value, spread, !(self.gated(value.simd) | value.is_nan()), 1.0 / TUNING.memory);
        }
        z
    }

    /// [`update`](Self::update) for a node that learns everything at once, and is due every `rows` rows.
    #[inline(always)]
    pub fn update_ungated<S: Simd>(
        &mut self,
        value: f32x16<S>,
        floor: f32x16<S>,
        rows: f32,
        conditions: &Conditions<'_>,
    ) -> f32x16<S> {
        let (z, spread) = self.compare(value, floor);
        if conditions.learning {
            self.follow_run(value, z);
            self.learn(value, spread, !value.is_nan(), rows / TUNING.memory);
            set_lanes(self.lasted(value.simd, rows, conditions)).for_each(|lane| self.accept_lane(lane));
        }
        z
    }

    /// The signals that are in a run of outliers.
    #[inline(always)]
    pub fn gated<S: Simd>(&self, simd: S) -> mask32x16<S> {
        self.run.get(simd).simd_gt(TUNING.brief)
    }

    /// Those whose run has gone on for so long that it counts as normal. A value stands for `rows` rows.
    #[inline(always)]
    pub fn lasted<S: Simd>(&self, simd: S, rows: f32, conditions: &Conditions<'_>) -> mask32x16<S> {
        let patience = match conditions.alarm.normal_after {
            Some(after) => f32x16::splat(simd, after as f32 / rows),
            None => self.count.get(simd).min(TUNING.memory / rows),
        };
        self.run.get(simd).simd_gt(patience.max(TUNING.brief))
    }

    /// Ends every run of outliers, and has its signal learned as if it were new.
    pub fn relearn_runs(&mut self) {
        for (count, run) in self.count.0.iter_mut().zip(&mut self.run.0).filter(|(_, run)| **run > TUNING.brief) {
            (*count, *run) = (count.min(4.0 * SAMPLE), 0.0);
        }
    }

    /// Widens the baseline to take in every run of outliers.
    pub fn accept(&mut self) {
        (0..LANES).for_each(|lane| self.accept_lane(lane));
    }

    fn accept_lane(&mut self, lane: usize) {
        if self.run.0[lane] > TUNING.brief {
            self.variance.0[lane] = self.variance.0[lane].max(self.outlying.0[lane]);
            self.run.0[lane] = 0.0;
        }
    }

    /// The z-score, which is shrunk while the baseline rests on few values, and the spread.
    #[inline(always)]
    fn compare<S: Simd>(&self, value: f32x16<S>, floor: f32x16<S>) -> (f32x16<S>, f32x16<S>) {
        let (simd, count) = (value.simd, self.count.get(value.simd));
        let spread = (self.variance.get(simd) + floor * floor).sqrt() + LEAST_SPREAD;
        let scale = keep(count.simd_gt(2.0), count / (spread * (count + SAMPLE)));
        let z = (value - self.mean.get(simd)) * scale;
        (value.is_nan().select(value, clamp(z, LARGEST_Z)), spread)
    }

    #[inline(always)]
    fn follow_run<S: Simd>(&mut self, value: f32x16<S>, z: f32x16<S>) {
        let (simd, missing) = (value.simd, value.is_nan());
        let (run, outlier) = (self.run.get(simd), z.abs().simd_gt(TUNING.clip));
        let run = outlier.select(run + 1.0, missing.select(run, (run - 1.0).max(0.0)));
        self.run.set(run);
        let (gap, outlying) = (value - self.mean.get(simd), self.outlying.get(simd));
        self.outlying.set(outlier.select(outlying + (gap * gap - outlying) / run.min(TUNING.slow).max(1.0), outlying));
    }

    #[inline(always)]
    fn learn<S: Simd>(&mut self, value: f32x16<S>, spread: f32x16<S>, admitted: mask32x16<S>, least_rate: f32) {
        let simd = value.simd;
        let (count, mean, variance) = (self.count.get(simd), self.mean.get(simd), self.variance.get(simd));
        let (gap, limit) = (keep(admitted, value - mean), spread * TUNING.clip);
        let has_spread = count.simd_gt(TUNING.brief) & spread.simd_gt(2.0 * LEAST_SPREAD);
        let gap = has_spread.select(gap.min(limit).max(-limit), gap);
        // Weighting each value by its number forgets the start, when everything was surprising.
        let rate = keep(admitted, (f32x16::splat(simd, 2.0) / (count + 2.0)).max(least_rate));
        self.count.set(admitted.select((count + 1.0).min(1e6), count));
        let (mean, variance) = next_moments(mean, variance, gap, rate);
        self.mean.set(flush(mean));
        self.variance.set(keep(variance.simd_gt(LEAST_SPREAD * LEAST_SPREAD), variance));
    }
}
