//! Gaussians with diagonal covariance, one per state: their layout and their kernels. When to move which is decided
//! in `clustering`.
//!
//! A vector holds `width` dimensions of each of `16 / width` states, where `width` is the power of two that fits an
//! observation, up to 16. Longer observations take several chunks of 16. Scoring fills every lane at any size, and
//! learning touches one vector per chunk.

use std::f32::consts::TAU;

use fearless_simd::{f32x16, mask32x16, prelude::*};
use serde::{Deserialize, Serialize};

use super::lanes::{Block, LANES, filled, flat, flush, keep, lane_numbers, sum_runs};
use super::math::{ln, ln_in_range};

/// The log-likelihood of a lane that holds no state.
pub(super) const IMPOSSIBLE: f32 = -1e36;
/// Observations are cut off here, so that no square overflows.
const LIMIT: f32 = 1e9;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Cell {
    mean: Block,
    /// One over twice the variance; zero in lanes beyond the observation.
    sharpness: Block,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Centroids {
    states: usize,
    dimensions: usize,
    /// By chunk, then by state.
    cells: Box<[Cell]>,
    /// Each state's log-density at its mean.
    peaks: Box<[Block]>,
}

/// Calls a method with the width as a constant, so that its loops unroll into registers.
macro_rules! with_width {
    ($self:ident.$method:ident($($argument:expr),*)) => {
        match $self.dimensions {
            ..=1 => $self.$method::<_, 1>($($argument),*),
            2 => $self.$method::<_, 2>($($argument),*),
            3..=4 => $self.$method::<_, 4>($($argument),*),
            5..=8 => $self.$method::<_, 8>($($argument),*),
            _ => $self.$method::<_, 16>($($argument),*),
        }
    };
}

/// How far one state moves towards an observation. With `d` the distance from the old mean, the mean gains
/// `mean * d`, and the variance becomes `retain * variance + spread * d * d`, or `floor` if that is more.
#[derive(Clone, Copy)]
pub(super) struct Pull {
    pub mean: f32,
    pub retain: f32,
    pub spread: f32,
    pub floor: f32,
}

impl Centroids {
    /// Every state starts as a standard normal distribution.
    pub fn new(states: usize, dimensions: usize) -> Self {
        let width = width(dimensions);
        let cell = |chunk: usize| Cell {
            mean: Block([0.0; LANES]),
            sharpness: Block(std::array::from_fn(
                |lane| if chunk * LANES + lane % width < dimensions { 0.5 } else { 0.0 },
            )),
        };
        let per_chunk = (states * width).div_ceil(LANES);
        let cells = (0..dimensions.div_ceil(LANES) * per_chunk).map(|index| cell(index / per_chunk)).collect();
        Self { states, dimensions, cells, peaks: filled(states, -0.5 * ln(TAU) * dimensions as f32, IMPOSSIBLE) }
    }

    pub fn same_shape(&self, other: &Self) -> bool {
        let shape = |it: &Self| (it.states, it.dimensions, it.cells.len(), it.peaks.len());
        shape(self) == shape(other)
    }

    /// The cell and the lane that hold one dimension of one state.
    fn locate(&self, state: usize, dimension: usize) -> (usize, usize) {
        let width = width(self.dimensions);
        let place = state * width + dimension % LANES;
        (dimension / LANES * (self.states * width).div_ceil(LANES) + place / LANES, place % LANES)
    }

    pub fn mean(&self, state: usize, dimension: usize) -> f32 {
        let (cell, lane) = self.locate(state, dimension);
        self.cells[cell].mean.0[lane]
    }

    pub fn variance(&self, state: usize, dimension: usize) -> f32 {
        let (cell, lane) = self.locate(state, dimension);
        0.5 / self.cells[cell].sharpness.0[lane]
    }

    /// The log-density of `state` at its own mean.
    #[inline(always)]
    pub fn peak(&self, state: usize) -> f32 {
        flat(&self.peaks)[state]
    }

    /// Makes state `to` the same as state `from`.
    pub fn copy(&mut self, from: usize, to: usize) {
        for dimension in 0..self.dimensions {
            let ((source, from), (target, to)) = (self.locate(from, dimension), self.locate(to, dimension));
            self.cells[target].mean.0[to] = self.cells[source].mean.0[from];
            self.cells[target].sharpness.0[to] = self.cells[source].sharpness.0[from];
        }
        self.peaks[to / LANES].0[to % LANES] = self.peak(from);
    }

    /// Writes each state's log-density at the part of `observation` that is present.
    #[inline(always)]
    pub fn score<S: Simd>(&self, simd: S, observation: &[f32], scores: &mut [Block]) {
        with_width!(self.score_at(simd, observation, scores));
    }

    #[inline(always)]
    fn score_at<S: Simd, const WIDTH: usize>(&self, simd: S, observation: &[f32], scores: &mut [Block]) {
        let per_chunk = (self.states * WIDTH).div_ceil(LANES);
        for (block, (score, peak)) in scores.iter_mut().zip(&self.peaks).enumerate() {
            let mut sums = [f32x16::splat(simd, 0.0); WIDTH];
            let count = WIDTH.min(per_chunk - block * WIDTH);
            for (chunk, values) in observation.chunks(LANES).enumerate() {
                let cells = &self.cells[chunk * per_chunk + block * WIDTH..][..count];
                let (values, present) = tile::<S, WIDTH>(simd, values);
                if let (Ok(cells), true) = (<&[Cell; WIDTH]>::try_from(cells), present.all_true()) {
                    for index in 0..WIDTH {
                        sums[index] += cells[index].cost(values);
                    }
                } else {
                    let costs = partial_costs::<S, WIDTH>(cells, values, present);
                    for index in 0..WIDTH {
                        sums[index] += costs[index];
                    }
                }
            }
            score.set(peak.get(simd) - sum_runs(sums));
        }
    }

    /// Moves `state` towards the part of `observation` that is present.
    #[inline(always)]
    pub fn pull<S: Simd>(&mut self, simd: S, state: usize, observation: &[f32], pull: Pull) {
        with_width!(self.pull_at(simd, state, observation, pull));
    }

    #[inline(always)]
    fn pull_at<S: Simd, const WIDTH: usize>(&mut self, simd: S, state: usize, observation: &[f32], pull: Pull) {
        let per_chunk = (self.states * WIDTH).div_ceil(LANES);
        let dimension = lane_numbers(simd) - (state * WIDTH % LANES) as i32 as f32;
        let mut peak = f32x16::splat(simd, 0.0);
        for (chunk, values) in observation.chunks(LANES).enumerate() {
            let own = dimension.simd_ge(0.0) & dimension.simd_lt(values.len() as i32 as f32);
            let (values, present) = tile::<S, WIDTH>(simd, values);
            let cell = &mut self.cells[chunk * per_chunk + state * WIDTH / LANES];
            let (mean, sharpness) = (cell.mean.get(simd), cell.sharpness.get(simd));
            let distance = values - mean;
            let moved = mean + distance * pull.mean;
            let widening = distance * distance * (sharpness * (2.0 * pull.spread)) + pull.retain;
            let sharpness = (own & present).select((sharpness / widening).min(0.5 / pull.floor), sharpness);
            cell.mean.set((own & present).select(flush(moved), mean));
            cell.sharpness.set(sharpness);
            peak += keep(own, log_peak(sharpness));
        }
        self.peaks[state / LANES].set_lane(simd, state % LANES, peak.reduce_sum());
    }
}

impl Cell {
    /// How far below its peak each lane's log-density is.
    #[inline(always)]
    fn cost<S: Simd>(&self, values: f32x16<S>) -> f32x16<S> {
        let distance = values - self.mean.get(values.simd);
        distance * distance * self.sharpness.get(values.simd)
    }
}

fn width(dimensions: usize) -> usize {
    dimensions.next_power_of_two().min(LANES)
}

/// Each lane's log-density at its mean.
#[inline(always)]
fn log_peak<S: Simd>(sharpness: f32x16<S>) -> f32x16<S> {
    ln_in_range(sharpness * (2.0 / TAU)) * 0.5
}

/// The costs of fewer than `WIDTH` cells, or with values missing. A missing value costs its share of the peak.
#[inline(always)]
fn partial_costs<S: Simd, const WIDTH: usize>(
    cells: &[Cell],
    values: f32x16<S>,
    present: mask32x16<S>,
) -> [f32x16<S>; WIDTH] {
    let mut costs = [f32x16::splat(values.simd, 0.0); WIDTH];
    for (cost, cell) in costs.iter_mut().zip(cells) {
        *cost = cell.cost(values);
        if !present.all_true() {
            *cost = present.select(*cost, log_peak(cell.sharpness.get(values.simd)));
        }
    }
    costs
}

/// Up to `WIDTH` values, padded with zeros and repeated across a vector, and which of them are present.
#[inline(always)]
fn tile<S: Simd, const WIDTH: usize>(simd: S, values: &[f32]) -> (f32x16<S>, mask32x16<S>) {
    let mut lanes = [0.0; LANES];
    if let Ok(values) = <&[f32; WIDTH]>::try_from(values) {
        for lane in 0..LANES {
            lanes[lane] = values[lane % WIDTH];
        }
    } else {
        let mut tiled = f32x16::splat(simd, 0.0);
        let dimension = Block(std::array::from_fn(|lane| (lane % WIDTH) as f32)).get(simd);
        for (index, &value) in values.iter().enumerate().take(WIDTH) {
            tiled = dimension.simd_eq(index as f32).select(f32x16::splat(simd, value), tiled);
        }
        lanes = *tiled;
    }
    let values = f32x16::load_array(simd, lanes);
    let present = values.is_finite();
    (keep(present, values).max(-LIMIT).min(LIMIT), present)
}
