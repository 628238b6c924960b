//! Each of a group of standardised channels, predicted from all the others.

use fearless_simd::{Level, f32x16, prelude::*};
use serde::{Deserialize, Serialize};

use crate::kinds::tuning::TUNING;
use crate::numeric::{LANES, Lanes, filled, flat, flat_mut, with_simd};

/// Ridge regression of every channel on the rest. The inverse of the correlation matrix holds all of them at once.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Regression {
    channels: usize,
    count: f32,
    /// The sums of products of two channels, in rows padded to whole vectors.
    products: Box<[Lanes]>,
    /// Row `i` holds what channel `i` adds to each residual.
    weights: Box<[Lanes]>,
}

impl Regression {
    /// Refuses more channels than a matrix should be inverted for.
    pub fn check(channels: usize) -> Result<usize, &'static str> {
        if channels <= 1024 { Ok(channels) } else { Err("takes at most 1,024 channels") }
    }

    /// `ridge`, for each channel of the group, shrinks the predictions, so that a fault on one channel shows less on those
    /// that resemble it.
    pub fn new(channels: usize, ridge: f32) -> Self {
        let zeros = filled(channels * Self::padded(channels), 0.0, 0.0);
        let mut regression = Self { channels, count: 1.0, products: zeros.clone(), weights: zeros };
        with_simd!(Level::new(), simd => regression.solve(simd, ridge));
        regression
    }

    /// The length of the slices that the other methods take. They are zero beyond the channels.
    pub fn padded(channels: usize) -> usize {
        channels.next_multiple_of(LANES)
    }

    /// How many frames the correlations rest on.
    pub fn count(&self) -> f32 {
        self.count
    }

    pub fn same_shape(&self, other: &Self) -> bool {
        let shape = |it: &Self| (it.channels, it.products.len(), it.weights.len());
        shape(self) == shape(other)
    }

    /// Writes how far each value is from what the others imply.
    #[inline(always)]
    pub fn residuals<S: Simd>(&self, simd: S, values: &[f32], residuals: &mut [f32]) {
        let blocks = values.len() / LANES;
        for (block, residuals) in residuals.as_chunks_mut::<LANES>().0.iter_mut().enumerate() {
            let mut sum = f32x16::splat(simd, 0.0);
            for (row, &value) in self.weights.chunks_exact(blocks).zip(values) {
                sum += row[block].get(simd) * value;
            }
            sum.store_array(residuals);
        }
    }

    /// Counts one frame. Residuals change only at the next [`solve`](Self::solve).
    #[inline(always)]
    pub fn learn<S: Simd>(&mut self, simd: S, values: &[f32]) {
        self.count += 1.0;
        add_outer(simd, &mut self.products, values, values);
    }

    #[inline(always)]
    pub fn solve<S: Simd>(&mut self, simd: S, ridge: f32) {
        let (channels, width) = (self.channels, Self::padded(self.channels));
        let products = flat_mut(&mut self.products);
        if self.count > 1.1 * TUNING.memory {
            let kept = TUNING.memory / self.count;
            products.iter_mut().for_each(|sum| *sum = if sum.abs() > 1e-9 { *sum * kept } else { 0.0 });
            self.count = TUNING.memory;
        }
        let mut scales = smallvec::from_elem::<_, 64>(0.0, width);
        for (channel, scale) in scales[..channels].iter_mut().enumerate() {
            *scale = 1.0 / (products[channel * (width + 1)] + 1e-3 * self.count).sqrt();
        }
        let rows = flat_mut(&mut self.weights).chunks_exact_mut(width).zip(products.chunks_exact(width));
        for (channel, (weights, products)) in rows.enumerate() {
            for ((weight, product), scale) in weights.iter_mut().zip(products).zip(&scales) {
                *weight = product * scale * scales[channel];
            }
            // Correlations from few frames are mostly chance, so they shrink more.
            weights[channel] = 1.0 + channels as f32 * (ridge + 1.0 / self.count);
        }
        self.invert(simd, width);
        for (channel, scale) in scales[..channels].iter_mut().enumerate() {
            *scale = 1.0 / flat(&self.weights)[channel * (width + 1)];
        }
        for weights in flat_mut(&mut self.weights).chunks_exact_mut(width) {
            weights.iter_mut().zip(&scales).for_each(|(weight, scale)| *weight *= scale);
        }
    }

    /// After a [`solve`](Self::solve) in which the variable `half` places after each channel is its own past: takes that out
    /// of the channel's prediction, or a lasting fault would explain itself.
    pub fn exclude_own_past(&mut self, half: usize) {
        let (width, count) = (Self::padded(self.channels), self.count);
        let spread = |at: usize| (flat(&self.products)[at * (width + 1)] + 1e-3 * count).sqrt();
        let weights = flat_mut(&mut self.weights);
        for (channel, past) in (0..half).zip(half..self.channels) {
            let (leaning, back) = (weights[past * width + channel], weights[channel * width + past]);
            for row in weights.chunks_exact_mut(width) {
                row[channel] = (row[channel] - leaning * row[past]) / (1.0 - leaning * back);
            }
        }
        // The weights are those of correlations, and an average varies less than its channel.
        for (channel, past) in (0..half).zip(half..self.channels) {
            let gain = spread(channel) / spread(past);
            weights[past * width..][..width].iter_mut().for_each(|weight| *weight *= gain);
        }
    }

    /// Gauss-Jordan elimination in place. The ridge keeps every pivot well above zero.
    #[inline(always)]
    fn invert<S: Simd>(&mut self, simd: S, width: usize) {
        for channel in 0..self.channels {
            let mut pivot = Row::from(&flat(&self.weights)[channel * width..][..width]);
            let scale = 1.0 / pivot[channel];
            // With this entry, one addition a row also writes the inverse's column.
            pivot[channel] += 1.0;
            let factors: Row = flat(&self.weights).chunks_exact(width).map(|row| -row[channel] * scale).collect();
            add_outer(simd, &mut self.weights, &factors, &pivot);
            pivot[channel] = 1.0;
            let row = flat_mut(&mut self.weights)[channel * width..].iter_mut();
            row.zip(&pivot).for_each(|(weight, old)| *weight = old * scale);
        }
    }
}

/// A number for each channel, on the stack for a default group.
type Row = smallvec::SmallVec<f32, 64>;

/// Adds to each of the `rows` its factor times `values`.
#[inline(always)]
fn add_outer<S: Simd>(simd: S, rows: &mut [Lanes], factors: &[f32], values: &[f32]) {
    for (block, values_here) in values.as_chunks::<LANES>().0.iter().enumerate() {
        let values_here = f32x16::load_array_ref(simd, values_here);
        for (row, &factor) in rows.chunks_exact_mut(values.len() / LANES).zip(factors) {
            row[block].set(row[block].get(simd) + values_here * factor);
        }
    }
}
