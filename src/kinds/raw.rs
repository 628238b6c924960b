//! `raw`: each channel's value, centred and scaled by its own history.

use serde::{Deserialize, Serialize};

use super::api::{Frame, Inputs, Kind, Layout};
use crate::model::{Node, Settings};
use crate::numeric::Cpu;

/// How many frames the mean and variance average over.
const MEMORY: f64 = 10_000.0;
/// Observations are clamped to this many standard deviations.
const LIMIT: f64 = 30.0;

pub(super) struct Raw {
    scales: Vec<Scale>,
}

/// The running mean and variance of one channel.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Scale {
    count: f64,
    mean: f64,
    variance: f64,
}

impl Kind for Raw {
    const NAME: &str = "raw";
    type Saved = Vec<Scale>;

    fn layout(inputs: &Inputs<'_>) -> Result<Layout, &'static str> {
        Ok(Layout { forecasts: true, present_feature: true, ..Layout::new(inputs.leaf_channels()?) })
    }

    fn new(inputs: &Inputs<'_>, _: &Settings) -> Self {
        Self { scales: vec![Scale::default(); inputs.channels] }
    }

    #[inline(always)]
    fn observe(&mut self, _: impl Cpu, frame: &Frame<'_>, observation: &mut [f32]) -> Option<f32> {
        for ((seen, scale), &value) in observation.iter_mut().zip(&self.scales).zip(frame.values()) {
            let offset = if scale.count == 0.0 { value * 0.0 } else { value - scale.mean };
            *seen = (offset / scale.variance.sqrt().max(f64::MIN_POSITIVE)).clamp(-LIMIT, LIMIT) as f32;
        }
        Some(1.0)
    }

    #[inline(always)]
    fn learn(&mut self, _: impl Cpu, values: &[f64], _: &mut Node) {
        for (scale, value) in self.scales.iter_mut().zip(values).filter(|(_, value)| value.abs() < 1e150) {
            scale.count = (scale.count + 1.0).min(MEMORY);
            let offset = value - scale.mean;
            scale.mean += offset / scale.count;
            scale.variance += (offset * (value - scale.mean) - scale.variance) / scale.count;
        }
    }

    fn value(&self, channel: usize, mut observation: impl FnMut(usize) -> f32) -> f64 {
        let Scale { mean, variance, .. } = self.scales[channel];
        mean + f64::from(observation(channel)) * variance.sqrt()
    }

    fn save(&self) -> Vec<Scale> {
        self.scales.clone()
    }

    fn load(&mut self, scales: Vec<Scale>) -> bool {
        std::mem::replace(&mut self.scales, scales).len() == self.scales.len()
    }
}
