//! One Gaussian per state: their layout and their kernels. When to move which is decided in `gaussians`.
//!
//! Up to eight dimensions, each has a variance of its own. More are pixels or beliefs, which are alike, and share one.
//! That halves the memory and most of the work.
//!
//! A vector holds `width` dimensions of each of `16 / width` means, where `width` is the power of two that fits an
//! observation, up to 16. Longer observations take several chunks of 16. Scoring fills every lane at any size, and
//! learning touches one vector per chunk.

mod kernels;

use std::f32::consts::TAU;
use std::ops::Range;

use fearless_simd::{f32x16, prelude::*};
use serde::{Deserialize, Serialize};

use crate::model::settings::{Rescale, State};
use crate::numeric::{LANES, Lanes, filled, flat, flat_mut, keep, ln};

/// The log-likelihood of a lane that holds no state.
pub(crate) const IMPOSSIBLE: f32 = -1e36;
/// Observations are cut off here, so that no square overflows.
pub(super) const LIMIT: f32 = 1e9;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Centroids {
    states: usize,
    dimensions: usize,
    /// By chunk, then by state. Lanes beyond the observation are zero.
    means: Box<[Lanes]>,
    /// One over twice the variance: laid out as the means are, or by state where dimensions share it.
    sharpness: Box<[Lanes]>,
    /// Each state's log-density at its mean.
    peaks: Box<[Lanes]>,
}

/// The state that explains an observation best.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Nearest {
    pub state: State,
    /// Its log-density at the observation.
    pub fit: f32,
    /// The share of the observation that is present.
    pub present: f32,
}

/// How a state's variance changes. With `d` the distance from the old mean, it becomes `retain * variance + gain * d * d`,
/// or `floor` if that is more.
#[derive(Clone, Copy)]
pub(crate) struct VarianceUpdate {
    pub retain: f32,
    pub gain: f32,
    pub floor: f32,
    /// The share of the observation that is present.
    pub present: f32,
}

impl Centroids {
    /// Every state starts as a standard normal distribution.
    pub fn new(states: usize, dimensions: usize) -> Self {
        let per_chunk = (states * width(dimensions)).div_ceil(LANES);
        let means = vec![Lanes([0.0; LANES]); dimensions.div_ceil(LANES) * per_chunk].into();
        let peaks = filled(states, -0.5 * ln(TAU) * dimensions as f32, IMPOSSIBLE);
        let blocks = if width(dimensions) == LANES { peaks.len() } else { per_chunk };
        Self { states, dimensions, means, sharpness: vec![Lanes([0.5; LANES]); blocks].into(), peaks }
    }

    /// The numbers of states and of dimensions.
    #[inline(always)]
    pub fn size(&self) -> (usize, usize) {
        (self.states, self.dimensions)
    }

    pub fn same_shape(&self, other: &Self) -> bool {
        let shape = |it: &Self| (it.states, it.dimensions, it.means.len(), it.sharpness.len(), it.peaks.len());
        shape(self) == shape(other)
    }

    /// Where one dimension of one state lies among all the lanes of `means`.
    #[inline(always)]
    fn locate(&self, state: usize, dimension: usize) -> usize {
        let width = width(self.dimensions);
        dimension / LANES * (self.states * width).next_multiple_of(LANES) + state * width + dimension % LANES
    }

    #[inline(always)]
    pub fn mean(&self, state: usize, dimension: usize) -> f32 {
        flat(&self.means)[self.locate(state, dimension)]
    }

    /// The mean of one dimension, where the states have these `masses`.
    pub fn mean_under(&self, masses: &[f32], dimension: usize) -> f32 {
        let (means, width) = (&flat(&self.means)[self.locate(0, dimension)..], width(self.dimensions));
        // Four sums, so that no addition waits for the last.
        let (mut sums, (fours, rest)) = ([0.0; 4], masses.as_chunks::<4>());
        for (masses, means) in fours.iter().zip(means.chunks(4 * width)) {
            (0..4).for_each(|index| sums[index] += masses[index] * means[index * width]);
        }
        (4 * fours.len()..).zip(rest).fold(sums.iter().sum(), |sum, (state, mass)| sum + mass * means[state * width])
    }

    fn mean_mut(&mut self, state: usize, dimension: usize) -> &mut f32 {
        let lane = self.locate(state, dimension);
        &mut flat_mut(&mut self.means)[lane]
    }

    #[inline(always)]
    fn shares_variance(&self) -> bool {
        width(self.dimensions) == LANES
    }

    /// Where the variances of one state lie among all the lanes of `sharpness`.
    #[inline(always)]
    fn variances(&self, state: usize) -> Range<usize> {
        let (first, count) = if self.shares_variance() { (state, 1) } else { (self.locate(state, 0), self.dimensions) };
        first..first + count
    }

    #[inline(always)]
    pub fn variance(&self, state: usize, dimension: usize) -> f32 {
        0.5 / flat(&self.sharpness)[self.variances(state)][if self.shares_variance() { 0 } else { dimension }]
    }

    pub fn widest_variance(&self, state: usize) -> f32 {
        0.5 / flat(&self.sharpness)[self.variances(state)].iter().fold(f32::MAX, |least, &it| least.min(it))
    }

    /// About how much variance lies along the longest axis of a state.
    pub fn length(&self, state: usize) -> f32 {
        self.widest_variance(state) * if self.shares_variance() { (self.dimensions as f32).sqrt() } else { 1.0 }
    }

    /// How far the fit of the `nearest` state lies below that at its own mean.
    #[inline(always)]
    pub fn depth(&self, Nearest { state, fit, present }: Nearest) -> f32 {
        flat(&self.peaks)[usize::from(state)] * present - fit
    }

    /// Gives every state this `variance`, and makes it impossible until it is next spread.
    pub fn rule_out(&mut self, variance: f32) {
        self.sharpness.fill(Lanes([0.5 / variance; LANES]));
        self.peaks.fill(Lanes([IMPOSSIBLE; LANES]));
    }

    /// Moves the means of one dimension.
    pub fn rescale(&mut self, dimension: usize, Rescale { gain, shift }: Rescale) {
        let (first, width) = (self.locate(0, dimension), width(self.dimensions));
        for mean in flat_mut(&mut self.means)[first..].iter_mut().step_by(width).take(self.states) {
            *mean = (*mean * gain.min(LIMIT) + shift).clamp(-LIMIT, LIMIT);
        }
    }

    /// Writes each value's squared distance from `state`, in the state's standard deviations.
    #[inline(always)]
    pub fn deviations(&self, state: usize, observation: &[f32], squares: &mut [f32]) {
        let (shared, own) = ([0.5 / self.variance(state, 0); LANES], &flat(&self.sharpness)[self.variances(state)]);
        let sharpness = if self.shares_variance() { &shared } else { own };
        for ((values, squares), means) in
            observation.chunks(LANES).zip(squares.chunks_mut(LANES)).zip(self.chunks(state))
        {
            for ((value, square), (mean, sharpness)) in values.iter().zip(squares).zip(means.iter().zip(sharpness)) {
                *square = 2.0 * sharpness * (value - mean) * (value - mean);
            }
        }
    }

    /// Gives state `to` the mean and variance of state `from`.
    pub fn copy(&mut self, from: usize, to: usize) {
        let (width, variances) = (width(self.dimensions), [from, to].map(|state| self.variances(state)));
        for dimension in (0..self.dimensions).step_by(LANES) {
            let (from, to) = (self.locate(from, dimension), self.locate(to, dimension));
            flat_mut(&mut self.means).copy_within(from..from + width, to);
        }
        flat_mut(&mut self.sharpness).copy_within(variances[0].clone(), variances[1].start);
    }

    /// Gives state `into` the mean and variance of a mixture in which state `from` has `share`.
    pub fn merge(&mut self, into: usize, from: usize, share: f32) {
        let (each, mut peak) = (self.dimensions / self.variances(into).len(), 0.0);
        for (lane, first) in self.variances(into).zip((0..).step_by(each)) {
            let mut gaps = 0.0;
            for dimension in first..first + each {
                let gap = self.mean(from, dimension) - self.mean(into, dimension);
                *self.mean_mut(into, dimension) += share * gap;
                gaps += gap * gap / each as f32;
            }
            let variance =
                (1.0 - share) * (self.variance(into, first) + share * gaps) + share * self.variance(from, first);
            flat_mut(&mut self.sharpness)[lane] = 0.5 / variance;
            peak -= 0.5 * each as f32 * ln(TAU * variance);
        }
        flat_mut(&mut self.peaks)[into] = peak;
    }

    /// The mean of `state`, a chunk at a time.
    #[inline(always)]
    fn chunks(&self, state: usize) -> impl Iterator<Item = &[f32]> {
        let width = width(self.dimensions);
        (0..self.dimensions.div_ceil(LANES))
            .map(move |chunk| &flat(&self.means)[self.locate(state, chunk * LANES)..][..width])
    }

    /// The squared distance between the means of two states.
    #[inline(always)]
    pub fn separation<S: Simd>(&self, simd: S, first: usize, second: usize) -> f32 {
        squared_distance(simd, self.chunks(first), self.chunks(second))
    }

    /// Which of the first `states` has its mean closest to `observation`, and the squared distance.
    #[inline(always)]
    pub fn closest<S: Simd>(&self, simd: S, observation: &[f32], states: usize) -> (usize, f32) {
        let mut closest = (0, f32::MAX);
        for state in 0..states {
            let distance = squared_distance(simd, self.chunks(state), observation.chunks(LANES));
            if distance < closest.1 {
                closest = (state, distance);
            }
        }
        closest
    }
}

#[inline(always)]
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
            let gap = gap(f32x16::from_slice(simd, to), f32x16::from_slice(simd, from));
            wide += gap * gap;
        } else {
            let gaps = from.iter().zip(to).map(|(from, to)| to - from).filter(|gap| gap.is_finite());
            narrow += gaps.map(|gap| (gap * gap).min(LIMIT * LIMIT)).sum::<f32>();
        }
    }
    wide.reduce_sum() + narrow
}

/// How far any `values` are from `means`: nowhere if they are missing.
#[inline(always)]
pub(super) fn gap<S: Simd>(values: f32x16<S>, means: f32x16<S>) -> f32x16<S> {
    keep(values.is_finite(), values.max(-LIMIT).min(LIMIT) - means)
}
