//! The states of a modes node: where a group of channels has stayed.

use fearless_simd::{f32x16, mask32x16, prelude::*};
use serde::{Deserialize, Serialize};

use crate::kinds::tuning::TUNING;
use crate::numeric::{LANES, Lanes, flush, keep, or_zero, out_of_line, sum_runs};

/// One channel's distance counts up to here, so that a wild one leaves digits for the rest.
const FARTHEST: f32 = 1e3;

/// A state that was left and entered again this often is a mode. Once may be a fault that has come back.
const RETURNS: u8 = 2;

/// The mean and variance of sixteen channels in one state.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Cell {
    mean: Lanes,
    variance: Lanes,
    /// One over the standard deviation, as last refreshed.
    sharpness: Lanes,
}

/// How a state has been used.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Usage {
    rows: u64,
    /// The row that started it, and the last that it won.
    first: u64,
    last: u64,
    /// How often it was entered after a long absence.
    returns: u8,
    /// Whether it counts as normal. Until then a stream that is in it is judged by the other states.
    established: bool,
}

/// What a row's readings are, and how finely they are judged.
#[derive(Clone, Copy, Default)]
pub(super) struct Point {
    /// The smoothed levels, or NaN.
    pub level: Lanes,
    /// The least variance of a state.
    pub floor: Lanes,
    /// 1 for a context channel, and else 0.
    pub context: Lanes,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct States {
    /// By block, and then by state. Each block's states fill whole vectors.
    cells: Vec<Cell>,
    usage: Vec<Usage>,
    capacity: usize,
    rows: u64,
}

impl States {
    pub fn new(capacity: usize, blocks: usize) -> Self {
        let cells = vec![Cell::default(); blocks * capacity.next_multiple_of(LANES)];
        Self { cells, usage: Vec::with_capacity(capacity), capacity, rows: 0 }
    }

    pub fn same_shape(&self, other: &Self) -> bool {
        (self.cells.len(), self.capacity) == (other.cells.len(), other.capacity) && other.usage.len() <= self.capacity
    }

    fn cell(&self, block: usize, state: usize) -> usize {
        block * self.capacity.next_multiple_of(LANES) + state
    }

    /// Writes the log-likelihood of each established state, and returns the nearest of all.
    ///
    /// Distances are added up unsquared, so that one faulty channel does not outvote the others on the mode.
    #[inline(always)]
    pub fn search<S: Simd>(&self, simd: S, points: &[Point], log_likelihoods: &mut [f32]) -> Option<usize> {
        log_likelihoods.fill(f32::MIN);
        let mut nearest = (None, f32::INFINITY);
        for (first, usage) in (0..).step_by(LANES).zip(self.usage.chunks(LANES)) {
            let mut sums = [f32x16::splat(simd, 0.0); LANES];
            for (block, point) in points.iter().enumerate() {
                let level = point.level.get(simd);
                let (present, level, context) = (!level.is_nan(), or_zero(level), point.context.get(simd) * FARTHEST);
                let has_context = context.simd_gt(0.0).any_true();
                for (sum, cell) in sums.iter_mut().zip(&self.cells[self.cell(block, first)..][..LANES]) {
                    let distance =
                        keep(present, ((cell.mean.get(simd) - level).abs() * cell.sharpness.get(simd)).min(FARTHEST));
                    *sum += distance;
                    if has_context {
                        // A state that a context channel does not fit is out, however well the others fit it.
                        *sum += (distance - 1.0).max(0.0) * context;
                    }
                }
            }
            for (state, (usage, distance)) in (first..).zip(usage.iter().zip(sum_runs(sums).to_array())) {
                log_likelihoods[state] = if usage.established { -distance } else { f32::MIN };
                nearest = if distance < nearest.1 { (Some(state), distance) } else { nearest };
            }
        }
        nearest.0
    }

    /// How far the levels of one block lie above the mean of `state`, and the same in its standard deviations.
    #[inline(always)]
    pub fn deviation<S: Simd>(&self, simd: S, state: usize, block: usize, point: &Point) -> [f32x16<S>; 2] {
        let cell = &self.cells[self.cell(block, state)];
        let gap = point.level.get(simd) - cell.mean.get(simd);
        [gap, gap.abs() / (cell.variance.get(simd) + point.floor.get(simd)).sqrt()]
    }

    /// Learns a row into the `nearest` state or a new one. An established state does not learn the
    /// channels that are `abnormal`, and a young one is established after `patience` rows at the latest.
    #[inline(always)]
    pub fn learn<S: Simd>(
        &mut self,
        simd: S,
        points: &[Point],
        nearest: Option<usize>,
        abnormal: impl Fn(usize) -> mask32x16<S>,
        patience: Option<u32>,
    ) {
        self.rows += 1;
        let mut is_novel = false;
        for (block, point) in points.iter().enumerate() {
            is_novel |=
                self.deviation(simd, nearest.unwrap_or(0), block, point)[1].simd_gt(TUNING.mode_novelty).any_true();
        }
        let state =
            nearest.filter(|_| !is_novel).unwrap_or_else(|| out_of_line!(simd, self.start(simd, points, nearest)));
        let usage = &mut self.usage[state];
        usage.rows += 1;
        let rate = 1.0 / (usage.rows as f32 + 1.0).min(0.1 * TUNING.memory);
        let returns = (self.rows - std::mem::replace(&mut usage.last, self.rows)) as f32 > TUNING.quiet;
        usage.returns = usage.returns.saturating_add(returns.into());
        let was_established = usage.established;
        let patience = patience.map_or(usage.first.min(TUNING.memory as u64), u64::from);
        usage.established |= usage.rows >= patience || usage.returns >= RETURNS;
        for (block, point) in points.iter().enumerate() {
            let cell = self.cell(block, state);
            let (cell, level) = (&mut self.cells[cell], point.level.get(simd));
            let admitted = if was_established { !level.is_nan() & !abnormal(block) } else { !level.is_nan() };
            let (gap, variance) = (keep(admitted, level - cell.mean.get(simd)), cell.variance.get(simd));
            cell.mean.set(flush(cell.mean.get(simd) + gap * rate));
            cell.variance
                .set(flush(variance + keep(admitted, gap * gap - variance) * if is_novel { 0.0 } else { rate }));
            cell.refresh(simd, point);
        }
        // The floors change slowly, so the other states take turns.
        let turn = (self.rows % self.usage.len() as u64) as usize;
        for (block, point) in points.iter().enumerate() {
            let cell = self.cell(block, turn);
            self.cells[cell].refresh(simd, point);
        }
    }

    /// Takes a row as normal, with a state of its own. A young state that it is in has the better mean, and serves.
    #[inline(always)]
    pub fn establish<S: Simd>(&mut self, simd: S, points: &[Point], nearest: Option<usize>) {
        let young = nearest.filter(|&state| !self.usage[state].established);
        let state = young.unwrap_or_else(|| out_of_line!(simd, self.start(simd, points, nearest)));
        self.usage[state].established = true;
        // What is accepted may well span several states.
        self.usage.iter_mut().for_each(|usage| usage.established |= (self.rows - usage.last) as f32 <= TUNING.quiet);
    }

    /// Puts a free state, or else the one that is least used by recency and count, on a row. It is as wide as `parent`.
    #[inline(always)]
    fn start<S: Simd>(&mut self, simd: S, points: &[Point], parent: Option<usize>) -> usize {
        let idleness = |usage: &Usage| {
            let idle = (self.rows - usage.last) as f32;
            idle * idle / usage.rows.max(1) as f32
        };
        let idlest =
            || (0..self.capacity).max_by(|&a, &b| idleness(&self.usage[a]).total_cmp(&idleness(&self.usage[b])));
        let state = if self.usage.len() < self.capacity { self.usage.len() } else { idlest().unwrap_or(0) };
        self.usage.resize(self.usage.len().max(state + 1), Usage::default());
        self.usage[state] =
            Usage { rows: 0, first: self.rows, last: self.rows, returns: 0, established: parent.is_none() };
        for (block, point) in points.iter().enumerate() {
            let (from, to) = (self.cell(block, parent.unwrap_or(state)), self.cell(block, state));
            let (mut cell, level) = (self.cells[from], point.level.get(simd));
            cell.mean.set(level.is_nan().select(cell.mean.get(simd), level));
            cell.refresh(simd, point);
            self.cells[to] = cell;
        }
        state
    }
}

impl Cell {
    #[inline(always)]
    fn refresh<S: Simd>(&mut self, simd: S, point: &Point) {
        self.sharpness.set(f32x16::splat(simd, 1.0) / (self.variance.get(simd) + point.floor.get(simd)).sqrt());
    }
}
