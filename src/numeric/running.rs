//! Running averages.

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

/// A running mean and variance after a value that is `gap` from the mean and has the weight `share`.
#[inline(always)]
pub(crate) fn next_moments(mean: f32, variance: f32, gap: f32, share: f32) -> (f32, f32) {
    (mean + share * gap, variance + share * ((1.0 - share) * gap * gap - variance))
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
