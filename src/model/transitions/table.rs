//! `Pr(s' | s, c)` by tabulation: one dense table that ignores advice, corrected by what was counted under it.

use fearless_simd::{f32x16, prelude::*};
use serde::{Deserialize, Serialize};

use super::advice::{Contexts, Transition};
use crate::model::settings::{Settings, Shape, State};
use crate::numeric::{LANES, Lanes, Size, above, filled, flat, keep, within};

/// How many frames the uniform distribution that a row starts from counts for.
const FIRST_COUNT: f32 = 1.0;
/// How many of its latest frames a row averages over.
const MEMORY: f32 = 4096.0;
/// No transition becomes less probable than this.
const RAREST: f32 = 1e-7;
/// The most belief that a prior leaves out, in a node of over sixteen states, by skipping the least probable.
const SKIPPED: f32 = 1e-3;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Table {
    /// For each state, the distribution of the next.
    rows: Box<[Lanes]>,
    /// The weight of the frames in each row.
    counts: Box<[f32]>,
    parents: Box<[Contexts]>,
}

impl Table {
    pub fn new(settings: &Settings, shape: &Shape) -> Self {
        let contexts = settings.contexts.unwrap_or(if shape.states <= LANES { 256 } else { 64 });
        let heeded = if contexts == 0 { &[][..] } else { &shape.advice };
        Self {
            rows: filled(shape.states, 1.0 / shape.states as f32, 0.0).repeat(shape.states).into(),
            counts: vec![FIRST_COUNT; shape.states].into(),
            parents: heeded.iter().map(|&advice| Contexts::new(shape, advice, contexts)).collect(),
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
    pub fn prior<S: Simd>(&self, simd: S, size: Size, belief: &[Lanes], advice: &[Option<State>], prior: &mut [Lanes]) {
        let Size { states, blocks } = size;
        let (rows, masses, prior) = (&self.rows[..states * blocks], &flat(belief)[..states], &mut prior[..blocks]);
        if let [prior] = prior {
            // Sixteen rows cost less than one mispredicted branch.
            let mut sums = [f32x16::splat(simd, -0.0); 4];
            for four in 0..states / 4 {
                for (index, sum) in sums.iter_mut().enumerate() {
                    *sum += rows[4 * four + index].get(simd) * masses[4 * four + index];
                }
            }
            for state in states / 4 * 4..states {
                sums[0] += rows[state].get(simd) * masses[state];
            }
            prior.set((sums[0] + sums[1]) + (sums[2] + sums[3]));
        } else {
            prior.fill(Lanes([0.0; LANES]));
            for group in size.groups() {
                for state in above(simd, size, belief, group, SKIPPED / states as f32) {
                    let (row, mass) = (&rows[state * blocks..][..blocks], masses[state]);
                    for (prior, row) in prior.iter_mut().zip(row) {
                        prior.set(prior.get(simd) + row.get(simd) * mass);
                    }
                }
            }
        }
        for (contexts, advice) in self.parents.iter().zip(advice) {
            if let Some(advice) = *advice {
                contexts.correct(simd, size, rows, belief, advice, prior);
            }
        }
    }

    #[inline(always)]
    pub fn learn<S: Simd>(&mut self, simd: S, size: Size, advice: &[Option<State>], seen: Transition) {
        let row = &mut self.rows[seen.from * size.blocks..][..size.blocks];
        for (contexts, advice) in self.parents.iter_mut().zip(advice) {
            if let Some(advice) = *advice {
                contexts.learn(simd, size, advice, row, seen);
            }
        }
        let count = &mut self.counts[seen.from];
        *count = (*count + seen.weight).min(MEMORY);
        let rate = seen.weight / *count;
        for (block, (row, belief)) in row.iter_mut().zip(seen.belief).enumerate() {
            let least = keep(within(simd, block, size.states), f32x16::splat(simd, RAREST));
            row.set((row.get(simd) * (1.0 - rate) + belief.get(simd) * rate).max(least));
        }
    }
}
