//! SIMD lanes, `exp` and `ln`, and running averages.

pub(crate) mod dispatch;
pub(crate) mod lanes;
pub(crate) mod math;
