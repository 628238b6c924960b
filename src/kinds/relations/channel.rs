//! One channel of a `relations` node: its scale and its three features.

use serde::{Deserialize, Serialize};

use crate::kinds::parts::StartupFilter;
use crate::numeric::{approach, follow};

/// How many frames the statistics average over.
const MEMORY: f32 = 16000.0;
/// A value counts as at most this many standard deviations from its mean...
pub(super) const REACH: f32 = 100.0;
/// ...and is learned as at most this many...
const LEARNED_REACH: f32 = 2.2;
/// ...unless it follows more than this many others that were further out.
const RUN: u32 = 100;
/// The features are zero until this many frames have shown their spread.
const YOUNG: f32 = 64.0;
/// How many frames the offset averages over.
const OFFSET_SPAN: f32 = 7.0;
/// The offset follows a jump of this squared size half-way at once, so that a large spike leaves no trail.
const LEAP: f32 = 500.0;
/// How many frames the roughness averages over.
const ROUGHNESS_SPAN: f32 = 16.0;
/// The least spread of the offset and the jump, in the channel's standard deviations, and that of the roughness.
const FINEST: f32 = 0.05;
const FINEST_ROUGHNESS: f32 = 0.05;
/// An offset's spread is trusted once it has been watched for about this many times as long as it takes to wander.
const WANDERINGS: f32 = 6.0;
/// After this many frames a roughness is trusted half, by its variance.
const ROUGHNESS_TRUST: f32 = 1000.0;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Channel {
    startup: StartupFilter,
    count: f32,
    mean: f64,
    variance: f64,
    /// One over the standard deviation, as last fitted.
    scale: f64,
    last: Option<f64>,
    /// How many of the values learned in a row were beyond [`LEARNED_REACH`].
    beyond: u32,
    /// The offset, the jump and the roughness.
    features: [Feature; Self::FEATURES],
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Feature {
    now: f32,
    mean: f32,
    variance: f32,
    scale: f32,
}

impl Channel {
    pub const FEATURES: usize = 3;

    #[inline(always)]
    pub fn standardise(&self, value: f64) -> f32 {
        self.deviations(value - self.mean)
    }

    /// The value that lies `standard` standard deviations from the mean.
    pub fn value(&self, standard: f32) -> f64 {
        self.mean + f64::from(standard) * self.variance.sqrt()
    }

    #[inline(always)]
    fn deviations(&self, gap: f64) -> f32 {
        let deviations = ((gap * self.scale) as f32).clamp(-REACH, REACH);
        if deviations.abs() > 1e-6 { deviations } else { 0.0 }
    }

    /// Takes in a frame in which the channel is `residual` standard deviations from what the others imply.
    #[inline(always)]
    pub fn observe(&mut self, value: f64, residual: f32) {
        let step = self.last.replace(value).map(|last| self.deviations(value - last));
        let [offset, jump, roughness] = &mut self.features;
        jump.now = residual - offset.now;
        let size = jump.now * jump.scale;
        follow(&mut offset.now, residual, (size * size + LEAP / OFFSET_SPAN) / (size * size + LEAP));
        if let Some(step) = step {
            // Under the fourth root a spike counts for little, and steps of zero stand out.
            follow(&mut roughness.now, step.abs().sqrt().sqrt(), 1.0 / ROUGHNESS_SPAN);
        }
    }

    /// The latest features, each in its own standard deviations.
    #[inline(always)]
    pub fn features(&self) -> [f32; Self::FEATURES] {
        let [offset, jump, roughness] = &self.features;
        [offset.standardised(), jump.standardised(), roughness.standardised()]
    }

    /// Learns the value just seen, and returns whether there was one to learn.
    #[inline(always)]
    pub fn learn(&mut self, value: f64) -> bool {
        let Some(value) = self.startup.admit(value) else { return false };
        if self.count == 0.0 {
            self.mean = value;
        }
        self.count = (self.count + 1.0).min(MEMORY);
        let (share, mut gap, was_constant) = (1.0 / self.count, value - self.mean, self.variance == 0.0);
        if self.startup.is_over() {
            let most = f64::from(LEARNED_REACH * LEARNED_REACH) * self.variance;
            self.beyond = if gap * gap > most { self.beyond.saturating_add(1) } else { 0 };
            if (1..=RUN).contains(&self.beyond) && !was_constant {
                gap = most.sqrt().copysign(gap);
            }
            // The features meant nothing during the opening, so their averages leave it out.
            let share = 1.0 / (self.count + 3.0 - f32::from(StartupFilter::LENGTH)).max(1.0);
            for feature in &mut self.features {
                let gap = feature.now - feature.mean;
                follow(&mut feature.mean, feature.now, share);
                follow(&mut feature.variance, gap * gap, share);
            }
        }
        let target = self.mean + gap;
        approach(&mut self.mean, target, share.into());
        approach(&mut self.variance, gap * gap, share.into());
        if self.count <= YOUNG || was_constant && gap != 0.0 {
            self.refit();
        }
        true
    }

    /// Brings the scales up to date with the statistics, and returns by what factor that changes each feature.
    pub fn refit(&mut self) -> [f32; Self::FEATURES] {
        if self.count == 0.0 {
            return [1.0; Self::FEATURES];
        }
        let scale = 1.0 / self.variance.sqrt().max(1e-140);
        // The features keep their meaning in the channel's own units.
        let gain = (scale / std::mem::replace(&mut self.scale, scale)).clamp(0.5, 2.0) as f32;
        for (feature, gain) in self.features.iter_mut().zip([gain, gain, gain.sqrt().sqrt()]) {
            (feature.now, feature.mean) = (feature.now * gain, feature.mean * gain);
            (feature.variance, feature.scale) = (feature.variance * gain * gain, feature.scale / gain);
        }
        if self.count < YOUNG {
            return [1.0; Self::FEATURES];
        }
        let [offset, jump, roughness] = &mut self.features;
        // A channel that wanders slowly has not yet shown how far it goes.
        let wandering = OFFSET_SPAN * OFFSET_SPAN * offset.variance / (jump.variance + 1e-9);
        let doubt = WANDERINGS * wandering / self.count;
        [
            offset.refit(FINEST, 1.0 + doubt * doubt),
            jump.refit(FINEST, 1.0),
            roughness.refit(FINEST_ROUGHNESS, 1.0 + ROUGHNESS_TRUST / self.count),
        ]
    }

    /// How many frames have been learned, up to the memory.
    pub fn experience(&self) -> f32 {
        self.count
    }

    pub fn reset(&mut self) {
        self.last = None;
        self.features.iter_mut().for_each(|feature| feature.now = feature.mean);
    }
}

impl Feature {
    #[inline(always)]
    fn standardised(&self) -> f32 {
        (self.now - self.mean) * self.scale
    }

    fn refit(&mut self, finest: f32, widening: f32) -> f32 {
        let old = self.scale;
        self.scale = 1.0 / ((self.variance + finest * finest) * widening).sqrt();
        if old > 0.0 { self.scale / old } else { 1.0 }
    }
}
