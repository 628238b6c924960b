use serde::{Deserialize, Serialize};

use super::pixels;

/// How a node's inputs become its observation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum View {
    /// Each channel's value, centred and scaled by its own history.
    Raw,
    /// Brightness, in bytes.
    Pixels,
    /// The pattern in a patch of bytes, whatever its brightness and contrast.
    Contrast,
    /// The children's beliefs side by side.
    Beliefs,
    /// The view of a sensor's own leaf.
    Level,
}

impl View {
    pub(super) fn reads_channels(self) -> bool {
        self != Self::Beliefs
    }

    /// The length of the observation made from `inputs` channel values or belief entries.
    pub(super) fn dimensions(self, inputs: usize) -> usize {
        inputs
    }

    /// How many of a leaf's `channels`, from the first, it forecasts.
    pub(super) fn forecasts(self, channels: usize) -> usize {
        if matches!(self, Self::Raw | Self::Level) { channels } else { 0 }
    }
}

/// A [`View`] with what it remembers. NaN is a missing value, on the way in and on the way out.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Viewer {
    Scaled(Vec<Scale>),
    Pixels,
    Contrast,
    Beliefs,
}

impl Viewer {
    /// `inputs` counts the node's channels or its children's states.
    pub fn new(view: View, inputs: usize) -> Self {
        match view {
            View::Raw | View::Level => Self::Scaled(vec![Scale::default(); inputs]),
            View::Pixels => Self::Pixels,
            View::Contrast => Self::Contrast,
            View::Beliefs => Self::Beliefs,
        }
    }

    /// Whether a viewer that was loaded can stand in for `fresh`.
    pub fn fits(&self, fresh: &Self) -> bool {
        match (self, fresh) {
            (Self::Scaled(loaded), Self::Scaled(fresh)) => loaded.len() == fresh.len(),
            _ => std::mem::discriminant(self) == std::mem::discriminant(fresh),
        }
    }

    /// Makes a leaf's observation from the values of its channels.
    pub fn see(&mut self, values: &[f64], observation: &mut [f32]) {
        match self {
            Self::Scaled(scales) => {
                for ((seen, scale), &value) in observation.iter_mut().zip(scales).zip(values) {
                    *seen = scale.standardise(value);
                }
            }
            Self::Pixels | Self::Beliefs => pixels::brightness(values, observation),
            Self::Contrast => pixels::contrast(values, observation),
        }
    }

    /// Makes the part of a parent's observation that comes from the child whose states are `entries` of all inputs.
    pub fn see_child(&mut self, entries: std::ops::Range<usize>, belief: Option<&[f32]>, observation: &mut [f32]) {
        match belief {
            Some(belief) => observation[entries].copy_from_slice(belief),
            None => observation[entries].fill(f32::NAN),
        }
    }

    /// Learns from the values just seen.
    pub fn learn(&mut self, values: &[f64], _weight: f32) {
        if let Self::Scaled(scales) = self {
            scales.iter_mut().zip(values).for_each(|(scale, &value)| scale.learn(value));
        }
    }

    /// The value of a leaf's `channel`th channel that an observation stands for.
    pub fn value(&self, channel: usize, mut observation: impl FnMut(usize) -> f32) -> f64 {
        let seen = f64::from(observation(channel));
        match self {
            Self::Scaled(scales) => scales[channel].mean + seen * scales[channel].variance.sqrt(),
            Self::Pixels | Self::Contrast | Self::Beliefs => seen / f64::from(pixels::PER_LEVEL),
        }
    }

    /// Clears windows and pooling.
    pub fn reset(&mut self) {}
}

/// The running mean and variance of one channel.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Scale {
    count: f64,
    mean: f64,
    variance: f64,
}

impl Scale {
    fn standardise(&self, value: f64) -> f32 {
        let offset = if self.count == 0.0 { value * 0.0 } else { value - self.mean };
        (offset / self.variance.sqrt().max(f64::MIN_POSITIVE)).clamp(-30.0, 30.0) as f32
    }

    fn learn(&mut self, value: f64) {
        if value.abs() < 1e150 {
            self.count = (self.count + 1.0).min(10_000.0);
            let offset = value - self.mean;
            self.mean += offset / self.count;
            self.variance += (offset * (value - self.mean) - self.variance) / self.count;
        }
    }
}
