//! SIMD lanes, `exp` and `ln`, and running averages.

pub(crate) mod dispatch;
mod lanes;
mod math;
mod running;
mod slices;

pub use dispatch::Cpu;
pub use math::{exp, ln};

pub(crate) use dispatch::{available_levels, out_of_line, with_simd};
pub(crate) use lanes::{
    LANES, Lanes, NEGLIGIBLE, Size, above, clamp, filled, flat, flat_mut, flush, keep, lanes, largest, or_zero,
    position, set_lanes, sum_runs, widen, with_size, within,
};
pub(crate) use math::{exp_in_range, exp_of_depth, ln_in_range};
pub(crate) use running::{LARGEST, approach, follow, greater, lesser, next_moments};
pub(crate) use slices::{combine, median, sum_over};
