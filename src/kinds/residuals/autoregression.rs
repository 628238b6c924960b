//! Each of sixteen channels, predicted from its own past.

use fearless_simd::{f32x16, mask32x16, prelude::*};
use serde::{Deserialize, Serialize};

use crate::kinds::tuning::{SAMPLE, TUNING};
use crate::numeric::{Lanes, flush, keep};

/// The readings that a prediction rests on.
const ORDER: usize = 16;

/// Normalised least mean squares, with errors clipped so that a spike leaves the weights alone.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Autoregression {
    /// The latest readings, newest first, less the newest.
    past: [Lanes; ORDER],
    weights: [Lanes; ORDER],
    /// The steps since the start or a break, up to the order.
    filled: Lanes,
    count: Lanes,
    /// The mean size of an error, and the mean energy of the past readings.
    error: Lanes,
    energy: Lanes,
}

impl Autoregression {
    /// Returns each step's error, or NaN while there is no prediction. `broken` marks a reading that has no step.
    #[inline(always)]
    pub fn update<S: Simd>(&mut self, step: f32x16<S>, broken: mask32x16<S>, learning: bool) -> f32x16<S> {
        let (simd, zero) = (step.simd, f32x16::splat(step.simd, 0.0));
        let (present, filled) = (!step.is_nan(), self.filled.get(simd));
        let mut mean = zero;
        for past in &self.past {
            mean += past.get(simd);
        }
        mean *= 1.0 / ORDER as f32;
        let (mut prediction, mut energy) = (zero, zero);
        for (past, weight) in self.past.iter().zip(&self.weights) {
            let centred = past.get(simd) - mean;
            prediction += weight.get(simd) * centred;
            energy += centred * centred;
        }
        let ready = present & filled.simd_ge(ORDER as f32);
        let error = keep(ready, step - prediction);
        let gain = if learning { self.gain(error, energy, ready) } else { zero };

        let mut newer = keep(present, step);
        for (past, weight) in self.past.iter_mut().zip(&mut self.weights) {
            let old = past.get(simd);
            weight.set(flush(weight.get(simd) + (old - mean) * gain));
            past.set(present.select(newer - step, old));
            newer = old;
        }
        self.filled.set(keep(!broken, present.select((filled + 1.0).min(ORDER as f32), filled)));
        ready.select(error, f32x16::splat(simd, f32::NAN))
    }

    /// By how much each weight is to move, for each unit of its reading.
    #[inline(always)]
    fn gain<S: Simd>(&mut self, error: f32x16<S>, energy: f32x16<S>, ready: mask32x16<S>) -> f32x16<S> {
        let simd = error.simd;
        let (count, usual, usual_energy) = (self.count.get(simd), self.error.get(simd), self.energy.get(simd));
        let rate = keep(ready, f32x16::splat(simd, 1.0) / (count + 1.0));
        self.count.set(ready.select((count + 1.0).min(SAMPLE * SAMPLE), count));
        let limit = usual * (TUNING.clip + 1.0);
        let error = usual.simd_gt(1e-9).select(error.min(limit).max(-limit), error);
        self.error.set(flush(usual + (error.abs() - usual) * rate));
        let clipped = usual_energy.simd_gt(0.0).select(energy.min(usual_energy * (TUNING.clip * TUNING.clip)), energy);
        let usual_energy = flush(usual_energy + (clipped - usual_energy) * rate);
        self.energy.set(usual_energy);
        // Young weights move faster.
        let step = f32x16::splat(simd, TUNING.brief) / (count + SAMPLE) + TUNING.learning_rate;
        flush(error * step / (energy + usual_energy + 1e-18))
    }
}
