//! The views that only the classifier needs: where a channel is, and whether it leads or follows another.

use serde::{Deserialize, Serialize};

use super::trend::{Stride, Trend};

/// How many values a [`Motion`] is measured against, for one channel and for a pair.
const SPANS: [f64; 2] = [1e6, 64.0];

/// For one channel, its smoothed level against its whole history. For two, how fast they circle each other, which is
/// above zero when the first runs ahead and does not depend on how wide or fast either swings.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Motion {
    swings: Vec<Option<Swing>>,
    stride: Stride,
}

/// A channel's trend, and the running mean and mean squares that standardise it.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Swing {
    trend: Trend,
    count: f64,
    mean: f64,
    squares: [f64; 2],
}

impl Motion {
    pub fn new(channels: usize) -> Self {
        Self { swings: vec![None; channels.min(2)], stride: Stride::default() }
    }

    pub fn fits(&self, fresh: &Self) -> bool {
        self.swings.len() == fresh.swings.len()
    }

    pub fn see(&mut self, values: &[f64]) {
        let span = SPANS[self.swings.len() - 1];
        for (swing, &value) in self.swings.iter_mut().zip(values).filter(|(_, value)| value.abs() < 1e150) {
            let first = || Swing { trend: Trend::at(value), count: 0.0, mean: value, squares: [0.0; 2] };
            swing.get_or_insert_with(first).follow(value, span);
            self.stride.hear();
        }
    }

    /// Ends a frame, and writes an observation if one is due.
    pub fn look(&mut self, observation: &mut [f32]) -> bool {
        observation[0] = match (self.stride.tick(), &self.swings[..]) {
            (true, [Some(only)]) => only.standardised()[0],
            (true, [Some(first), Some(second)]) => {
                let ([x, dx], [y, dy]) = (first.standardised(), second.standardised());
                x * dy - dx * y
            }
            _ => return false,
        };
        true
    }

    pub fn reset(&mut self) {
        self.stride = Stride::default();
    }
}

impl Swing {
    fn follow(&mut self, value: f64, span: f64) {
        // An outlier would otherwise set the scale for good.
        let limit =
            if self.count > 16.0 && self.squares[0] > 1e-190 { 30.0 * self.squares[0].sqrt() } else { f64::MAX };
        let value = self.mean + (value - self.mean).clamp(-limit, limit);
        self.count = (self.count + 1.0).min(span);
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
        let rounding = self.mean.abs() * 1e-13 + 1e-95;
        [0, 1].map(|index| (offsets[index] / (self.squares[index].sqrt() + rounding)).clamp(-8.0, 8.0) as f32)
    }
}
