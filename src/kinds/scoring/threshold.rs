//! The second half of the calibration: how large a z-score must be for an alarm, from the peaks that it has had.

use fearless_simd::{f32x16, prelude::*};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::budget::{BLOCK, Budget, HISTORY};
use crate::kinds::api::Conditions;
use crate::kinds::tuning::{SAMPLE, TUNING};
use crate::numeric::{LANES, Lanes, exp, keep, ln, out_of_line};

/// The fit starts from the peak of this rank at most, so that so many faults less one leave it alone.
const RANK: usize = 8;
/// A block with no higher peak is one of standstill, which says nothing of the noise while the machine runs.
const IDLE: f32 = 0.25;

/// What a z-score amounts to.
#[derive(Clone, Copy)]
pub(crate) struct Judged<S: Simd> {
    /// How far it exceeds what is ordinary for its signal, or 0.
    pub excess: f32x16<S>,
    /// Its share of the threshold.
    pub ratio: f32x16<S>,
}

/// The alarm thresholds of up to sixteen signals.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Threshold {
    /// The highest z-score of the present block. One that stays at 0, being constant or missing, teaches nothing.
    peak: Lanes,
    /// One over the threshold.
    inverse: Lanes,
    /// Below 1 for a signal whose usual peaks are higher than those of noise.
    gain: Lanes,
    peaks: Vec<Peaks>,
    /// The rows left in the present block.
    left: f32,
    budget: Budget,
    /// Whether the signals come from a model of several channels or of many rows. It takes longer to meet all that is
    /// normal, and a fault on one signal shows on the others.
    modelled: bool,
}

/// The block peaks of one signal.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Peaks {
    blocks: u32,
    /// The mean of `ln(1 + peak)`.
    usual: f32,
    /// An upper expectile of the same, which a peak sets that comes in a fair share of blocks.
    common: f32,
    /// The highest recent peaks in falling order, each with its block.
    highest: SmallVec<(f32, u32), { 2 * RANK }>,
    /// Whether the signal was over its threshold as the present block began.
    in_incident: bool,
}

impl Threshold {
    pub fn new(signals: usize, modelled: bool) -> Self {
        let zero = Lanes::default();
        let peaks = vec![Peaks::default(); signals.min(LANES)];
        Self { peak: zero, inverse: zero, gain: zero, peaks, left: 0.0, budget: Budget::default(), modelled }
    }

    pub fn same_shape(&self, other: &Self) -> bool {
        self.peaks.len() == other.peaks.len()
    }

    /// Judges and learns z-scores that stand for `rows` rows. NaN is a missing value.
    #[inline(always)]
    pub fn judge<S: Simd>(&mut self, z: f32x16<S>, rows: f32, conditions: &Conditions<'_>) -> Judged<S> {
        let simd = z.simd;
        let z = keep(z.simd_gt(0.0), z);
        if self.left <= 0.0 {
            out_of_line!(simd, self.next_block(&z.to_array(), conditions));
        }
        if conditions.learning {
            self.left -= rows;
            self.peak.set(self.peak.get(simd).max(z));
        }
        Judged { excess: self.excess(z), ratio: z * self.inverse.get(simd) }
    }

    /// How far z-scores of these signals exceed what is ordinary.
    #[inline(always)]
    pub fn excess<S: Simd>(&self, z: f32x16<S>) -> f32x16<S> {
        let excess = z * self.gain.get(z.simd) - TUNING.margin;
        keep(excess.simd_gt(0.0), excess)
    }

    fn next_block(&mut self, z: &[f32; LANES], conditions: &Conditions<'_>) {
        // The budget is shared among the channels, and among the few independent signals of each.
        let budget = self.budget.blocks(conditions.alarm, conditions.time) * conditions.channels * TUNING.signals;
        let ratios: [f32; LANES] = std::array::from_fn(|lane| self.peak.0[lane] * self.inverse.0[lane]);
        let disturbed = self.modelled && ratios.iter().any(|&ratio| ratio > 1.0);
        for (lane, peaks) in self.peaks.iter_mut().enumerate() {
            let (peak, inverse) = (self.peak.0[lane], self.inverse.0[lane]);
            let is_bystander = disturbed && ratios[lane] <= 1.0 && peaks.blocks > RANK as u32;
            if peak > 0.0 && !peaks.in_incident && !is_bystander {
                peaks.add(peak.min(1.0 / inverse));
            }
            peaks.in_incident = z[lane] * inverse > 1.0;
            let doubt = if self.modelled { TUNING.prior } else { 0.5 } / (peaks.blocks + 1) as f32;
            let usual = exp(peaks.usual) - 1.0;
            self.inverse.0[lane] = 1.0 / (peaks.threshold(usual, budget, conditions.alarm.sensitivity) * (1.0 + doubt));
            self.gain.0[lane] = TUNING.clip / (exp(peaks.common) - 1.0).max(TUNING.clip);
        }
        (self.peak, self.left) = (Lanes::default(), BLOCK);
    }
}

impl Peaks {
    /// The blocks that count. The earliest seventh never does, since a young node is surprised by everything.
    fn window(&self) -> f32 {
        ((self.blocks - self.blocks / 7) as f32).min(HISTORY)
    }

    fn add(&mut self, peak: f32) {
        let (logarithm, rate) = (ln(1.0 + peak), 1.0 / (self.window() + 2.0));
        if peak > IDLE {
            self.usual += (logarithm - self.usual) * rate;
        }
        let rate = if logarithm > self.common { (2.0 * rate).min(0.5) } else { rate };
        self.common += (logarithm - self.common) * rate;
        self.blocks = self.blocks.saturating_add(1);
        let (blocks, window) = (self.blocks, self.window());
        self.highest.retain(|&(_, block)| (blocks.saturating_sub(block) as f32) < window);
        let rank = self.highest.partition_point(|&(higher, _)| higher >= peak);
        if rank < 2 * RANK {
            self.highest.truncate(2 * RANK - 1);
            self.highest.insert(rank, (peak, blocks));
        }
    }

    /// The z-score that one in `budget` blocks is expected to exceed.
    ///
    /// Gaussian noise needs about the same threshold whatever the budget. Whatever a high peak has over that of such noise is
    /// extrapolated as a power law, whose exponent is fixed because so few peaks cannot tell it.
    fn threshold(&self, usual: f32, budget: f32, sensitivity: f32) -> f32 {
        let (window, sensitivity) = (self.window(), sensitivity.max(1.0));
        let rank = (2 + (window / SAMPLE) as usize).min(RANK);
        let high = self.highest.get(rank - 1).map_or(0.0, |&(peak, _)| peak);
        // The sensitivity divides the surprise in nats. A report applies its root to every ratio, as suits a Gaussian tail.
        let nats = ln((budget * rank as f32 / (window + 1.0)).clamp(1.0, 1e30)) / sensitivity;

        let growth = exp((TUNING.tail * nats).min(30.0)) * sensitivity.sqrt();
        // Its threshold rises by one for each factor of a thousand in the budget.
        let gaussian = TUNING.threshold - 1.0 + ln(budget.clamp(1.0, 1e30)) / ln(1000.0);
        let noise = TUNING.threshold / TUNING.clearly;
        let light = (TUNING.clearly * usual).min(noise);
        gaussian.max(gaussian * light / noise + (high - light).max(0.0) * growth)
    }
}
