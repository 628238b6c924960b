//! What happens to pixels on their way to a leaf.

use fearless_simd::prelude::*;

use super::frames::Values;
use super::{Frames, Grid};
use crate::numeric::lanes::{LANES, widen};

impl Grid {
    /// The brightest byte in standardised units. An image that uses the whole range has a spread of about 1.
    pub(crate) const WHITE: f32 = 4.0;
}

pub(super) const PER_LEVEL: f32 = Grid::WHITE / 255.0;
/// A patch with less variance than this, in standardised units, is not stretched to full contrast: it is mostly noise.
const FLAT: f32 = 0.25;

/// Bytes in standardised units.
#[inline(always)]
pub(super) fn brightness(values: &[f64], observation: &mut [f32]) {
    for (seen, &value) in observation.iter_mut().zip(values) {
        *seen = value as f32 * PER_LEVEL;
    }
}

/// The pattern of a patch, without its mean brightness and its contrast.
#[inline(always)]
pub(super) fn contrast(values: &[f64], observation: &mut [f32]) {
    // Sums of bytes are exact as integers, where the compiler is free to vectorise them.
    let (mut count, mut sum, mut squares) = (0u64, 0u64, 0u64);
    for &value in values {
        let byte = u64::from(value as u8);
        (count, sum, squares) = (count + u64::from(!value.is_nan()), sum + byte, squares + byte * byte);
    }
    let mean = sum as f64 / count as f64;
    let variance = (squares as f64 / count as f64 - mean * mean) as f32 * (PER_LEVEL * PER_LEVEL);
    let scale = PER_LEVEL / (variance + FLAT).sqrt();
    for (seen, &value) in observation.iter_mut().zip(values) {
        *seen = (value - mean) as f32 * scale;
    }
}

impl Frames {
    /// Writes the [`brightness`] of four neighbouring columns of a row from each of `starts`, if the frames are bytes.
    /// Returns whether they are.
    #[inline(always)]
    pub(crate) fn gather_brightness<S: Simd>(
        &self,
        simd: S,
        row: usize,
        starts: &[[u32; 4]],
        observation: &mut [f32],
    ) -> bool {
        let Values::Bytes(bytes) = &self.values else { return false };
        let row = &bytes[row * self.width..][..self.width];
        for (seen, starts) in observation.as_chunks_mut::<LANES>().0.iter_mut().zip(starts) {
            let mut fours = [[0; 4]; 4];
            for (four, &start) in fours.iter_mut().zip(starts) {
                four.copy_from_slice(&row[start as usize..start as usize + 4]);
            }
            (widen(simd, bytemuck::cast(fours)) * PER_LEVEL).store_array(seen);
        }
        true
    }

    /// Whether every value is a byte or is missing.
    pub(crate) fn holds_bytes(&self) -> bool {
        let Values::Floats(values) = &self.values else { return true };
        values.iter().all(|&value| !value.is_finite() || f64::from(value as u8) == value)
    }

    /// The images as the leaves of a fitted `grid` see them. A square with a missing value is missing.
    pub(crate) fn shrunk(&self, grid: &Grid) -> Self {
        let sizes @ [width, height, depth, side] = grid.sizes();
        let values = match &self.values {
            Values::Bytes(bytes) => {
                Values::Bytes(shrink(bytes, sizes, |sum: u32, count| ((sum + count / 2) / count) as u8))
            }
            Values::Floats(floats) => Values::Floats(shrink(floats, sizes, |sum: f64, count| sum / f64::from(count))),
        };
        let width = width.div_ceil(side) * height.div_ceil(side) * depth;
        let (times, stamps, labels) = (self.times.clone(), self.stamps.clone(), self.labels.clone());
        Self { width, values, times, stamps, labels, episode: self.episode }
    }
}

fn shrink<T: Copy, Sum>(images: &[T], [width, height, depth, side]: [usize; 4], mean: impl Fn(Sum, u32) -> T) -> Vec<T>
where
    Sum: Copy + Default + From<T> + std::ops::AddAssign,
{
    let (mut means, mut columns) = (Vec::new(), vec![Sum::default(); width * depth]);
    for band in images.chunks(width * height * depth).flat_map(|image| image.chunks(side * width * depth)) {
        columns.fill(Sum::default());
        for line in band.chunks(width * depth) {
            columns.iter_mut().zip(line).for_each(|(sum, &value)| *sum += value.into());
        }
        for square in columns.chunks(side * depth) {
            let count = (band.len() / (width * depth) * (square.len() / depth)) as u32;
            means.extend((0..depth).map(|colour| {
                let mut sum = Sum::default();
                square[colour..].iter().step_by(depth).for_each(|&column| sum += column);
                mean(sum, count)
            }));
        }
    }
    means
}
