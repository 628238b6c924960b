//! Each of a group of standardised channels, predicted from all the others.

use fearless_simd::{Level, dispatch, f32x16, prelude::*};
use serde::{Deserialize, Serialize};

const LANES: usize = 16;
/// Shrinks the predictions, so that a fault on one channel does not show much on those that resemble it. It is for
/// each channel of the group.
const RIDGE: f32 = 0.07;
/// How many frames the correlations average over.
const MEMORY: f32 = 16000.0;

/// Ridge regression of every channel on the rest. The inverse of the correlation matrix holds all of them at once.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Regression {
    channels: usize,
    count: f32,
    /// The sums of products of two channels, in rows padded to whole vectors.
    products: Vec<f32>,
    /// Row `i` holds what channel `i` adds to each residual.
    weights: Vec<f32>,
}

impl Regression {
    pub fn new(channels: usize) -> Self {
        let zeros = vec![0.0; channels * Self::padded(channels)];
        let mut regression = Self { channels, count: 1.0, products: zeros.clone(), weights: zeros };
        regression.solve();
        regression
    }

    /// The length of the slices that the other methods take. They are zero beyond the channels.
    pub fn padded(channels: usize) -> usize {
        channels.next_multiple_of(LANES)
    }

    pub fn same_shape(&self, other: &Self) -> bool {
        let shape = |it: &Self| (it.channels, it.products.len(), it.weights.len());
        shape(self) == shape(other)
    }

    /// Writes how far each value is from what the others imply.
    pub fn residuals(&self, values: &[f32], residuals: &mut [f32]) {
        let blocks = values.len() / LANES;
        dispatch!(Level::new(), simd => {
            for (block, residuals) in residuals.as_chunks_mut::<LANES>().0.iter_mut().enumerate() {
                let mut sum = f32x16::splat(simd, 0.0);
                for (row, &value) in self.weights.as_chunks::<LANES>().0.chunks_exact(blocks).zip(values) {
                    sum += f32x16::load_array_ref(simd, &row[block]) * value;
                }
                sum.store_array(residuals);
            }
        });
    }

    /// Counts one frame. Residuals change only at the next [`solve`](Self::solve).
    pub fn learn(&mut self, values: &[f32]) {
        self.count += 1.0;
        dispatch!(Level::new(), simd => {
            for (row, &value) in self.products.chunks_exact_mut(values.len()).zip(values) {
                add(simd, row, values, value);
            }
        });
    }

    pub fn solve(&mut self) {
        let (channels, width) = (self.channels, Self::padded(self.channels));
        if self.count > 1.1 * MEMORY {
            let kept = MEMORY / self.count;
            self.products.iter_mut().for_each(|sum| *sum = if sum.abs() > 1e-9 { *sum * kept } else { 0.0 });
            self.count = MEMORY;
        }
        let mut row = vec![0.0; width];
        for (channel, scale) in row[..channels].iter_mut().enumerate() {
            *scale = 1.0 / (self.products[channel * (width + 1)] + 1e-3 * self.count).sqrt();
        }
        let rows = self.weights.chunks_exact_mut(width).zip(self.products.chunks_exact(width));
        for (channel, (weights, products)) in rows.enumerate() {
            for ((weight, product), scale) in weights.iter_mut().zip(products).zip(&row) {
                *weight = product * scale * row[channel];
            }
            // Correlations from few frames are mostly chance, so they shrink more.
            weights[channel] = 1.0 + channels as f32 * (RIDGE + 1.0 / self.count);
        }
        self.invert(&mut row);
        for (channel, scale) in row[..channels].iter_mut().enumerate() {
            *scale = 1.0 / self.weights[channel * (width + 1)];
        }
        for weights in self.weights.chunks_exact_mut(width) {
            weights.iter_mut().zip(&row).for_each(|(weight, scale)| *weight *= scale);
        }
    }

    /// Gauss-Jordan elimination in place. The ridge keeps every pivot well above zero.
    fn invert(&mut self, pivot: &mut [f32]) {
        let width = pivot.len();
        dispatch!(Level::new(), simd => {
            for channel in 0..self.channels {
                pivot.copy_from_slice(&self.weights[channel * width..][..width]);
                let scale = 1.0 / pivot[channel];
                // With this entry, one addition a row also writes the inverse's column.
                pivot[channel] += 1.0;
                for row in self.weights.chunks_exact_mut(width) {
                    let factor = -row[channel] * scale;
                    add(simd, row, pivot, factor);
                }
                pivot[channel] = 1.0;
                self.weights[channel * width..].iter_mut().zip(&*pivot).for_each(|(weight, old)| *weight = old * scale);
            }
        });
    }
}

/// Adds `factor` times `values` to `row`.
#[inline(always)]
fn add<S: Simd>(simd: S, row: &mut [f32], values: &[f32], factor: f32) {
    for (sums, values) in row.as_chunks_mut::<LANES>().0.iter_mut().zip(values.as_chunks::<LANES>().0) {
        (f32x16::load_array_ref(simd, sums) + f32x16::load_array_ref(simd, values) * factor).store_array(sums);
    }
}
