//! Frames that are images.

use super::frames::{Frames, Values};

impl Frames {
    /// Whether every value is a byte or is missing.
    pub(crate) fn holds_bytes(&self) -> bool {
        let Values::Floats(values) = &self.values else { return true };
        values.iter().all(|&value| !value.is_finite() || f64::from(value as u8) == value)
    }

    /// The images with each square of `side` pixels averaged into one. A square with a missing value is missing.
    pub(crate) fn shrunk(&self, sizes @ [width, height, depth, side]: [usize; 4]) -> Self {
        let values = match &self.values {
            Values::Bytes(bytes) => {
                Values::Bytes(shrink(bytes, sizes, |sum: u32, count| ((sum + count / 2) / count) as u8))
            }
            Values::Floats(floats) => Values::Floats(shrink(floats, sizes, |sum: f64, count| sum / f64::from(count))),
        };
        let width = width.div_ceil(side) * height.div_ceil(side) * depth;
        let (times, stamps, labels) = (self.times.clone(), self.stamps.clone(), self.labels.clone());
        Self { width, values, times, offsets: self.offsets.clone(), stamps, labels, episode: self.episode }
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
