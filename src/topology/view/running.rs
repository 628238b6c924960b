//! Running statistics that the sensor views share.

use serde::{Deserialize, Serialize};

/// Readings are cut off here, so that no square overflows.
pub(super) const LARGEST: f64 = 1e100;

/// Moves `average` a share of the way to `target`. It arrives before the gap turns subnormal, which is slow.
#[inline(always)]
pub(crate) fn approach(average: &mut f64, target: f64, share: f64) {
    let gap = target - *average;
    *average = if gap.abs() > 1e-140 { *average + share * gap } else { target };
}

/// [`approach`] for numbers in standardised units.
#[inline(always)]
pub(crate) fn follow(average: &mut f32, target: f32, share: f32) {
    let gap = target - *average;
    *average = if gap.abs() > 1e-9 { *average + share * gap } else { target };
}

/// `max` without its care for NaN, which takes two more instructions on x86.
#[inline(always)]
pub(crate) fn greater<T: PartialOrd>(first: T, second: T) -> T {
    if first > second { first } else { second }
}

#[inline(always)]
pub(crate) fn lesser<T: PartialOrd>(first: T, second: T) -> T {
    if first < second { first } else { second }
}

/// Keeps a glitch among a channel's first readings from setting its scale.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Opening {
    count: u8,
    before: [f64; 2],
}

impl Opening {
    /// For so many readings a channel has no scale by which to tell a glitch.
    pub const LENGTH: u8 = 32;

    pub fn is_over(&self) -> bool {
        self.count >= Self::LENGTH
    }

    /// What to learn from a reading, if anything: at first the median of the last three, and later itself.
    #[inline(always)]
    pub fn admit(&mut self, value: f64) -> Option<f64> {
        let value = value.is_finite().then(|| value.clamp(-LARGEST, LARGEST))?;
        if self.is_over() {
            return Some(value);
        }
        let [first, second] = self.before;
        (self.before, self.count) = ([second, value], self.count + 1);
        (self.count > 2).then(|| value.max(first.min(second)).min(first.max(second)))
    }
}
