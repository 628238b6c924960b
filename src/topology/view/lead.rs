//! Which of two channels runs ahead of the other.

use serde::{Deserialize, Serialize};

use super::trend::{Stride, Trend};

/// How many values a swing is measured against.
const SPAN: f64 = 64.0;

/// How fast two channels circle each other. Its sign tells which leads, however wide or fast either swings.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Lead {
    swings: [Option<Swing>; 2],
    stride: Stride,
}

/// A channel's trend, and the running mean and mean squares that standardise it.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Swing {
    /// The first value. The others are taken from it, which keeps rounding out of a large offset.
    origin: f64,
    trend: Trend,
    count: f64,
    mean: f64,
    squares: [f64; 2],
}

impl Lead {
    pub fn see(&mut self, values: &[f64]) {
        for (swing, &value) in self.swings.iter_mut().zip(values).filter(|(_, value)| value.abs() < 1e150) {
            let first = || Swing { origin: value, trend: Trend::at(0.0), count: 0.0, mean: 0.0, squares: [0.0; 2] };
            swing.get_or_insert_with(first).follow(value);
            self.stride.hear();
        }
    }

    /// Ends a frame, and writes an observation if one is due.
    pub fn look(&mut self, observation: &mut [f32]) -> bool {
        let (true, [Some(first), Some(second)]) = (self.stride.tick(), &self.swings) else { return false };
        let ([x, dx], [y, dy]) = (first.standardised(), second.standardised());
        observation[0] = x * dy - dx * y;
        true
    }
}

impl Swing {
    fn follow(&mut self, value: f64) {
        // An outlier would otherwise set the scale for thousands of frames.
        let varies = self.count > 16.0 && self.squares[0] > 1e-190;
        let limit = if varies { 10.0 * self.squares[0].sqrt() } else { f64::MAX };
        let value = self.mean + (value - self.origin - self.mean).clamp(-limit, limit);
        self.count = (self.count + 1.0).min(SPAN);
        self.trend.follow(value);
        self.mean += (value + 1e-100 - self.mean) / self.count;
        for (square, offset) in self.squares.iter_mut().zip([value - self.mean, self.trend.slope()]) {
            *square += (offset * offset + 1e-200 - *square) / self.count;
        }
    }

    /// The level and the slope, in standard deviations.
    fn standardised(&self) -> [f32; 2] {
        let offsets = [self.trend.level() - self.mean, self.trend.slope()];
        // Rounding alone must not count as a swing.
        let rounding = self.mean.abs() * 1e-10 + 1e-95;
        [0, 1].map(|index| (offsets[index] / (self.squares[index].sqrt() + rounding)).clamp(-8.0, 8.0) as f32)
    }
}
