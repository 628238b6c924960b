//! Numbers in blocks of sixteen.
//!
//! Every kernel works on sixteen lanes, whatever the width of the CPU's registers, and none fuses a multiplication
//! with an addition. Every SIMD level therefore rounds alike.

use std::hint::select_unpredictable;
use std::num::NonZero;

use bytemuck::{Pod, Zeroable};
use fearless_simd::{f32x16, mask32x16, prelude::*};
use serde::{Deserialize, Serialize};

pub(crate) const LANES: usize = 16;
/// Anything smaller counts as zero, so that no product is subnormal, which is slow.
pub(crate) const NEGLIGIBLE: f32 = 1e-12;

/// One cache line, and one vector.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable, Serialize, Deserialize)]
#[repr(C, align(64))]
pub(crate) struct Lanes(pub [f32; LANES]);

impl Lanes {
    /// `value` in the first lane, and zeros.
    pub fn one(value: f32) -> Self {
        Self(std::array::from_fn(|lane| if lane == 0 { value } else { 0.0 }))
    }

    #[inline(always)]
    pub fn get<S: Simd>(&self, simd: S) -> f32x16<S> {
        f32x16::load_array_ref(simd, &self.0)
    }

    #[inline(always)]
    pub fn set<S: Simd>(&mut self, values: f32x16<S>) {
        values.store_array(&mut self.0);
    }
}

/// The length of a belief, in states and in blocks.
#[derive(Clone, Copy)]
pub(crate) struct Size {
    pub states: usize,
    pub blocks: usize,
}

impl Size {
    #[inline(always)]
    pub fn new(states: usize) -> Self {
        Self { states, blocks: states.div_ceil(LANES) }
    }

    /// The groups that [`above`] takes.
    #[inline(always)]
    pub fn groups(self) -> std::ops::Range<usize> {
        0..self.blocks.div_ceil(4)
    }
}

/// Runs a kernel on a belief. In a release build the usual sizes get copies of their own, whose loops unroll.
macro_rules! with_size {
    ($states:expr, |$size:ident| $kernel:expr) => {
        match Size::new($states) {
            #[cfg(not(debug_assertions))]
            Size { states: 16, .. } => with_size!($size = Size::new(16), $kernel),
            #[cfg(not(debug_assertions))]
            Size { states: 32, .. } => with_size!($size = Size::new(32), $kernel),
            #[cfg(not(debug_assertions))]
            Size { states: states @ ..16, .. } => with_size!($size = Size { states, blocks: 1 }, $kernel),
            $size => $kernel,
        }
    };
    ($size:ident = $value:expr, $kernel:expr) => {{
        let $size = $value;
        $kernel
    }};
}
pub(crate) use with_size;

/// `len` copies of `value`, then `padding` up to the end of the last block.
pub(crate) fn filled(len: usize, value: f32, padding: f32) -> Box<[Lanes]> {
    let mut blocks: Box<[Lanes]> = vec![Lanes([padding; LANES]); len.div_ceil(LANES)].into();
    flat_mut(&mut blocks)[..len].fill(value);
    blocks
}

#[inline(always)]
pub(crate) fn flat(blocks: &[Lanes]) -> &[f32] {
    bytemuck::cast_slice(blocks)
}

#[inline(always)]
pub(crate) fn flat_mut(blocks: &mut [Lanes]) -> &mut [f32] {
    bytemuck::cast_slice_mut(blocks)
}

#[inline(always)]
pub(crate) fn widen<S: Simd>(simd: S, bytes: [u8; LANES]) -> f32x16<S> {
    let mut wide = [0.0; LANES];
    for (wide, byte) in wide.iter_mut().zip(bytes) {
        *wide = byte.into();
    }
    f32x16::load_array(simd, wide)
}

/// `count` lanes from `first` on.
#[inline(always)]
pub(crate) fn lanes<S: Simd>(simd: S, first: usize, count: usize) -> mask32x16<S> {
    mask32x16::from_bitmask(simd, ((1 << count) - 1) << first)
}

/// The lanes of block number `block` that are among the first `len` numbers.
#[inline(always)]
pub(crate) fn within<S: Simd>(simd: S, block: usize, len: usize) -> mask32x16<S> {
    lanes(simd, 0, (len - block * LANES).min(LANES))
}

/// `values`, with zero where `mask` is clear.
#[inline(always)]
pub(crate) fn keep<S: Simd>(mask: mask32x16<S>, values: f32x16<S>) -> f32x16<S> {
    mask.select(values, f32x16::splat(values.simd, 0.0))
}

/// `values`, with zero for NaN.
#[inline(always)]
pub(crate) fn or_zero<S: Simd>(values: f32x16<S>) -> f32x16<S> {
    keep(!values.is_nan(), values)
}

/// `values`, cut off at `limit` on both sides. What becomes of NaN depends on the CPU.
#[inline(always)]
pub(crate) fn clamp<S: Simd>(values: f32x16<S>, limit: f32) -> f32x16<S> {
    values.min(limit).max(-limit)
}

/// The lanes in which `mask` is set, in order.
#[inline(always)]
pub(crate) fn set_lanes<S: Simd>(mask: mask32x16<S>) -> impl Iterator<Item = usize> {
    set_bits(mask.to_bitmask())
}

#[inline(always)]
fn set_bits(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let first = NonZero::new(bits)?.trailing_zeros() as usize;
        bits &= bits - 1;
        Some(first)
    })
}

#[inline(always)]
pub(crate) fn largest<S: Simd>(simd: S, blocks: &[Lanes]) -> f32 {
    let mut most = blocks[0].get(simd);
    for block in &blocks[1..] {
        most = most.max(block.get(simd));
    }
    most.reduce_max()
}

/// Those of the `group`th 64 states whose mass is above `least`, in order.
#[inline(always)]
pub(crate) fn above<S: Simd>(
    simd: S,
    size: Size,
    belief: &[Lanes],
    group: usize,
    least: f32,
) -> impl Iterator<Item = usize> {
    let mut bits = 0;
    for (block, masses) in (4 * group..).zip(&belief[4 * group..size.blocks.min(4 * group + 4)]) {
        let mask = masses.get(simd).simd_gt(least) & within(simd, block, size.states);
        bits |= mask.to_bitmask() << (block % 4 * LANES);
    }
    set_bits(bits).map(move |first| 64 * group + first)
}

/// The first index that holds `value`, or 0.
#[inline(always)]
pub(crate) fn position<S: Simd>(simd: S, blocks: &[Lanes], value: f32) -> usize {
    let mut first = 0;
    for (index, block) in blocks.iter().enumerate().rev() {
        let equal = block.get(simd).simd_eq(value).to_bitmask() as u32;
        first = select_unpredictable(equal != 0, index * LANES + equal.trailing_zeros() as usize, first);
    }
    first
}

/// Adds up each run of `WIDTH` lanes, neighbours first.
#[inline(always)]
pub(crate) fn sum_runs<S: Simd, const WIDTH: usize>(mut sums: [f32x16<S>; WIDTH]) -> f32x16<S> {
    for level in 1..=WIDTH.ilog2() {
        for index in 0..WIDTH >> level {
            let (even, odd) = sums[2 * index].deinterleave(sums[2 * index + 1]);
            sums[index] = even + odd;
        }
    }
    sums[0]
}

/// `values`, with zero for what is negligible.
#[inline(always)]
pub(crate) fn flush<S: Simd>(values: f32x16<S>) -> f32x16<S> {
    keep(values.abs().simd_gt(NEGLIGIBLE), values)
}
