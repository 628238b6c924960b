//! Transitions counted under one parent's advice, in bounded memory.
//!
//! A context is a pair of the node's state and the advice. Each has a slot of one-byte counts. When contexts
//! outnumber slots they share them, and the more frequent holds its slot against the rarer.

use fearless_simd::{f32x16, prelude::*};
use serde::{Deserialize, Serialize};

use crate::model::settings::{Shape, State};
use crate::numeric::{LANES, Lanes, Size, above, flat, keep, widen, within};

/// Advice is not looked up for a state less probable than this.
const ADVISED: f32 = 1.0 / 16.0;
/// How many frames the table that ignores advice counts for in each context.
const BACK_OFF: f32 = 4.0;
/// How fast trust follows the evidence.
const TRUST_RATE: f32 = 1.0 / 256.0;
/// What is left keeps every transition possible under any advice.
const MOST_TRUST: f32 = 0.98;
/// 2^32 over the golden ratio: its multiples spread evenly.
const GOLDEN: u32 = 0x9e37_79b9;

/// What one frame showed.
#[derive(Clone, Copy)]
pub(crate) struct Transition<'a> {
    /// The most probable state of the frame before.
    pub from: usize,
    pub prior: &'a [Lanes],
    pub belief: &'a [Lanes],
    pub weight: f32,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Slot {
    advice: State,
    /// The sum of the counts.
    total: u16,
    /// By how many visits the context leads its rivals for the slot.
    lead: u8,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Contexts {
    slots: Box<[Slot]>,
    /// A count per state for each slot, and padding for the last vector.
    counts: Box<[u8]>,
    /// Whether contexts outnumber slots.
    shared: bool,
    /// This parent's share of the prior.
    share: f32,
    /// How far the counts are believed. It climbs the gradient of the likelihood, so useless advice is ignored.
    trust: f32,
    /// The gradient since `trust` last moved, not yet added up across states.
    slope: Lanes,
    /// Decides which fractions of a count round up.
    dither: u32,
}

impl Contexts {
    /// Room for about `most` contexts, for a parent of `advice` states.
    pub fn new(shape: &Shape, advice: usize, most: usize) -> Self {
        let slots = (shape.states * advice).min(most).max(shape.states);
        Self {
            slots: vec![Slot::default(); slots].into(),
            counts: vec![0; slots * shape.states + LANES].into(),
            shared: shape.states * advice > slots,
            share: 1.0 / shape.advice.len() as f32,
            trust: 0.25,
            slope: Lanes([0.0; LANES]),
            dither: 0,
        }
    }

    pub fn same_shape(&self, other: &Self) -> bool {
        let shape = |it: &Self| (it.shared, it.slots.len(), it.counts.len());
        shape(self) == shape(other)
    }

    /// The slot of a context. Those of one advice are consecutive, so a slot's advice also tells its state.
    #[inline(always)]
    fn locate(&self, size: Size, state: usize, advice: State) -> usize {
        let len = self.slots.len();
        let first = if self.shared {
            ((u64::from(GOLDEN.wrapping_mul(advice.into())) * len as u64) >> 32) as usize
        } else {
            (usize::from(advice) * size.states).min(len - 1)
        };
        (first + state).min((first + state).wrapping_sub(len))
    }

    /// Adds to `prior` the difference that `advice` makes to the `rows` of the states that `belief` holds likely.
    #[inline(always)]
    pub fn correct<S: Simd>(
        &self,
        simd: S,
        size: Size,
        rows: &[Lanes],
        belief: &[Lanes],
        advice: State,
        prior: &mut [Lanes],
    ) {
        for group in size.groups() {
            for state in above(simd, size, belief, group, ADVISED) {
                let slot = self.locate(size, state, advice);
                let counts = &self.counts[slot * size.states..][..size.blocks * LANES];
                let row = &rows[state * size.blocks..][..size.blocks];
                let total = f32::from(self.slots[slot].total);
                let trust = std::hint::select_unpredictable(self.slots[slot].advice == advice, self.trust, 0.0);
                let scale = flat(belief)[state] * self.share * trust / (total + BACK_OFF);
                for (block, prior) in prior.iter_mut().enumerate() {
                    let excess = counted(simd, size, counts, block) - row[block].get(simd) * total;
                    prior.set(prior.get(simd) + excess * scale);
                }
            }
        }
    }

    /// Counts a transition, and adjusts trust by how it compares with `row`, which ignores advice.
    #[inline(always)]
    pub fn learn<S: Simd>(&mut self, simd: S, size: Size, advice: State, row: &[Lanes], seen: Transition) {
        self.dither = self.dither.wrapping_add(GOLDEN);
        let threshold = (self.dither >> 8) as f32 / (1 << 24) as f32;
        let slot = self.locate(size, seen.from, advice);
        let counts = &mut self.counts[slot * size.states..][..size.blocks * LANES];
        let slot = &mut self.slots[slot];
        if slot.advice != advice {
            slot.lead = slot.lead.saturating_sub(u8::from(seen.weight > threshold));
            if slot.lead == 0 {
                *slot = Slot { advice, total: 0, lead: 4 };
                counts[..size.states].fill(0);
            }
            return;
        }

        let total = f32::from(slot.total);
        let (mut slope, mut full) = (f32x16::splat(simd, -0.0), slot.total > u16::MAX / 2);
        for (block, row) in row.iter().enumerate() {
            let (counted, belief) = (counted(simd, size, counts, block), seen.belief[block].get(simd));
            slope += (counted - row.get(simd) * total) * (belief / seen.prior[block].get(simd).max(f32::MIN_POSITIVE));
            full |= counted.simd_ge(254.0).any_true();
            let shares = belief * seen.weight;
            for (count, &share) in counts[block * LANES..][..LANES].iter_mut().zip(shares.as_array()) {
                *count = count.wrapping_add(u8::from(share > threshold));
            }
            slot.total = slot.total.wrapping_add(shares.simd_gt(threshold).to_bitmask().count_ones() as u16);
        }
        slot.lead = slot.lead.saturating_add(1);
        let slope = self.slope.get(simd) + (slope * (seen.weight / (total + BACK_OFF))).min(8.0);
        self.slope.set(slope);
        if self.dither.is_multiple_of(8) {
            self.trust = (self.trust + TRUST_RATE * slope.reduce_sum()).clamp(0.0, MOST_TRUST);
            self.slope = Lanes([0.0; LANES]);
        }
        if full {
            slot.total = halve(&mut counts[..size.states], self.dither);
        }
    }
}

/// One block of a slot's counts.
#[inline(always)]
fn counted<S: Simd>(simd: S, size: Size, counts: &[u8], block: usize) -> f32x16<S> {
    keep(within(simd, block, size.states), widen(simd, counts.as_chunks().0[block]))
}

/// Halves `counts` and returns their sum. Odd ones round either way by turns, so rare transitions keep their share.
#[cold]
fn halve(counts: &mut [u8], mut dither: u32) -> u16 {
    let mut total = 0_u16;
    for count in counts {
        dither = dither.wrapping_add(GOLDEN);
        *count = count.saturating_add((dither >> 31) as u8) / 2;
        total = total.saturating_add((*count).into());
    }
    total
}
