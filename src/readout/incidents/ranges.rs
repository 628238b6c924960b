//! What each channel has done outside of incidents, in its own unit.

use serde::{Deserialize, Serialize};

use super::incident::Moment;
use crate::kinds::TUNING;
use crate::numeric::{greater, lesser};

/// A reading counts as healthy one to two blocks later, since a fault begins before its incident does.
const BLOCK: u64 = 128;
/// Beyond a range by this share of its width is clearly outside.
const MARGIN: f64 = 0.1;
/// The readings that roughness averages over.
const SPAN: u32 = (TUNING.quiet / 2.0) as u32;

/// What is measured on a channel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Feature {
    Value,
    /// The recent mean of the root of each step.
    Roughness,
}

/// It is empty at first.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Range {
    pub low: f64,
    pub high: f64,
}

impl Default for Range {
    fn default() -> Self {
        Self { low: f64::INFINITY, high: f64::NEG_INFINITY }
    }
}

impl Range {
    #[inline]
    pub fn add(&mut self, value: f64) {
        if !value.is_nan() {
            (self.low, self.high) = (lesser(self.low, value), greater(self.high, value));
        }
    }

    /// The end that `value` is clearly beyond.
    pub fn passed(self, value: f64) -> Option<f64> {
        let margin = MARGIN * (self.high - self.low);
        let ends = [(self.high, value - self.high), (self.low, self.low - value)];
        ends.into_iter().find(|&(_, beyond)| margin >= 0.0 && beyond > margin).map(|(end, _)| end)
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Channel {
    /// `None` for one that has never reported, which is not dead either.
    last: Option<f64>,
    pub missing_since: Option<Moment>,
    roughness: f64,
    steps: u32,
    /// By feature: the ranges of the present block, of the one before, and of all earlier ones.
    current: [Range; 2],
    pub recent: [Range; 2],
    pub healthy: [Range; 2],
}

impl Channel {
    #[inline]
    pub fn update(&mut self, value: f64, moment: &Moment) {
        if value.is_nan() {
            if self.last.is_some() && self.missing_since.is_none() {
                self.missing_since = Some(moment.clone());
            }
        } else {
            self.missing_since = None;
            if let Some(last) = self.last.replace(value) {
                self.steps = self.steps.saturating_add(1);
                let root = (value - last).abs().min(f64::MAX).sqrt();
                self.roughness += (root - self.roughness) / f64::from(self.steps.min(SPAN));
                // Arithmetic on the smallest floats is slow.
                self.roughness = if self.roughness < f64::MIN_POSITIVE.sqrt() { 0.0 } else { self.roughness };
            }
            let features = self.features();
            self.current.iter_mut().zip(features).for_each(|(range, feature)| range.add(feature));
        }
        if moment.row.is_multiple_of(BLOCK) {
            let settled = std::mem::replace(&mut self.recent, std::mem::take(&mut self.current));
            for (healthy, settled) in self.healthy.iter_mut().zip(settled) {
                *healthy = Range { low: healthy.low.min(settled.low), high: healthy.high.max(settled.high) };
            }
        }
    }

    /// The present value of each feature, or NaN.
    #[inline]
    pub fn features(&self) -> [f64; 2] {
        match self.last.filter(|_| self.missing_since.is_none()) {
            Some(value) => [value, if self.steps < SPAN { f64::NAN } else { self.roughness }],
            None => [f64::NAN; 2],
        }
    }

    /// Keeps the latest rows out of what is healthy.
    pub fn exclude_recent(&mut self) {
        (self.current, self.recent) = <_>::default();
    }
}
