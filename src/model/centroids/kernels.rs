//! What runs on every frame: scoring all states, and moving one.

use std::f32::consts::{FRAC_1_PI, LN_2, PI};

use fearless_simd::{Level, f32x16, mask32x16, prelude::*};

use super::{Cell, Centroids, IMPOSSIBLE, LIMIT, Nearest, Pull, limited};
use crate::model::State;
use crate::model::lanes::{Block, LANES, flush, keep, lanes, largest, position, sum_runs, with_simd};
use crate::model::math::{Real, ln_in_range};

/// Runs a kernel with the best instructions and with the width as a constant, so that its loops unroll.
macro_rules! with_width {
    ($level:expr, $self:ident.$kernel:ident($($argument:expr),*)) => {
        match $self.dimensions {
            ..=1 => with_simd!($level, simd => $self.$kernel::<_, 1>(simd, $($argument),*)),
            2 => with_simd!($level, simd => $self.$kernel::<_, 2>(simd, $($argument),*)),
            3..=4 => with_simd!($level, simd => $self.$kernel::<_, 4>(simd, $($argument),*)),
            5..=8 => with_simd!($level, simd => $self.$kernel::<_, 8>(simd, $($argument),*)),
            _ => with_simd!($level, simd => $self.$kernel::<_, 16>(simd, $($argument),*)),
        }
    };
}

impl Centroids {
    /// Writes each state's log-density at the part of `observation` that is present.
    #[inline(always)]
    pub fn score(&self, level: Level, observation: &[f32], scores: &mut [Block]) -> Nearest {
        with_width!(level, self.score_at(observation, scores))
    }

    #[inline(always)]
    fn score_at<S: Simd, const WIDTH: usize>(&self, simd: S, observation: &[f32], scores: &mut [Block]) -> Nearest {
        let (chunks, last) = split::<S, WIDTH>(simd, observation);
        let mut ordinary = last.abs().simd_le(LIMIT);
        for values in chunks {
            ordinary &= f32x16::load_array_ref(simd, values).abs().simd_le(LIMIT);
        }
        match (self.states * WIDTH).div_ceil(LANES) {
            _ if !ordinary.all_true() => self.score_any::<S, WIDTH>(simd, observation, scores),
            #[cfg(not(debug_assertions))]
            cells if cells == WIDTH => self.score_blocks::<S, WIDTH, WIDTH>(chunks, last, &mut scores[..1]),
            #[cfg(not(debug_assertions))]
            cells if cells == 2 * WIDTH => self.score_blocks::<S, WIDTH, WIDTH>(chunks, last, &mut scores[..2]),
            cells if cells % WIDTH == 0 => self.score_blocks::<S, WIDTH, WIDTH>(chunks, last, scores),
            2 if WIDTH > 2 => self.score_blocks::<S, WIDTH, 2>(chunks, last, &mut scores[..1]),
            _ => self.score_any::<S, WIDTH>(simd, observation, scores),
        }
    }

    /// Scores in registers, when every block of states has `CELLS` cells and every value is within the limit.
    #[inline(always)]
    fn score_blocks<S: Simd, const WIDTH: usize, const CELLS: usize>(
        &self,
        chunks: &[[f32; LANES]],
        last: f32x16<S>,
        scores: &mut [Block],
    ) -> Nearest {
        let (simd, blocks) = (last.simd, scores.len());
        let (cells, last_cells) = self.cells.as_chunks::<CELLS>().0.split_at(chunks.len() * blocks);
        let (last_cells, peaks) = (&last_cells[..blocks], &self.peaks[..blocks]);
        let mut best = f32x16::splat(simd, IMPOSSIBLE);
        for block in 0..blocks {
            let mut sums = [f32x16::splat(simd, -0.0); WIDTH];
            add_costs(&mut sums, &last_cells[block], last);
            for (chunk, values) in chunks.iter().enumerate() {
                add_costs(&mut sums, &cells[chunk * blocks + block], f32x16::load_array_ref(simd, values));
            }
            scores[block].set(peaks[block].get(simd) - sum_runs(sums));
            best = best.max(scores[block].get(simd));
        }
        self.nearest(simd, scores, best.reduce_max())
    }

    /// Scores any number of states on any values. A missing value costs its share of the peak.
    #[inline(never)]
    fn score_any<S: Simd, const WIDTH: usize>(&self, simd: S, observation: &[f32], scores: &mut [Block]) -> Nearest {
        simd.vectorize(
            #[inline(always)]
            || {
                let (chunks, last) = split::<S, WIDTH>(simd, observation);
                let per_chunk = (self.states * WIDTH).div_ceil(LANES);
                for (block, (score, peak)) in scores.iter_mut().zip(&self.peaks).enumerate() {
                    let mut sums = [f32x16::splat(simd, 0.0); WIDTH];
                    for chunk in 0..=chunks.len() {
                        let values = if chunk < chunks.len() { f32x16::load_array(simd, chunks[chunk]) } else { last };
                        let (present, cells) = (values.is_finite(), &self.cells[chunk * per_chunk..][..per_chunk]);
                        for (sum, cell) in sums.iter_mut().zip(&cells[block * WIDTH..]) {
                            let cost = cell.cost(limited(values));
                            *sum += if present.all_true() {
                                cost
                            } else {
                                present.select(cost, log_peak(cell.sharpness.get(simd)))
                            };
                        }
                    }
                    score.set(peak.get(simd) - sum_runs(sums));
                }
                self.nearest(simd, scores, largest(simd, scores))
            },
        )
    }

    #[inline(always)]
    fn nearest<S: Simd>(&self, simd: S, scores: &[Block], fit: f32) -> Nearest {
        Nearest { state: position(simd, scores, fit).min(self.states - 1) as State, fit }
    }

    /// Moves `state` towards the part of `observation` that is present.
    #[inline(always)]
    pub fn pull(&mut self, level: Level, state: usize, observation: &[f32], pull: Pull) {
        with_width!(level, self.pull_at(state, observation, pull));
    }

    #[inline(always)]
    fn pull_at<S: Simd, const WIDTH: usize>(&mut self, simd: S, state: usize, observation: &[f32], pull: Pull) {
        let per_chunk = (self.states * WIDTH).div_ceil(LANES);
        let (chunks, last) = split::<S, WIDTH>(simd, observation);
        let cell = state * WIDTH / LANES;
        let own = lanes(simd, state * WIDTH % LANES, observation.len() - chunks.len() * LANES);
        // The logarithm of a product, with the exponents taken out as it grows.
        let mut product =
            own.select(self.cells[chunks.len() * per_chunk + cell].pull(own, last, pull), f32x16::splat(simd, PI));
        let mut twos = f32x16::splat(simd, -0.0);
        for (chunk, values) in chunks.iter().enumerate() {
            let (cell, values) = (&mut self.cells[chunk * per_chunk + cell], f32x16::load_array_ref(simd, values));
            let (exponent, mantissa) = product.factored();
            (twos, product) =
                (twos + exponent, mantissa * (cell.pull(lanes(simd, 0, LANES), values, pull) * FRAC_1_PI));
        }
        let mut peaks = log_peak(product) + twos * (0.5 * LN_2);
        for _ in 0..WIDTH.ilog2() {
            peaks = sum_runs([peaks, peaks]);
        }
        // The state's sum is now in the lane that it has among the peaks. A masked store would stall the next load.
        let (block, own) = (&mut self.peaks[state / LANES], lanes(simd, state % LANES, 1));
        block.set(keep(own, peaks) + keep(!own, block.get(simd)));
    }
}

impl Cell {
    /// How far below its peak each lane's log-density is.
    #[inline(always)]
    fn cost<S: Simd>(&self, values: f32x16<S>) -> f32x16<S> {
        let distance = values - self.mean.get(values.simd);
        distance * distance * self.sharpness.get(values.simd)
    }

    /// Moves the lanes in `own` towards `values`, and returns the new sharpness.
    #[inline(always)]
    fn pull<S: Simd>(&mut self, own: mask32x16<S>, values: f32x16<S>, pull: Pull) -> f32x16<S> {
        let (simd, own) = (values.simd, own & values.is_finite());
        let (mean, sharpness) = (self.mean.get(simd), self.sharpness.get(simd));
        let distance = keep(own, limited(values) - mean);
        let widening = distance * distance * (sharpness + sharpness) * pull.spread + pull.retain;
        self.mean.set(flush(mean + distance * pull.mean));
        self.sharpness.set((sharpness / own.select(widening, f32x16::splat(simd, 1.0))).min(0.5 / pull.floor));
        self.sharpness.get(simd)
    }
}

/// An observation's chunks but the last, and the last one padded with zeros to the width and repeated.
#[inline(always)]
fn split<S: Simd, const WIDTH: usize>(simd: S, observation: &[f32]) -> (&[[f32; LANES]], f32x16<S>) {
    let whole = if WIDTH < LANES { 0 } else { (observation.len() - 1) / LANES };
    let (chunks, last) = observation.split_at(whole * LANES);
    let mut values = f32x16::splat(simd, 0.0);
    if let Ok(last) = <&[f32; WIDTH]>::try_from(last) {
        values = f32x16::load_array(simd, std::array::from_fn(|lane| last[lane % WIDTH]));
    } else {
        let starts = 0xffff / ((1 << WIDTH) - 1);
        for (index, &value) in last.iter().take(WIDTH - 1).enumerate() {
            values = mask32x16::from_bitmask(simd, starts << index).select(f32x16::splat(simd, value), values);
        }
    }
    (chunks.as_chunks().0, values)
}

/// Each lane's log-density at its mean.
#[inline(always)]
fn log_peak<S: Simd>(sharpness: f32x16<S>) -> f32x16<S> {
    ln_in_range(sharpness * FRAC_1_PI) * 0.5
}

#[inline(always)]
fn add_costs<S: Simd, const CELLS: usize>(sums: &mut [f32x16<S>], cells: &[Cell; CELLS], values: f32x16<S>) {
    for index in 0..CELLS {
        sums[index] += cells[index].cost(values);
    }
}
