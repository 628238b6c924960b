//! Up to sixteen channels of a group, read side by side.

use fearless_simd::{f32x16, prelude::*};
use serde::{Deserialize, Serialize};

use super::signal::{Sample, Signal};
use crate::kinds::api::Conditions;
use crate::kinds::scoring::Baseline;
use crate::numeric::{LANES, Lanes};

/// The [`Sample`]s of one row, with NaN for the level and step of a channel that has none.
#[derive(Clone, Copy)]
pub(crate) struct Samples<S: Simd> {
    pub level: f32x16<S>,
    pub step: f32x16<S>,
    pub quantum: f32x16<S>,
    /// One bit for each reading that is a record, or part of a run of outliers.
    pub unfamiliar: u64,
    /// The mean and standard deviation of the levels before this one.
    pub mean: f32x16<S>,
    pub spread: f32x16<S>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Signals {
    signals: Vec<Signal>,
    pub scale: Baseline,
}

impl Signals {
    /// The sizes of the blocks that hold so many channels.
    pub fn blocks(channels: usize) -> impl Iterator<Item = usize> {
        (0..channels).step_by(LANES).map(move |first| (channels - first).min(LANES))
    }

    pub fn new(channels: usize) -> Self {
        Self { signals: vec![Signal::default(); channels], scale: Baseline::default() }
    }

    pub fn len(&self) -> usize {
        self.signals.len()
    }

    #[inline(always)]
    pub fn read<S: Simd>(&mut self, simd: S, values: &[f64], conditions: &Conditions<'_>) -> Samples<S> {
        let [mut levels, mut steps, mut quanta] = [f32::NAN, f32::NAN, 0.0].map(|fill| Lanes([fill; LANES]));
        let mut unfamiliar = self.scale.gated(simd).to_bitmask();
        for (lane, (signal, &value)) in self.signals.iter_mut().zip(values).enumerate().take(LANES) {
            if let Some(Sample { level, step, quantum, is_record }) = signal.next(value) {
                unfamiliar |= u64::from(is_record) << lane;
                (levels.0[lane], steps.0[lane], quanta.0[lane]) = (level, step, quantum);
            }
        }
        let (level, step, quantum) = (levels.get(simd), steps.get(simd), quanta.get(simd));
        let (mean, spread) = (self.scale.mean.get(simd), self.scale.variance.get(simd).sqrt());
        self.scale.update(level, quantum, conditions);
        Samples { level, step, quantum, unfamiliar, mean, spread }
    }

    /// See [`Signal::expected`].
    pub fn expected(&self, lane: usize, excess: f32) -> f64 {
        self.signals[lane].expected(excess)
    }

    pub fn reset(&mut self) {
        self.signals.iter_mut().for_each(Signal::reset);
    }
}
