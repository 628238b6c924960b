//! The features of up to sixteen channels.

use fearless_simd::{f32x16, prelude::*};
use serde::{Deserialize, Serialize};

use super::autoregression::Autoregression;
use crate::kinds::api::{Aspect, Conditions, Finding, Persistence, Report};
use crate::kinds::parts::Signals;
use crate::kinds::scoring::{Calibration, contribution};
use crate::kinds::tuning::{SAMPLE, TUNING};
use crate::numeric::{Lanes, clamp, flush, keep, lanes, or_zero};

/// The error of the autoregression, which shows spikes and steps.
const ERROR: usize = 0;
/// The recent mean of the residual given the other channels, which shows shifts, drifts and broken relations.
const OFFSET: usize = 1;
/// The recent mean of the fourth root of each step, which shows a sensor that sticks or turns smooth.
const ROUGHNESS: usize = 2;
/// The long mean of the square root of each step, which shows a small rise in noise or vibration.
const NOISE: usize = 3;
const FEATURES: usize = 4;

/// A standardised reading is cut off here.
const REACH: f32 = 100.0;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Block {
    signals: Signals,
    autoregression: Autoregression,
    /// The present value of each feature.
    features: [Lanes; FEATURES],
    calibrations: [Calibration; FEATURES],
    /// Their latest z-scores, or NaN.
    z: [Lanes; FEATURES],
    /// The steps that the means of their roots rest on.
    steps: Lanes,
    /// The recent size of the error's z-score.
    spike: Lanes,
    /// The latest readings in standard deviations, as the regression reads them.
    predictors: Lanes,
    /// The same, moved towards what the other channels imply. It stands in for a reading that is missing.
    implied: Lanes,
    #[serde(skip)]
    row: Row,
}

/// What the steps of one row pass on to each other.
#[derive(Clone, Default)]
struct Row {
    /// The readings in standard deviations, or NaN, and that deviation.
    standard: Lanes,
    unit: Lanes,
    residuals: Lanes,
    /// One bit for each reading that is outside the channel's usual range.
    unfamiliar: u64,
}

impl Block {
    pub fn new(channels: usize) -> Self {
        Self {
            signals: Signals::new(channels),
            autoregression: Autoregression::default(),
            features: Default::default(),
            calibrations: std::array::from_fn(|feature| Calibration::new(channels, feature == OFFSET)),
            z: Default::default(),
            steps: Lanes::default(),
            spike: Lanes::default(),
            predictors: Lanes::default(),
            implied: Lanes::default(),
            row: Row::default(),
        }
    }

    pub fn same_shape(&self, other: &Self) -> bool {
        self.signals.len() == other.signals.len()
            && self.calibrations.iter().zip(&other.calibrations).all(|(ours, its)| ours.same_shape(its))
    }

    /// Computes the features that need no other channel, and returns the readings for the regression.
    #[inline(always)]
    pub fn read<S: Simd>(&mut self, simd: S, values: &[f64], conditions: &Conditions<'_>) -> f32x16<S> {
        let samples = self.signals.read(simd, values, conditions);
        let (level, quantum, present) = (samples.level, samples.quantum, !samples.level.is_nan());
        let error = self.autoregression.update(samples.step, present & samples.step.is_nan(), conditions.learning);
        self.features[ERROR].set(error);
        self.calibrate(ERROR, error, quantum * TUNING.quantum, conditions);
        self.follow_steps(samples.step, quantum, conditions);
        self.row.unfamiliar = samples.unfamiliar;

        let unit = (samples.spread * samples.spread + quantum * quantum).sqrt() + 1e-6;
        let standard = present.select(clamp((level - samples.mean) / unit, REACH), level);
        self.row.standard.set(standard);
        self.row.unit.set(unit);
        // A wild or dead channel must not make the others look wrong.
        let predictors = clamp(present.select(standard, self.implied.get(simd)), 2.0 * TUNING.clip);
        self.predictors.set(flush(predictors));
        self.predictors.get(simd)
    }

    /// Under their roots a spike counts for little, and steps of zero stand out.
    #[inline(always)]
    fn follow_steps<S: Simd>(&mut self, step: f32x16<S>, quantum: f32x16<S>, conditions: &Conditions<'_>) {
        let (simd, present) = (step.simd, !step.is_nan());
        let (count, noise, least) = (self.steps.get(simd), self.features[NOISE].get(simd), quantum.sqrt());
        self.steps.set(present.select((count + 1.0).min(TUNING.memory), count));
        let (root, limit) = (or_zero(step).abs().sqrt(), (noise + least) * TUNING.clip);
        let root = (noise.simd_gt(0.0) & count.simd_gt(SAMPLE)).select(root.min(limit), root);
        let early = f32x16::splat(simd, 1.0) / (count + 1.0);
        let share = 0.5 * TUNING.resolution;
        let noise_floor = least * share + noise * (0.1 * share);
        // Once the roughness is normal again a fault is over, however much of it the long mean still holds.
        let is_over = self.z[ROUGHNESS].get(simd).simd_lt(0.0)
            & self.z[NOISE].get(simd).simd_gt(TUNING.clearly * TUNING.threshold);
        let stale = keep(is_over, f32x16::splat(simd, 1.0 / TUNING.brief));
        for (feature, root, early, span, floor) in [
            (ROUGHNESS, root.sqrt(), early, TUNING.quiet, least.sqrt() * share),
            (
                NOISE,
                is_over.select(self.calibrations[NOISE].baseline.mean.get(simd), root),
                early.max(stale),
                TUNING.slow,
                noise_floor,
            ),
        ] {
            let mean = self.features[feature].get(simd);
            let mean = flush(mean + (root - mean) * keep(present, early.max(1.0 / span)));
            self.features[feature].set(mean);
            self.calibrate(feature, present.select(mean, step), floor, conditions);
        }
    }

    /// Takes what the regression left of the predictors, and returns what it is to learn.
    #[inline(always)]
    pub fn compare<S: Simd>(&mut self, residuals: f32x16<S>, conditions: &Conditions<'_>) -> f32x16<S> {
        let (simd, standard) = (residuals.simd, self.row.standard.get(residuals.simd));
        let (present, unit, offset) = (!standard.is_nan(), self.row.unit.get(simd), self.features[OFFSET].get(simd));
        let implied = self.predictors.get(simd) - residuals * (1.0 / TUNING.brief);
        self.implied.set(keep(lanes(simd, 0, self.signals.len()), flush(implied)));
        // In the channel's fixed unit, so that the baseline outlasts a change of the standard deviation.
        let residuals = (residuals + standard - self.predictors.get(simd)) * unit;
        self.row.residuals.set(residuals);
        let offset = flush(offset + or_zero(residuals - offset) * (1.0 / TUNING.brief));
        self.features[OFFSET].set(offset);
        self.calibrate(OFFSET, present.select(offset, standard), unit * TUNING.resolution, conditions);
        keep(present & !self.calibrations[OFFSET].baseline.gated(simd), clamp(self.predictors.get(simd), TUNING.clip))
    }

    #[inline(always)]
    fn calibrate<S: Simd>(&mut self, feature: usize, value: f32x16<S>, floor: f32x16<S>, conditions: &Conditions<'_>) {
        self.z[feature].set(self.calibrations[feature].baseline.update(value, floor, conditions));
    }

    /// The sum of the squared z-scores.
    #[inline(always)]
    pub fn squares<S: Simd>(&self, simd: S) -> f32 {
        let mut sum = f32x16::splat(simd, 0.0);
        for z in &self.z {
            sum += or_zero(z.get(simd) * z.get(simd));
        }
        sum.reduce_sum()
    }

    /// Reports on the channels of block number `index`.
    #[inline(always)]
    pub fn report<S: Simd>(
        &mut self,
        simd: S,
        index: usize,
        spike_weight: f32,
        conditions: &Conditions<'_>,
        report: &mut Report<'_>,
    ) {
        let Self { signals, features, calibrations: [error, offset, roughness, noise], z: scores, row, .. } = self;
        let finding = |aspect, persistence, lane: usize, excess: &Lanes| Finding {
            aspect,
            persistence,
            expected: signals.expected(lane, excess.0[lane]),
            unfamiliar: row.unfamiliar >> lane & 1 == 1,
        };

        let (z, spike) = (scores[ERROR].get(simd).abs(), self.spike.get(simd));
        let ratio = error.threshold.judge(z, 1.0, conditions).ratio;
        let spike = flush(spike + (or_zero(z) - spike) * (1.0 / TUNING.fast));
        self.spike.set(spike);
        // Smoothing lowers a spike, and a spike is over sooner than what the other features show.
        let (size, weight) = (spike * TUNING.clearly, spike_weight * TUNING.weight);
        let whole = contribution((size - TUNING.margin).max(0.0) * weight) * 2.0;
        report
            .add_block(index, whole, ratio, |lane| finding(Aspect::Value, Persistence::Brief, lane, &features[ERROR]));
        report.discount(index, whole - contribution(error.threshold.excess(size) * weight) * 2.0);

        let offset = offset.threshold.judge(scores[OFFSET].get(simd).abs(), 1.0, conditions);
        let noise = noise.threshold.judge(scores[NOISE].get(simd), 1.0, conditions);
        let z = scores[ROUGHNESS].get(simd);
        let ratio = roughness.threshold.judge(z.abs(), 1.0, conditions).ratio.max(offset.ratio).max(noise.ratio);
        // Few things but a fault make a channel smoother than it has ever been.
        let smoothness = roughness.threshold.excess(-z) * TUNING.emphasis;
        let weighted = (offset.excess * TUNING.clearly + noise.excess + smoothness) * TUNING.weight;
        report.add_block(index, contribution(weighted), ratio, |lane| {
            let aspect = match (ratio[lane] > offset.ratio[lane], row.unfamiliar >> lane & 1 == 1 || signals.len() == 1)
            {
                (true, _) => Aspect::Shape,
                (_, true) => Aspect::Value,
                _ => Aspect::Relation,
            };
            finding(aspect, Persistence::Lasting, lane, &row.residuals)
        });
    }

    pub fn reset(&mut self) {
        self.signals.reset();
        (self.features[OFFSET], self.spike) = (self.calibrations[OFFSET].baseline.mean, Lanes::default());
    }

    pub fn accept(&mut self) {
        self.signals.scale.accept();
        self.calibrations.iter_mut().for_each(|calibration| calibration.baseline.accept());
    }
}
