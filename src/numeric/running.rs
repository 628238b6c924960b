//! Running averages.

use std::ops::{Add, Mul, Neg, Sub};

/// Readings are cut off here, so that no square overflows.
pub(crate) const LARGEST: f64 = 1e100;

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

/// A running mean and variance after a value that is `gap` from the mean and has the weight `share`, for one number or
/// for lanes of them.
#[inline(always)]
pub(crate) fn next_moments<T>(mean: T, variance: T, gap: T, share: T) -> (T, T)
where
    T: Copy + Add<Output = T> + Add<f32, Output = T> + Sub<Output = T> + Mul<Output = T> + Neg<Output = T>,
{
    (mean + gap * share, variance + (gap * gap * (-share + 1.0_f32) - variance) * share)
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
