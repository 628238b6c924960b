//! What tells regimes apart, as means over blocks of rows: each channel's level, how much it moves, and the shapes of a few.

use fearless_simd::{f32x16, prelude::*};
use serde::{Deserialize, Serialize};

use super::shapes::Shapes;
use crate::kinds::api::Conditions;
use crate::kinds::parts::Signals;
use crate::numeric::{LANES, Lanes, flush, keep, lanes, ln_in_range, or_zero};

/// The rows of a block.
pub(super) const BLOCK: usize = 16;
/// A reading that is this many standard deviations out, and usual steps away, counts only if the one before was too.
const WILD: f32 = 10.0;
/// The share of the channels' common motion that is left out. Doing one thing harder or faster is a lesser change.
const COMMON: f32 = 0.6;

/// What a vector of features holds.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) enum Role {
    Level,
    Motion,
    Shape,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Features {
    groups: Vec<Group>,
    shapes: Option<Shapes>,
    /// The rows in the present block.
    rows: u8,
    /// Whether the past levels are those of this stream.
    has_past: bool,
}

/// Up to sixteen channels.
#[derive(Clone, Serialize, Deserialize)]
struct Group {
    signals: Signals,
    /// The present levels. A missing one is held.
    level: Lanes,
    was_wild: u64,
    usual_step: Lanes,
    /// The levels of a block ago, by their row in it.
    past: [Lanes; BLOCK],
    quantum: Lanes,
    /// Sums over the block: of the levels less the first, of the squares of those, and of the roots of the changes over one
    /// row and over a block.
    sums: [Lanes; 4],
}

impl Features {
    pub fn new(channels: usize) -> Self {
        let group = |channels| {
            let (level, usual_step, past, quantum, sums) = Default::default();
            Group { signals: Signals::new(channels), level, was_wild: 0, usual_step, past, quantum, sums }
        };
        let groups = Signals::blocks(channels).map(group).collect();
        Self { groups, shapes: Shapes::new(channels), rows: 0, has_past: false }
    }

    pub fn same_shape(&self, other: &Self) -> bool {
        let sizes = |it: &Self| it.groups.iter().map(|group| group.signals.len()).collect::<Vec<_>>();
        sizes(self) == sizes(other) && self.roles().eq(other.roles()) && usize::from(other.rows) < BLOCK
    }

    pub fn channels(&self) -> usize {
        self.groups.iter().map(|group| group.signals.len()).sum()
    }

    /// The role of each vector. Those of the levels come first.
    pub fn roles(&self) -> impl Iterator<Item = Role> {
        let (groups, shapes) = (self.groups.len(), self.shapes.as_ref().map_or(0, |_| Shapes::VECTORS));
        let counts = [(Role::Level, groups), (Role::Motion, 2 * groups), (Role::Shape, shapes)];
        counts.into_iter().flat_map(|(role, count)| std::iter::repeat_n(role, count))
    }

    pub fn levels(&self) -> impl Iterator<Item = &Lanes> {
        self.groups.iter().map(|group| &group.level)
    }

    /// Takes a row. Unless that had no sample, it returns whether the block is full.
    #[inline(always)]
    pub fn read<S: Simd>(&mut self, simd: S, values: &[f64], conditions: &Conditions<'_>) -> Option<bool> {
        let (row, mut has_sample) = (usize::from(self.rows) % BLOCK, false);
        for (group, values) in self.groups.iter_mut().zip(values.chunks(LANES)) {
            has_sample |= group.read(simd, values, conditions);
        }
        if !has_sample {
            return None;
        }
        for group in &mut self.groups {
            if !self.has_past {
                group.past.fill(group.level);
            }
            group.count(simd, row);
        }
        if let Some(shapes) = &mut self.shapes {
            shapes.read(simd, &self.groups[0].level);
        }
        (self.rows, self.has_past) = (((row + 1) % BLOCK) as u8, true);
        Some(self.rows == 0)
    }

    /// Ends the block. `write` is given the index and the mean of each vector, and for levels their variance in the block.
    #[inline(always)]
    pub fn take<S: Simd>(&mut self, simd: S, mut write: impl FnMut(usize, f32x16<S>, f32x16<S>)) {
        let (share, zero, groups) = (1.0 / BLOCK as f32, f32x16::splat(simd, 0.0), self.groups.len());
        let mut common = [0.0; 2];
        for (index, group) in self.groups.iter_mut().enumerate() {
            let (mean, is_channel) = (group.sums[0].get(simd) * share, lanes(simd, 0, group.signals.len()));
            write(index, group.past[0].get(simd) + mean, (group.sums[1].get(simd) * share - mean * mean).max(0.0));
            // One step of the last digit in a block is no motion.
            let least = group.quantum.get(simd).sqrt() * share + 0.02;
            for (sum, common) in group.sums[2..].iter_mut().zip(&mut common) {
                sum.set(keep(is_channel, ln_in_range(sum.get(simd) * share + least)));
                *common += sum.get(simd).reduce_sum();
            }
        }
        let weight = COMMON / self.channels() as f32;
        for (index, group) in self.groups.iter_mut().enumerate() {
            let sums = std::mem::take(&mut group.sums);
            for (span, common) in common.into_iter().enumerate() {
                let motion = keep(lanes(simd, 0, group.signals.len()), sums[2 + span].get(simd) - common * weight);
                write((1 + span) * groups + index, motion, zero);
            }
        }
        for (index, sum) in self.shapes.iter_mut().flat_map(Shapes::take).enumerate() {
            write(3 * groups + index, sum.get(simd) * share, zero);
        }
    }

    /// Measures shapes from the present levels on, after a step.
    pub fn recentre(&mut self) {
        self.shapes.iter_mut().for_each(Shapes::recentre);
    }

    pub fn reset(&mut self) {
        self.groups.iter_mut().for_each(|group| group.signals.reset());
        self.has_past = false;
        self.recentre();
    }
}

impl Group {
    /// Returns whether any channel had a sample.
    #[inline(always)]
    fn read<S: Simd>(&mut self, simd: S, values: &[f64], conditions: &Conditions<'_>) -> bool {
        let samples = self.signals.read(simd, values, conditions);
        let present = !samples.level.is_nan();
        let (step, usual) = (or_zero(samples.level - self.level.get(simd)).abs(), self.usual_step.get(simd));
        let is_far = (samples.level - samples.mean).abs().simd_gt(samples.spread * WILD);
        let is_wild = (is_far & step.simd_gt(usual * WILD)).to_bitmask();
        let step = step.min(usual * WILD + samples.spread + samples.quantum);
        self.usual_step.set(flush(usual + keep(present, step - usual) * (1.0 / BLOCK as f32)));
        let admitted = present.to_bitmask() & !(is_wild & !self.was_wild);
        self.was_wild = is_wild | self.was_wild & !present.to_bitmask();
        let admitted = fearless_simd::mask32x16::from_bitmask(simd, admitted);
        self.level.set(admitted.select(flush(or_zero(samples.level)), self.level.get(simd)));
        self.quantum.set(present.select(samples.quantum, self.quantum.get(simd)));
        present.any_true()
    }

    #[inline(always)]
    fn count<S: Simd>(&mut self, simd: S, row: usize) {
        let level = self.level.get(simd);
        let (step, swing) = (level - self.past[(row + BLOCK - 1) % BLOCK].get(simd), level - self.past[row].get(simd));
        self.past[row] = self.level;
        let offset = level - self.past[0].get(simd);
        for (sum, term) in self.sums.iter_mut().zip([offset, offset * offset, step.abs().sqrt(), swing.abs().sqrt()]) {
            sum.set(sum.get(simd) + term);
        }
    }
}
