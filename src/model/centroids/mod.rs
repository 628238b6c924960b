//! Gaussians with diagonal covariance, one per state: their layout and their kernels. When to move which is decided
//! in `clustering`.
//!
//! A vector holds `width` dimensions of each of `16 / width` states, where `width` is the power of two that fits an
//! observation, up to 16. Longer observations take several chunks of 16. Scoring fills every lane at any size, and
//! learning touches one vector per chunk.

mod kernels;

use std::f32::consts::TAU;

use fearless_simd::{Level, f32x16, prelude::*};
use serde::{Deserialize, Serialize};

use super::lanes::{Block, LANES, filled, flat, keep, with_simd};
use super::math::ln;
use super::{Rescale, State};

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

/// The state that explains an observation best.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Nearest {
    pub state: State,
    /// Its log-density at the observation.
    pub fit: f32,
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

    /// The numbers of states and of dimensions.
    pub fn size(&self) -> (usize, usize) {
        (self.states, self.dimensions)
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

    /// Makes every state impossible until it is next moved.
    pub fn rule_out(&mut self) {
        self.peaks.fill(Block([IMPOSSIBLE; LANES]));
    }

    /// Moves the means of one dimension.
    pub fn rescale(&mut self, dimension: usize, Rescale { gain, shift }: Rescale) {
        for state in 0..self.states {
            let (cell, lane) = self.locate(state, dimension);
            let mean = &mut self.cells[cell].mean.0[lane];
            *mean = (*mean * gain.min(LIMIT) + shift).clamp(-LIMIT, LIMIT);
        }
    }

    /// Writes each value's squared distance from `state`, in the state's standard deviations.
    pub fn deviations(&self, state: usize, observation: &[f32], squares: &mut [f32]) {
        let (first, lane) = self.locate(state, 0);
        let cells = self.cells[first..].iter().step_by((self.states * width(self.dimensions)).div_ceil(LANES));
        for ((values, squares), cell) in observation.chunks(LANES).zip(squares.chunks_mut(LANES)).zip(cells) {
            let gaussians = cell.mean.0[lane..].iter().zip(&cell.sharpness.0[lane..]);
            for ((value, square), (mean, sharpness)) in values.iter().zip(squares).zip(gaussians) {
                *square = 2.0 * sharpness * (value - mean) * (value - mean);
            }
        }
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

    /// Gives state `into` the mean and variance of a mixture in which state `from` has `share`.
    pub fn merge(&mut self, into: usize, from: usize, share: f32) {
        let mut peak = 0.0;
        for dimension in 0..self.dimensions {
            let gap = self.mean(from, dimension) - self.mean(into, dimension);
            let variance = (1.0 - share) * (self.variance(into, dimension) + share * gap * gap)
                + share * self.variance(from, dimension);
            let (cell, lane) = self.locate(into, dimension);
            self.cells[cell].mean.0[lane] += share * gap;
            self.cells[cell].sharpness.0[lane] = 0.5 / variance;
            peak -= 0.5 * ln(TAU * variance);
        }
        self.peaks[into / LANES].0[into % LANES] = peak;
    }

    pub fn widest_variance(&self, state: usize) -> f32 {
        (0..self.dimensions).map(|dimension| self.variance(state, dimension)).fold(0.0, f32::max)
    }

    /// The means of `state`, a chunk at a time.
    #[inline(always)]
    fn means(&self, state: usize) -> impl Iterator<Item = &[f32]> {
        let (width, (cell, lane)) = (width(self.dimensions), self.locate(state, 0));
        let cells = self.cells[cell..].iter().step_by((self.states * width).div_ceil(LANES));
        cells.map(move |cell| &cell.mean.0[lane..][..width])
    }

    /// The squared distance between the means of two states.
    pub fn separation(&self, level: Level, first: usize, second: usize) -> f32 {
        with_simd!(level, simd => squared_distance(simd, self.means(first), self.means(second)))
    }

    /// Which of the first `states` has its mean closest to `observation`, and the squared distance.
    pub fn closest(&self, level: Level, observation: &[f32], states: usize) -> (usize, f32) {
        let mut closest = (0, f32::MAX);
        with_simd!(level, simd => for state in 0..states {
            let distance = squared_distance(simd, self.means(state), observation.chunks(LANES));
            if distance < closest.1 {
                closest = (state, distance);
            }
        });
        closest
    }
}

fn width(dimensions: usize) -> usize {
    dimensions.next_power_of_two().min(LANES)
}

/// The squared distance between two points given in chunks, leaving out what is missing.
#[inline(always)]
fn squared_distance<'a, S: Simd>(
    simd: S,
    from: impl Iterator<Item = &'a [f32]>,
    to: impl Iterator<Item = &'a [f32]>,
) -> f32 {
    let (mut wide, mut narrow) = (f32x16::splat(simd, 0.0), 0.0);
    for (from, to) in from.zip(to) {
        if to.len() == LANES {
            let gap = f32x16::from_slice(simd, to) - f32x16::from_slice(simd, from);
            wide += keep(gap.is_finite(), limited(gap) * limited(gap));
        } else {
            let gaps = from.iter().zip(to).map(|(from, to)| to - from).filter(|gap| gap.is_finite());
            narrow += gaps.map(|gap| (gap * gap).min(LIMIT * LIMIT)).sum::<f32>();
        }
    }
    wide.reduce_sum() + narrow
}

#[inline(always)]
fn limited<S: Simd>(values: f32x16<S>) -> f32x16<S> {
    values.max(-LIMIT).min(LIMIT)
}
