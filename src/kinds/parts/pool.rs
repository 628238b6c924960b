//! Beliefs averaged over time.

use std::ops::Range;

use fearless_simd::Simd;
use serde::{Deserialize, Serialize};

use crate::numeric::{combine, out_of_line, sum_over};

/// The frames in a block. A pool looks for a change once a block.
const BLOCK: u32 = 16;
/// The latest blocks, which a pool keeps apart: enough for a slow swing or several quick ones.
const KEPT: usize = 8;
/// The latest blocks that are enough to show a clean step. A change in a signal that swings takes all that are kept.
const QUICK: usize = 2;
/// How many times its usual size the contrast with earlier blocks must be to mark a change: for those few, and for all.
const MARKED: (f32, f32) = (7.0, 2.0);
/// What the contrast must exceed besides, so that a very steady stream does not change at every trifle.
const LEAST_CHANGE: (f32, f32) = (0.5, 1.6);
/// The squared distance by which noise may move a pool that is learned from.
const TOLERANCE: f32 = 0.1;
/// The share of the older blocks that outlasts one more, so that a slow drift is followed.
const RETAINED: f32 = 31.0 / 32.0;
/// The blocks without a change after which a pool holds nothing from before it.
const CALM: u32 = 3;
/// A sum below this is nothing, and is dropped before it becomes subnormal.
const NOTHING: f32 = 1e-9;

/// How often some nodes were in each of their states, since the stream last changed.
///
/// A long average is steady and a short one is quick. This one grows for as long as its latest blocks agree with the
/// rest, and drops the rest when they do not.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Pool {
    /// Where each node's states lie.
    nodes: Vec<Range<usize>>,
    /// Sums of beliefs: over the block that is not yet full, each of the latest, all of the latest, and the older ones.
    open: Vec<f32>,
    blocks: [Vec<f32>; KEPT],
    recent: Vec<f32>,
    older: Vec<f32>,
    frames: u32,
    /// How many blocks the pool stands for, and how many have passed since a change.
    depth: f32,
    calm: u32,
    /// The usual contrast between neighbouring blocks, which even frequent changes leave alone.
    flicker: Median,
    /// The usual contrast between the kept blocks and the older ones.
    wander: Median,
}

impl Pool {
    /// A pool over nodes with these numbers of `states`.
    pub fn new(states: impl IntoIterator<Item = usize>) -> Self {
        let mut len = 0;
        let place = |states| {
            len += states;
            len - states..len
        };
        let nodes = states.into_iter().map(place).collect();
        let [open, recent, older, blocks @ ..] = std::array::from_fn::<_, { KEPT + 3 }, _>(|_| vec![0.0; len]);
        let (flicker, wander) = Default::default();
        Self { nodes, open, blocks, recent, older, frames: 0, depth: 0.0, calm: 0, flicker, wander }
    }

    /// Whether a pool that was loaded can stand in for `fresh`.
    pub fn fits(&self, fresh: &Self) -> bool {
        let mut sums = [&self.open, &self.recent, &self.older].into_iter().chain(&self.blocks);
        self.nodes == fresh.nodes && sums.all(|sum| sum.len() == fresh.open.len())
    }

    /// Counts one node's belief, which lies at `entries`.
    #[inline(always)]
    pub fn add(&mut self, entries: Range<usize>, belief: &[f32]) {
        add(&mut self.open[entries], belief);
    }

    /// Ends a frame, and returns whether that filled a block.
    #[inline(always)]
    pub fn tick<S: Simd>(&mut self, simd: S) -> bool {
        self.frames = self.frames.wrapping_add(1) % BLOCK;
        if self.frames == 0 {
            out_of_line!(simd, self.close());
        }
        self.frames == 0
    }

    /// Whether the pool describes one regime, and is long enough for how much its blocks vary.
    pub fn is_settled(&self) -> bool {
        self.calm >= CALM && self.depth >= (self.flicker.value / TOLERANCE).min((KEPT + 3) as f32)
    }

    /// Writes the square root of each state's frequency, or NaN for a node that has sent nothing lately.
    ///
    /// The root gives rare and common states the same sampling noise, so plain distances between pools mean something.
    #[inline(always)]
    pub fn read(&self, roots: &mut [f32]) {
        for node in &self.nodes {
            let roots = &mut roots[node.clone()];
            roots.copy_from_slice(&self.open[node.clone()]);
            add(roots, &self.recent[node.clone()]);
            let lately = total(roots);
            add(roots, &self.older[node.clone()]);
            let scale = if lately > NOTHING { 1.0 / total(roots) } else { f32::NAN };
            roots.iter_mut().for_each(|root| *root = (*root * scale).sqrt());
        }
    }

    pub fn reset(&mut self) {
        self.keep_only(0);
        self.open.fill(0.0);
        self.recent.fill(0.0);
        self.frames = 0;
    }

    #[inline(always)]
    fn close(&mut self) {
        self.blocks.rotate_right(1);
        std::mem::swap(&mut self.open, &mut self.blocks[0]);
        for (older, oldest) in self.older.iter_mut().zip(&self.open) {
            let sum = *older * RETAINED + oldest;
            *older = if sum > NOTHING { sum } else { 0.0 };
        }
        if self.depth > 0.0 || total(&self.blocks[0]) > NOTHING {
            self.depth += 1.0 - (self.depth - KEPT as f32).max(0.0) * (1.0 - RETAINED);
            self.calm = self.calm.saturating_add(1);
        }
        if let Some(distance) = self.distance(&self.blocks[0], &self.blocks[1]) {
            self.flicker.follow(distance / 2.0);
        }
        if self.contrast(QUICK).is_some_and(|contrast| contrast > MARKED.0 * self.flicker.value + LEAST_CHANGE.0) {
            self.keep_only(QUICK);
        }
        if self
            .contrast(KEPT)
            .is_some_and(|contrast| contrast > MARKED.1 * self.wander.follow(contrast) + LEAST_CHANGE.1)
        {
            self.keep_only(KEPT);
        }
        self.open.fill(0.0);
    }

    /// The distance between the `latest` blocks and the rest, freed of the way that noise falls with their lengths.
    /// Their sums are left in `recent` and `open`.
    #[inline(always)]
    fn contrast(&mut self, latest: usize) -> Option<f32> {
        self.recent.fill(0.0);
        self.blocks[..latest].iter().for_each(|block| add(&mut self.recent, block));
        self.open.copy_from_slice(&self.older);
        self.blocks[latest..].iter().for_each(|block| add(&mut self.open, block));
        let noise = 1.0 / latest as f32 + 1.0 / (self.depth - latest as f32).max(1.0);
        Some(self.distance(&self.recent, &self.open)? / noise)
    }

    /// The squared distance between the roots of the frequencies in two sums, over the nodes that are in both. A node
    /// that swaps all its states adds 2.
    #[inline(always)]
    fn distance(&self, first: &[f32], second: &[f32]) -> Option<f32> {
        let mut distance = None;
        for node in &self.nodes {
            let (first, second) = (&first[node.clone()], &second[node.clone()]);
            let both = total(first) * total(second);
            if both > NOTHING {
                let overlap = sum_over(first, second, |first, second| (first * second).sqrt());
                *distance.get_or_insert(0.0) += 2.0 - 2.0 * overlap / both.sqrt();
            }
        }
        distance
    }

    fn keep_only(&mut self, latest: usize) {
        self.blocks[latest..].iter_mut().chain([&mut self.older]).for_each(|sum| sum.fill(0.0));
        (self.depth, self.calm) = (latest as f32, 0);
    }
}

/// A running median of numbers above zero.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Median {
    value: f32,
    count: f32,
}

impl Median {
    fn follow(&mut self, number: f32) -> f32 {
        self.count = (self.count + 1.0).min(400.0);
        let step = 1.0 + 4.0 / self.count;
        let moved = if number > self.value { (self.value * step).min(number) } else { (self.value / step).max(number) };
        self.value = if self.count == 1.0 { number } else { moved }.max(0.01);
        self.value
    }
}

#[inline(always)]
fn add(sums: &mut [f32], values: &[f32]) {
    combine(sums, values, |sum, value| sum + value);
}

#[inline(always)]
fn total(values: &[f32]) -> f32 {
    sum_over(values, values, |value, _| value)
}
