//! The view that tells how abnormal a group of channels is.

use serde::{Deserialize, Serialize};

use super::regression::Regression;
use super::running::{Opening, approach, follow};
use crate::model::Settings;

/// How many frames a channel's statistics average over.
const MEMORY: f32 = 16000.0;
/// How many frames pass between two fits of the scales and the regression.
const REFIT: u32 = 64;
/// A value counts as at most so many standard deviations from its mean...
const REACH: f32 = 30.0;
/// ...and is learned as at most so many.
const LEARNED_REACH: f32 = 10.0;
/// How many frames the offset averages over.
const OFFSET_SPAN: f32 = 5.0;
/// The offset follows a jump of this squared size half-way at once, so that a spike leaves no trail.
const LEAP: f32 = 1000.0;
/// How many frames the roughness averages over.
const ROUGHNESS_SPAN: f32 = 16.0;
/// One step counts for at most so many times the usual roughness.
const POWER: f32 = 1.0;
/// The least spread of a feature, in standard deviations of its channel.
const FINEST: f32 = 0.01;
/// A channel's spread is trusted once it has been watched for about so many times as long as it takes to wander.
const WANDERINGS: f32 = 10.0;
/// A value within so many standard deviations of its mean is familiar.
const FAMILIAR: f32 = 3.0;
const STATES: f32 = 8.0;
const RESOLUTION: f32 = 1.0;
const NOVELTY: f32 = 6.0;
const STATE_MEMORY: f32 = 4000.0;

/// Shows a node three features of each channel in a group, each in its own standard deviations.
///
/// The *offset* is the recent mean of how far the channel is from what the others imply. The *jump* is how far this frame
/// departs from that offset. The *roughness* is the recent size of the channel's steps.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Relations {
    channels: Vec<Channel>,
    regression: Regression,
    /// The latest values in standard deviations. One that is missing drifts to what the others imply.
    standard: Vec<f32>,
    residuals: Vec<f32>,
    /// Room for the values that the regression learns.
    lesson: Vec<f32>,
    frames: u32,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Channel {
    opening: Opening,
    count: f32,
    mean: f64,
    variance: f64,
    /// One over the standard deviation, as last fitted.
    scale: f64,
    /// The latest step, in standard deviations.
    step: f32,
    features: [Feature; Relations::FEATURES],
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Feature {
    now: f32,
    mean: f32,
    variance: f32,
    scale: f32,
}

impl Relations {
    pub const FEATURES: usize = 3;
    /// The most channels in a default group. A group's cost grows as the square of its size.
    pub const GROUP: usize = 48;
    /// The most channels in any group.
    pub const MOST: usize = 1024;

    pub fn settings() -> Settings {
        let (states, replace) = (STATES as usize, true);
        Settings { states, resolution: RESOLUTION, novelty: NOVELTY, memory: STATE_MEMORY, replace, ..<_>::default() }
    }

    pub fn new(channels: usize) -> Self {
        let zeros = vec![0.0; Regression::padded(channels)];
        Self {
            channels: vec![Channel::default(); channels],
            regression: Regression::new(channels),
            standard: zeros.clone(),
            residuals: zeros.clone(),
            lesson: zeros,
            frames: 0,
        }
    }

    pub fn same_shape(&self, other: &Self) -> bool {
        let shape = |it: &Self| [it.channels.len(), it.standard.len(), it.residuals.len(), it.lesson.len()];
        shape(self) == shape(other) && self.regression.same_shape(&other.regression)
    }

    pub fn see(&mut self, values: &[f64], observation: &mut [f32]) {
        let latest = self.standard.iter_mut().zip(&self.residuals);
        for ((channel, &value), (standard, residual)) in self.channels.iter_mut().zip(values).zip(latest) {
            if value.is_finite() {
                let now = channel.standardise(value);
                (channel.step, *standard) = (now - *standard, now);
            } else {
                follow(standard, (*standard - residual).clamp(-REACH, REACH), 0.1);
            }
        }
        self.regression.residuals(&self.standard, &mut self.residuals);
        let seen = observation.as_chunks_mut().0.iter_mut().zip(&self.residuals);
        for ((channel, value), (seen, &residual)) in self.channels.iter_mut().zip(values).zip(seen) {
            *seen = if value.is_finite() { channel.see(residual) } else { [f32::NAN; Self::FEATURES] };
        }
    }

    /// Learns those of the values just seen that are still there.
    pub fn learn(&mut self, values: &[f64]) {
        let lessons = self.lesson.iter_mut().zip(&self.standard);
        for ((channel, &value), (lesson, standard)) in self.channels.iter_mut().zip(values).zip(lessons) {
            let learned = channel.opening.admit(value).map(|value| channel.learn(value));
            *lesson = if learned.is_some() { standard.clamp(-LEARNED_REACH, LEARNED_REACH) } else { 0.0 };
        }
        self.regression.learn(&self.lesson);
        self.frames = self.frames.wrapping_add(1);
        if self.frames.is_multiple_of(REFIT) {
            self.regression.solve();
            self.channels.iter_mut().for_each(Channel::refit);
        }
    }

    /// How many frames of a channel have been learned, up to its memory.
    pub fn experience(&self, channel: usize) -> f32 {
        self.channels[channel].count
    }

    /// Whether a channel's latest value is outside its usual range, whatever the others do.
    pub fn is_unfamiliar(&self, channel: usize) -> bool {
        self.standard[channel].abs() > FAMILIAR
    }

    /// The value that the others imply for a channel.
    pub fn value(&self, channel: usize) -> f64 {
        let Channel { mean, variance, .. } = self.channels[channel];
        mean + f64::from(self.standard[channel] - self.residuals[channel]) * variance.sqrt()
    }

    pub fn reset(&mut self) {
        self.standard.fill(0.0);
        self.residuals.fill(0.0);
        let features = self.channels.iter_mut().flat_map(|channel| &mut channel.features);
        features.for_each(|feature| feature.now = feature.mean);
    }
}

impl Channel {
    #[inline(always)]
    fn standardise(&self, value: f64) -> f32 {
        let standard = (((value - self.mean) * self.scale) as f32).clamp(-REACH, REACH);
        if standard.abs() > 1e-6 { standard } else { 0.0 }
    }

    #[inline(always)]
    fn see(&mut self, residual: f32) -> [f32; Relations::FEATURES] {
        let [offset, jump, roughness] = &mut self.features;
        jump.now = residual - offset.now;
        let size = (jump.now * jump.scale).powi(2);
        follow(&mut offset.now, residual, (size + LEAP / OFFSET_SPAN) / (size + LEAP));
        let step = self.step.abs().sqrt();
        let step = if POWER > 0.0 { step.sqrt() } else { step };
        follow(&mut roughness.now, step, 1.0 / ROUGHNESS_SPAN);
        self.features.map(|feature| (feature.now - feature.mean) * feature.scale)
    }

    #[inline(always)]
    fn learn(&mut self, value: f64) {
        if self.count == 0.0 {
            self.mean = value;
        }
        self.count = (self.count + 1.0).min(MEMORY);
        let (share, mut gap) = (1.0 / self.count, value - self.mean);
        let is_open = self.opening.is_over();
        if is_open && self.variance > 0.0 && gap * gap > f64::from(LEARNED_REACH * LEARNED_REACH) * self.variance {
            gap = (f64::from(LEARNED_REACH) * self.variance.sqrt()).copysign(gap);
        }
        let (first_change, target) = (self.variance == 0.0 && gap != 0.0, self.mean + gap);
        approach(&mut self.mean, target, share.into());
        approach(&mut self.variance, gap * gap, share.into());
        if is_open {
            // The features meant nothing while the channel had no scale.
            let share = if self.count < 100.0 { 1.0 / (self.count - 28.0).max(1.0) } else { share };
            for feature in &mut self.features {
                let (now, gap) = (feature.now, feature.now - feature.mean);
                follow(&mut feature.mean, now, share);
                follow(&mut feature.variance, gap * gap, share);
            }
        }
        if first_change || self.count <= REFIT as f32 {
            self.refit();
        }
    }

    fn refit(&mut self) {
        if self.count == 0.0 {
            return;
        }
        self.scale = 1.0 / self.variance.sqrt().max(1e-140);
        for feature in &mut self.features {
            feature.scale =
                if self.count >= REFIT as f32 { 1.0 / (feature.variance + FINEST * FINEST).sqrt() } else { 0.0 };
        }
        // A channel that wanders slowly has not yet shown how far it goes.
        let [offset, jump, _] = &mut self.features;
        let doubt = WANDERINGS * OFFSET_SPAN * OFFSET_SPAN * offset.variance / ((jump.variance + 1e-9) * self.count);
        offset.scale /= (1.0 + doubt * doubt).sqrt();
    }
}
