//! What the slow views of a channel share.

use serde::{Deserialize, Serialize};

/// A signal averaged over about 4 values and over about 12.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Trend {
    quick: f64,
    slow: f64,
}

impl Trend {
    pub fn at(value: f64) -> Self {
        Self { quick: value, slow: value }
    }

    #[inline(always)]
    pub fn follow(&mut self, value: f64) {
        // The offset keeps a signal that rests at zero from decaying into subnormal numbers, which are slow.
        let value = value + 1e-100;
        self.quick += (value - self.quick) * (1.0 / 4.0);
        self.slow += (value - self.slow) * (1.0 / 12.0);
    }

    pub fn level(&self) -> f64 {
        self.quick
    }

    pub fn slope(&self) -> f64 {
        self.quick - self.slow
    }
}

/// Picks every fourth frame, and the first. A smoothed signal changes little in between.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Stride {
    frames: u8,
    has_value: bool,
}

impl Stride {
    /// Notes that a value has arrived.
    pub fn note_value(&mut self) {
        self.has_value = true;
    }

    /// Ends a frame, and returns whether it is a picked one with a value since the last.
    #[inline(always)]
    pub fn tick(&mut self) -> bool {
        self.frames = self.frames.wrapping_add(1);
        self.frames % 4 == 1 && std::mem::take(&mut self.has_value)
    }
}
