//! `Pr(s' | s, c)` by tabulation: one dense table that ignores advice, corrected by what was counted under it.

use fearless_simd::{f32x16, prelude::*};
use serde::{Deserialize, Serialize};

use super::advice::Contexts;
use super::lanes::{Block, LANES, filled, flat, keep, within};
use super::{Settings, Shape, State};

/// How many frames the uniform distribution that a row starts from counts for.
const FIRST_COUNT: f32 = 1.0;
/// How many of its latest frames a row averages over.
const MEMORY: f32 = 4096.0;
/// No transition becomes less probable than this.
const RAREST: f32 = 1e-7;
/// A state less probable than this takes its row from the table that ignores advice.
const ADVISED: f32 = 1.0 / 16.0;

/// What one frame showed.
#[derive(Clone, Copy)]
pub(super) struct Transition<'a> {
    /// The most probable state of the frame before.
    pub from: usize,
    pub prior: &'a [Block],
    pub belief: &'a [Block],
    pub weight: f32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Table {
    /// For each state, the distribution of the next.
    rows: Box<[Block]>,
    /// The weight of the frames in each row.
    counts: Box<[f32]>,
    parents: Box<[Contexts]>,
}

impl Table {
    pub fn new(settings: &Settings, shape: &Shape) -> Self {
        let contexts = settings.contexts.unwrap_or(if shape.states <= LANES { 256 } else { 64 });
        Self {
            rows: filled(shape.states, 1.0 / shape.states as f32, 0.0).repeat(shape.states).into(),
            counts: vec![FIRST_COUNT; shape.states].into(),
            parents: shape.advice.iter().map(|&advice| Contexts::new(shape.states, advice, contexts)).collect(),
        }
    }

    pub fn same_shape(&self, other: &Self) -> bool {
        let shape = |it: &Self| (it.rows.len(), it.counts.len(), it.parents.len());
        shape(self) == shape(other) && self.parents.iter().zip(&other.parents).all(|(ours, its)| ours.same_shape(its))
    }

    pub fn row(&self, state: usize) -> &[f32] {
        let states = self.counts.len();
        &flat(&self.rows[state * states.div_ceil(LANES)..])[..states]
    }

    /// Writes the mean of the priors under each parent's advice.
    #[inline(always)]
    pub fn prior<S: Simd>(&self, simd: S, belief: &[Block], advice: &[Option<State>], prior: &mut [Block]) {
        let blocks = prior.len();
        let masses = &flat(belief)[..self.counts.len()];
        for (block, prior) in prior.iter_mut().enumerate() {
            let mut sums = [f32x16::splat(simd, 0.0); 4];
            let (fours, rest) = masses.as_chunks::<4>();
            for (masses, rows) in fours.iter().zip(self.rows.chunks_exact(4 * blocks)) {
                for index in 0..4 {
                    sums[index] += rows[index * blocks + block].get(simd) * masses[index];
                }
            }
            for (index, &mass) in rest.iter().enumerate() {
                sums[0] += self.rows[(4 * fours.len() + index) * blocks + block].get(simd) * mass;
            }
            prior.set((sums[0] + sums[1]) + (sums[2] + sums[3]));
        }
        let share = 1.0 / self.parents.len() as i32 as f32;
        for (contexts, advice) in self.parents.iter().zip(advice) {
            let Some(advice) = *advice else { continue };
            for (block, masses) in belief.iter().enumerate() {
                let mut likely = masses.get(simd).simd_ge(ADVISED).to_bitmask();
                while likely != 0 {
                    let lane = likely.trailing_zeros() as usize % LANES;
                    likely &= likely - 1;
                    let state = block * LANES + lane;
                    let row = &self.rows[state * blocks..][..blocks];
                    contexts.correct(simd, state, advice, row, masses.0[lane] * share, prior);
                }
            }
        }
    }

    #[inline(always)]
    pub fn learn<S: Simd>(&mut self, simd: S, advice: &[Option<State>], seen: Transition) {
        let row = &mut self.rows[seen.from * seen.belief.len()..][..seen.belief.len()];
        for (contexts, advice) in self.parents.iter_mut().zip(advice) {
            if let Some(advice) = *advice {
                contexts.learn(simd, advice, row, seen);
            }
        }
        let states = self.counts.len();
        let count = &mut self.counts[seen.from];
        *count = (*count + seen.weight).min(MEMORY);
        let rate = seen.weight / *count;
        for (block, (row, belief)) in row.iter_mut().zip(seen.belief).enumerate() {
            let least = keep(within(simd, block, states), f32x16::splat(simd, RAREST));
            row.set((row.get(simd) * (1.0 - rate) + belief.get(simd) * rate).max(least));
        }
    }
}
