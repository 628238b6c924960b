//! `exp` and `ln` from additions and multiplications, so that they give the same bits on every platform.

use std::f32::consts::{FRAC_1_SQRT_2, LOG2_E};
use std::ops::{Add, Div, Mul, Sub};

use fearless_simd::{f32x16, i32x16, prelude::*};

use super::lanes::keep;

/// ln 2 in two parts, the first of which times any exponent is exact.
const LN_2: (f32, f32) = (355.0 / 512.0, -2.121_944_4e-4);
/// Adding this rounds to a whole number, and leaves that number in the low bits.
const ROUNDER: f32 = 12_582_912.0;
const MANTISSA_BITS: u32 = 23;

/// One `f32` or sixteen.
pub(crate) trait Real:
    Copy
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Add<f32, Output = Self>
    + Sub<f32, Output = Self>
    + Mul<f32, Output = Self>
{
    /// `self` times two to the power of the whole number in the low bits of `rounded`.
    fn scaled(self, rounded: Self) -> Self;
    /// An exponent of two, and a mantissa between the square roots of 1/2 and 2.
    fn factored(self) -> (Self, Self);
}

impl Real for f32 {
    #[inline(always)]
    fn scaled(self, rounded: Self) -> Self {
        Self::from_bits(self.to_bits().wrapping_add(rounded.to_bits() << MANTISSA_BITS))
    }

    #[inline(always)]
    fn factored(self) -> (Self, Self) {
        let bits = self.to_bits() as i32;
        let exponent = bits.wrapping_sub(FRAC_1_SQRT_2.to_bits() as i32) >> MANTISSA_BITS;
        (exponent as f32, Self::from_bits(bits.wrapping_sub(exponent << MANTISSA_BITS) as u32))
    }
}

impl<S: Simd> Real for f32x16<S> {
    #[inline(always)]
    fn scaled(self, rounded: Self) -> Self {
        (self.bitcast::<i32x16<S>>() + (rounded.bitcast::<i32x16<S>>() << MANTISSA_BITS)).bitcast()
    }

    #[inline(always)]
    fn factored(self) -> (Self, Self) {
        let bits: i32x16<S> = self.bitcast();
        let exponent = (bits - FRAC_1_SQRT_2.to_bits() as i32) >> MANTISSA_BITS;
        (exponent.to_float(), (bits - (exponent << MANTISSA_BITS)).bitcast())
    }
}

/// `exp` of a number from -87 to 88.
#[inline(always)]
pub(crate) fn exp_in_range<T: Real>(x: T) -> T {
    let rounded = x * LOG2_E + ROUNDER;
    let twos = rounded - ROUNDER;
    let r = x - twos * LN_2.0 - twos * LN_2.1;
    two_to_the(r * LOG2_E).scaled(rounded)
}

/// Two to a power from -1/2 to 1/2: the minimax polynomial, grouped so that its terms do not wait for each other.
#[inline(always)]
fn two_to_the<T: Real>(x: T) -> T {
    #[expect(clippy::approx_constant, reason = "fitted, and a little less than ln 2")]
    const C: [f32; 5] = [0.693_147, 0.240_222_42, 0.055_507_336, 0.009_671_513, 0.001_326_472_7];
    let x2 = x * x;
    ((x * C[0] + 1.0) + x2 * (x * C[2] + C[1])) + x2 * x2 * (x * C[4] + C[3])
}

/// `exp` of numbers up to 0. It is zero where its product with the least prior would be subnormal.
#[inline(always)]
pub(crate) fn exp_of_depth<S: Simd>(x: f32x16<S>) -> f32x16<S> {
    const DEEPEST: f32 = -43.0;
    let power = x.max(DEEPEST) * LOG2_E;
    let rounded = power + ROUNDER;
    keep(x.simd_gt(DEEPEST), two_to_the(power - (rounded - ROUNDER)).scaled(rounded))
}

/// `ln` of a positive, normal number.
#[inline(always)]
pub(crate) fn ln_in_range<T: Real>(x: T) -> T {
    let (twos, mantissa) = x.factored();
    // ln m = 2 artanh s
    let s = (mantissa - 1.0) / (mantissa + 1.0);
    let s2 = s * s;
    let tail = (s2 * (2.0 / 5.0) + 2.0 / 3.0) + s2 * s2 * (2.0 / 7.0);
    (s + s + twos * (LN_2.0 + LN_2.1)) + s * s2 * tail
}

/// e to the power `x`, within one part in a million and the same on every CPU. It is 0 below -87 and infinite above 88.
#[inline]
pub fn exp(x: f32) -> f32 {
    match x {
        -87.0..=88.0 => exp_in_range(x),
        ..-87.0 => 0.0,
        _ => x * f32::INFINITY,
    }
}

/// The natural logarithm, within one part in a million and the same on every CPU.
#[inline]
pub fn ln(x: f32) -> f32 {
    if (f32::MIN_POSITIVE..=f32::MAX).contains(&x) { ln_in_range(x) } else { libm::logf(x) }
}
