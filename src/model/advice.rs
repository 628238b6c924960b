//! Transitions counted under one parent's advice, in bounded memory.
//!
//! A context is a pair of the node's state and the advice. Each has a slot of one-byte counts. When contexts
//! outnumber slots, they share them, and the more frequent holds its slot against the rarer.

use fearless_simd::{f32x16, prelude::*};
use serde::{Deserialize, Serialize};

use super::State;
use super::lanes::{Block, LANES, keep, within};
use super::table::Transition;

/// How many frames the table that ignores advice counts for in each context.
const BACK_OFF: f32 = 4.0;
/// How fast trust follows the evidence.
const TRUST_RATE: f32 = 1.0 / 256.0;
/// What is left keeps every transition possible under any advice.
const MOST_TRUST: f32 = 0.98;
/// 2^32 over the golden ratio: its multiples spread evenly.
const GOLDEN: u32 = 0x9e37_79b9;

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Slot {
    context: u32,
    /// The sum of the counts.
    total: u16,
    /// By how many visits the context leads its rivals for the slot.
    lead: u8,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Contexts {
    states: usize,
    /// Whether contexts outnumber slots.
    shared: bool,
    slots: Box<[Slot]>,
    /// `states` counts per slot, and padding for the last vector.
    counts: Box<[u8]>,
    /// How far the counts are believed. It climbs the gradient of the likelihood, so useless advice is ignored.
    trust: f32,
    /// Decides which fractions of a count round up.
    dither: u32,
}

impl Contexts {
    pub fn new(states: usize, advice: usize, most: usize) -> Self {
        let slots = (states * advice).clamp(1, most);
        Self {
            states,
            shared: states * advice > most,
            slots: vec![Slot::default(); slots].into(),
            counts: vec![0; slots * states + LANES].into(),
            trust: 0.25,
            dither: 0,
        }
    }

    pub fn same_shape(&self, other: &Self) -> bool {
        let shape = |it: &Self| (it.states, it.shared, it.slots.len(), it.counts.len());
        shape(self) == shape(other)
    }

    /// A context's number and its slot.
    #[inline(always)]
    fn locate(&self, state: usize, advice: State) -> (u32, usize) {
        let context = usize::from(advice) * self.states + state;
        let scattered = (u64::from((context as u32).wrapping_mul(GOLDEN)) * self.slots.len() as u64) >> 32;
        (context as u32, if self.shared { scattered as usize } else { context.min(self.slots.len() - 1) })
    }

    /// One block of a slot's counts.
    #[inline(always)]
    fn counts<S: Simd>(&self, simd: S, slot: usize, block: usize) -> f32x16<S> {
        let bytes = &self.counts[slot * self.states + block * LANES..][..LANES];
        let mut counts = [0.0; LANES];
        for lane in 0..LANES {
            counts[lane] = f32::from(bytes[lane]);
        }
        keep(within(simd, block, self.states), f32x16::load_array(simd, counts))
    }

    /// Adds to `prior` the difference that `advice` makes to `mass` of belief in `state`, whose plain row is `row`.
    #[inline(always)]
    pub fn correct<S: Simd>(
        &self,
        simd: S,
        state: usize,
        advice: State,
        row: &[Block],
        mass: f32,
        prior: &mut [Block],
    ) {
        let (context, slot) = self.locate(state, advice);
        let total = f32::from(self.slots[slot].total);
        let mass = mass * f32::from(self.slots[slot].context == context);
        let scale = mass * self.trust / (total + BACK_OFF);
        for (block, (prior, row)) in prior.iter_mut().zip(row).enumerate() {
            prior.set(prior.get(simd) + (self.counts(simd, slot, block) - row.get(simd) * total) * scale);
        }
    }

    #[inline(always)]
    pub fn learn<S: Simd>(&mut self, simd: S, advice: State, row: &[Block], seen: Transition) {
        self.dither = self.dither.wrapping_add(GOLDEN);
        let threshold = (self.dither >> 8) as f32 / (1 << 24) as f32;
        let (context, slot) = self.locate(seen.from, advice);
        if self.slots[slot].context != context {
            return self.challenge(slot, context, seen.weight > threshold);
        }
        let total = f32::from(self.slots[slot].total);
        let (mut slope, mut added, mut full) = (f32x16::splat(simd, 0.0), 0, false);
        for (block, row) in row.iter().enumerate() {
            let (counts, belief) = (self.counts(simd, slot, block), seen.belief[block].get(simd));
            let evidence = belief / seen.prior[block].get(simd).max(f32::MIN_POSITIVE);
            slope += (counts - row.get(simd) * total) * evidence;
            full |= counts.simd_ge(254.0).any_true();
            let shares = *(belief * seen.weight);
            let bytes = &mut self.counts[slot * self.states + block * LANES..][..LANES];
            for lane in 0..LANES {
                bytes[lane] = bytes[lane].wrapping_add(u8::from(shares[lane] > threshold));
            }
            added += (belief * seen.weight).simd_gt(threshold).to_bitmask().count_ones() as u16;
        }
        let slope = (slope.reduce_sum() / (total + BACK_OFF)).clamp(-8.0, 8.0);
        self.trust = (self.trust + TRUST_RATE * seen.weight * slope).clamp(0.0, MOST_TRUST);
        let held = &mut self.slots[slot];
        held.total = held.total.saturating_add(added);
        held.lead = held.lead.saturating_add(1);
        if full || held.total > u16::MAX / 2 {
            self.halve(slot);
        }
    }

    /// Wears down the slot's holder, and takes over once its lead is gone.
    #[inline(always)]
    fn challenge(&mut self, slot: usize, context: u32, counted: bool) {
        let held = &mut self.slots[slot];
        if held.lead > 0 {
            held.lead -= u8::from(counted);
        } else {
            *held = Slot { context, total: 0, lead: 4 };
            self.counts[slot * self.states..][..self.states].fill(0);
        }
    }

    #[cold]
    fn halve(&mut self, slot: usize) {
        let mut total = 0u16;
        for count in &mut self.counts[slot * self.states..][..self.states] {
            // Odd counts round up and down by turns, so that rare transitions neither vanish nor linger.
            self.dither = self.dither.wrapping_add(GOLDEN);
            *count = count.saturating_add((self.dither >> 31) as u8) / 2;
            total = total.saturating_add(u16::from(*count));
        }
        self.slots[slot].total = total;
    }
}
