//! Numbers in blocks of sixteen.
//!
//! Every kernel works on sixteen lanes, whatever the width of the CPU's registers, and none fuses a multiplication
//! with an addition. Every SIMD level therefore rounds alike.

use bytemuck::{Pod, Zeroable};
use fearless_simd::{f32x16, mask32x16, prelude::*};
use serde::{Deserialize, Serialize};

pub(super) const LANES: usize = 16;
/// Anything smaller counts as zero, so that no product is subnormal, which is slow.
pub(super) const NEGLIGIBLE: f32 = 1e-12;

/// One cache line, and one vector.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable, Serialize, Deserialize)]
#[repr(C, align(64))]
pub(super) struct Block(pub [f32; LANES]);

impl Block {
    #[inline(always)]
    pub fn get<S: Simd>(&self, simd: S) -> f32x16<S> {
        f32x16::load_array_ref(simd, &self.0)
    }

    #[inline(always)]
    pub fn set<S: Simd>(&mut self, values: f32x16<S>) {
        values.store_array(&mut self.0);
    }

    /// Sets one lane by writing them all: a vector load stalls behind a narrower store.
    #[inline(always)]
    pub fn set_lane<S: Simd>(&mut self, simd: S, lane: usize, value: f32) {
        self.set(lane_numbers(simd).simd_eq(lane as f32).select(f32x16::splat(simd, value), self.get(simd)));
    }
}

/// `len` copies of `value`, then `padding` up to the end of the last block.
pub(super) fn filled(len: usize, value: f32, padding: f32) -> Box<[Block]> {
    let mut blocks: Box<[Block]> = vec![Block([padding; LANES]); len.div_ceil(LANES)].into();
    flat_mut(&mut blocks)[..len].fill(value);
    blocks
}

#[inline(always)]
pub(super) fn flat(blocks: &[Block]) -> &[f32] {
    bytemuck::cast_slice(blocks)
}

#[inline(always)]
pub(super) fn flat_mut(blocks: &mut [Block]) -> &mut [f32] {
    bytemuck::cast_slice_mut(blocks)
}

#[inline(always)]
pub(super) fn lane_numbers<S: Simd>(simd: S) -> f32x16<S> {
    Block([0., 1., 2., 3., 4., 5., 6., 7., 8., 9., 10., 11., 12., 13., 14., 15.]).get(simd)
}

/// The lanes of block number `block` that are among the first `len` numbers.
#[inline(always)]
pub(super) fn within<S: Simd>(simd: S, block: usize, len: usize) -> mask32x16<S> {
    lane_numbers(simd).simd_lt(len as i32 as f32 - (block * LANES) as i32 as f32)
}

/// `values`, with zero where `mask` is clear.
#[inline(always)]
pub(super) fn keep<S: Simd>(mask: mask32x16<S>, values: f32x16<S>) -> f32x16<S> {
    mask.select(values, f32x16::splat(values.simd, 0.0))
}

#[inline(always)]
pub(super) fn largest<S: Simd>(simd: S, blocks: &[Block]) -> f32 {
    let mut most = blocks[0].get(simd);
    for block in &blocks[1..] {
        most = most.max(block.get(simd));
    }
    most.reduce_max()
}

/// The first index that holds `value`, or 0.
#[inline(always)]
pub(super) fn position<S: Simd>(simd: S, blocks: &[Block], value: f32) -> usize {
    let mut first = 0;
    for (index, block) in blocks.iter().enumerate().rev() {
        let equal = block.get(simd).simd_eq(value).to_bitmask();
        first = std::hint::select_unpredictable(equal != 0, index * LANES + equal.trailing_zeros() as usize, first);
    }
    first
}

/// Adds up each run of `WIDTH` lanes, neighbours first.
#[inline(always)]
pub(super) fn sum_runs<S: Simd, const WIDTH: usize>(mut sums: [f32x16<S>; WIDTH]) -> f32x16<S> {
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
pub(super) fn flush<S: Simd>(values: f32x16<S>) -> f32x16<S> {
    keep(values.abs().simd_gt(NEGLIGIBLE), values)
}
