//! The view that tells how abnormal a group of channels is.

use fearless_simd::Simd;
use serde::{Deserialize, Serialize};

use super::channel::{Channel, REACH};
use super::regression::Regression;
use super::running::follow;
use crate::model::{Node, Rescale, Settings};

/// How many frames pass between two fits of the scales and the regression.
const REFIT: u32 = 64;
/// The regression learns a value as at most so many standard deviations.
const LESSON: f32 = 2.5;
/// A value within so many standard deviations of its mean is familiar.
const FAMILIAR: f32 = 3.0;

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

impl Relations {
    pub const FEATURES: usize = Channel::FEATURES;
    /// The most channels in a default group. A group's cost grows as the square of its size.
    pub const GROUP: usize = 48;
    /// The most channels in any group.
    pub const MOST: usize = 1024;

    /// A few states as wide as the features' own spread. Only a change that was accepted is novel enough to start one.
    pub fn settings() -> Settings {
        Settings { states: 8, resolution: 1.0, novelty: 4.0, memory: 4000.0, replace: true, ..Settings::default() }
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

    #[inline(always)]
    pub fn see<S: Simd>(&mut self, simd: S, values: &[f64], observation: &mut [f32]) {
        let latest = self.standard.iter_mut().zip(&self.residuals);
        for ((channel, &value), (standard, residual)) in self.channels.iter_mut().zip(values).zip(latest) {
            if value.is_finite() {
                *standard = channel.standardise(value);
            } else {
                follow(standard, (*standard - residual).clamp(-REACH, REACH), 0.1);
            }
        }
        self.regression.residuals(simd, &self.standard, &mut self.residuals);
        for ((channel, &value), &residual) in self.channels.iter_mut().zip(values).zip(&self.residuals) {
            if value.is_finite() {
                channel.see(value, residual);
            }
        }
        // A loop of its own, since reading as one vector what was just written field by field stalls the processor.
        for ((channel, value), seen) in self.channels.iter().zip(values).zip(observation.as_chunks_mut().0) {
            *seen = if value.is_finite() { channel.features() } else { [f32::NAN; Self::FEATURES] };
        }
    }

    /// Learns those of the values just seen that are still there. The states of `node` move with the features' units.
    #[inline(always)]
    pub fn learn<S: Simd>(&mut self, simd: S, values: &[f64], node: &mut Node) {
        let lessons = self.lesson.iter_mut().zip(&self.standard);
        for ((channel, &value), (lesson, standard)) in self.channels.iter_mut().zip(values).zip(lessons) {
            *lesson = if channel.learn(value) { standard.clamp(-LESSON, LESSON) } else { 0.0 };
        }
        self.regression.learn(simd, &self.lesson);
        self.frames = self.frames.wrapping_add(1);
        if self.frames.is_multiple_of(REFIT) {
            self.regression.solve(simd);
            for (dimension, gain) in self.channels.iter_mut().flat_map(Channel::refit).enumerate() {
                node.rescale(dimension, Rescale { gain, shift: 0.0 });
            }
        }
    }

    /// How many frames of a channel have been learned, up to its memory.
    pub fn experience(&self, channel: usize) -> f32 {
        self.channels[channel].experience()
    }

    /// Whether a channel's latest value is outside its usual range, whatever the others do.
    pub fn is_unfamiliar(&self, channel: usize) -> bool {
        self.standard[channel].abs() > FAMILIAR
    }

    /// The value that the others imply for a channel.
    pub fn value(&self, channel: usize) -> f64 {
        self.channels[channel].value(self.standard[channel] - self.residuals[channel])
    }

    pub fn reset(&mut self) {
        self.standard.fill(0.0);
        self.residuals.fill(0.0);
        self.channels.iter_mut().for_each(Channel::reset);
    }
}
