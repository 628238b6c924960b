//! Beliefs averaged over time.

use std::ops::Range;

use serde::{Deserialize, Serialize};

/// The frames in a block. A pool looks for a change once a block.
const BLOCK: u32 = 16;
/// The share of the older blocks that outlasts one more, so that a slow drift is followed.
const RETAINED: f32 = 31.0 / 32.0;
/// How many times its median the contrast between recent and older blocks must be to mark a change.
const CHANGE: f32 = 2.5;
/// The least squared distance that is a change, on a scale where a node that swaps all its states moves by 2.
const LEAST_CHANGE: f32 = 0.1;
/// A sum below this is nothing, and is dropped before it becomes subnormal.
const NOTHING: f32 = 1e-9;

/// How often some nodes were in each of their states, since the stream last changed.
///
/// A long average is steady and a short one is quick. This one covers the latest blocks, and the older ones as well for
/// as long as the two agree.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Pool {
    /// Where each node's states lie.
    nodes: Vec<Range<usize>>,
    /// Sums of beliefs: over the block that is not yet full, each of the latest, all of the latest, and the older ones.
    open: Vec<f32>,
    blocks: Vec<Vec<f32>>,
    recent: Vec<f32>,
    older: Vec<f32>,
    frames: u32,
    /// How many blocks `older` stands for.
    depth: f32,
    /// The running median of the contrast, and how many contrasts it rests on.
    median: f32,
    contrasts: f32,
}

impl Pool {
    /// Enough blocks to span a slow swing or several quick ones.
    pub const STEADY: usize = 8;

    /// A pool over nodes with so many `states`, that always covers the latest `blocks`.
    pub fn new(states: impl IntoIterator<Item = usize>, blocks: usize) -> Self {
        let mut len = 0;
        let place = |states| {
            len += states;
            len - states..len
        };
        let nodes = states.into_iter().map(place).collect();
        let zeros = vec![0.0; len];
        let (open, blocks, recent) = (zeros.clone(), vec![zeros.clone(); blocks], zeros.clone());
        Self { nodes, open, blocks, recent, older: zeros, frames: 0, depth: 0.0, median: 0.0, contrasts: 0.0 }
    }

    /// The states of all nodes together.
    pub fn len(&self) -> usize {
        self.open.len()
    }

    /// Whether a pool that was loaded can stand in for `fresh`.
    pub fn fits(&self, fresh: &Self) -> bool {
        let mut sums = [&self.open, &self.recent, &self.older].into_iter().chain(&self.blocks);
        self.nodes == fresh.nodes && self.blocks.len() == fresh.blocks.len() && sums.all(|sum| sum.len() == fresh.len())
    }

    /// Counts one node's belief, which lies at `entries`.
    #[inline]
    pub fn add(&mut self, entries: Range<usize>, belief: &[f32]) {
        add(&mut self.open[entries], belief);
    }

    /// Ends a frame, and returns whether that filled a block.
    #[inline]
    pub fn tick(&mut self) -> bool {
        self.frames += 1;
        let full = self.frames >= BLOCK;
        if full {
            self.close();
        }
        full
    }

    /// Whether the pool has agreed with itself for long enough to hold nothing from before a change.
    pub fn is_settled(&self) -> bool {
        self.depth >= 3.0
    }

    /// Writes the square root of each state's frequency, or NaN for a node that was not heard of lately.
    ///
    /// The root gives rare and common states the same sampling noise, so plain distances between pools mean something.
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
        [&mut self.open, &mut self.recent, &mut self.older]
            .into_iter()
            .chain(&mut self.blocks)
            .for_each(|sum| sum.fill(0.0));
        (self.frames, self.depth) = (0, 0.0);
    }

    fn close(&mut self) {
        self.frames = 0;
        std::mem::swap(&mut self.open, &mut self.blocks[0]);
        self.blocks.rotate_left(1);
        for (older, oldest) in self.older.iter_mut().zip(&mut self.open) {
            let sum = *older * RETAINED + std::mem::take(oldest);
            *older = if sum > NOTHING { sum } else { 0.0 };
        }
        self.recent.fill(0.0);
        self.blocks.iter().for_each(|block| add(&mut self.recent, block));
        let Some(distance) = self.nodes.iter().filter_map(|node| self.distance(node)).reduce(|a, b| a + b) else {
            return;
        };
        self.depth = self.depth * RETAINED + 1.0;
        if self.has_changed(distance) {
            self.older.fill(0.0);
            self.depth = 0.0;
        }
    }

    /// The squared distance between the roots of one node's recent and older frequencies, if it has both.
    fn distance(&self, node: &Range<usize>) -> Option<f32> {
        let (recent, older) = (&self.recent[node.clone()], &self.older[node.clone()]);
        let both = total(recent) * total(older);
        let overlap = sum_over(recent, older, |recent, older| (recent * older).sqrt());
        (both > NOTHING).then(|| 2.0 - 2.0 * overlap / both.sqrt())
    }

    fn has_changed(&mut self, distance: f32) -> bool {
        // Sampling noise in the distance falls with the length of each side.
        let latest = self.blocks.len() as f32;
        let contrast = distance / (1.0 / latest + 1.0 / self.depth);
        self.contrasts = (self.contrasts + 1.0).min(400.0);
        let step = 1.0 + 4.0 / self.contrasts;
        let median = if contrast > self.median { self.median * step } else { self.median / step };
        self.median = if self.contrasts == 1.0 { contrast } else { median }.max(0.01);
        contrast > CHANGE * self.median + LEAST_CHANGE * latest
    }
}

#[inline]
fn add(sums: &mut [f32], values: &[f32]) {
    sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += value);
}

fn total(values: &[f32]) -> f32 {
    sum_over(values, values, |value, _| value)
}

/// Adds up `term` over two slices, in an order that suits any vector unit and is the same on all.
#[inline(always)]
pub(crate) fn sum_over(first: &[f32], second: &[f32], term: impl Fn(f32, f32) -> f32) -> f32 {
    let ((first, first_rest), (second, second_rest)) = (first.as_chunks::<16>(), second.as_chunks::<16>());
    let mut sums = [0.0; 16];
    for (first, second) in first.iter().zip(second) {
        for lane in 0..16 {
            sums[lane] += term(first[lane], second[lane]);
        }
    }
    let quarters: [f32; 4] =
        std::array::from_fn(|lane| (sums[lane] + sums[lane + 8]) + (sums[lane + 4] + sums[lane + 12]));
    let rest = first_rest.iter().zip(second_rest).map(|(&first, &second)| term(first, second));
    rest.fold((quarters[0] + quarters[2]) + (quarters[1] + quarters[3]), |sum, term| sum + term)
}
