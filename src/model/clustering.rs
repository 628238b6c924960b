//! Online clustering: which state learns from an observation, and how much.

use fearless_simd::Simd;
use serde::{Deserialize, Serialize};

use super::centroids::{Centroids, Pull};
use super::lanes::{Block, position};
use super::{Settings, Shape};

/// The variance of a state that a novel observation starts.
const FIRST_VARIANCE: f32 = 0.1;
/// How many frames a new state's first variance counts for.
const FIRST_COUNT: f32 = 2.0;
/// A state that has won this many frames shares its ground with a spare one.
const CROWDED: f32 = 128.0;
/// A state that has not won this many frames is not yet established, and can starve.
const ESTABLISHED: f32 = 16.0;
/// For how many frames per state of the node such a state can go without winning.
const PATIENCE: u64 = 32;

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Record {
    /// The weight of the frames that the state has won; zero while it is spare.
    count: f32,
    /// When it last won one.
    fed: u64,
}

/// Winner-take-all learning of one Gaussian per state.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Gaussians {
    pub centroids: Centroids,
    records: Box<[Record]>,
    /// A state that is free to take a new pattern.
    spare: Option<usize>,
    frames: u64,
    floor: f32,
    /// How far below a state's peak the log-likelihood of a novel observation lies.
    novel: f32,
    memory: f32,
}

impl Gaussians {
    pub fn new(settings: &Settings, shape: &Shape) -> Self {
        let dimensions = shape.dimensions as f32;
        Self {
            centroids: Centroids::new(shape.states, shape.dimensions),
            records: vec![Record::default(); shape.states].into(),
            spare: Some(0),
            frames: 0,
            floor: settings.resolution * settings.resolution,
            novel: 0.5 * (dimensions - 1.0 + settings.novelty * settings.novelty * dimensions.sqrt()),
            memory: settings.memory,
        }
    }

    pub fn same_shape(&self, other: &Self) -> bool {
        self.centroids.same_shape(&other.centroids)
            && self.records.len() == other.records.len()
            && other.spare.is_none_or(|state| state < self.records.len())
    }

    /// Learns an observation from its log-likelihoods, `scores`, of which `best` is the largest.
    #[inline(always)]
    pub fn learn<S: Simd>(&mut self, simd: S, observation: &[f32], scores: &[Block], best: f32, weight: f32) {
        let nearest = position(simd, scores, best).min(self.records.len() - 1);
        let (state, pull) = match self.start(nearest, best, weight) {
            Some(started) => started,
            None => (nearest, self.average(nearest, weight)),
        };
        self.centroids.pull(simd, state, observation, pull);
        self.frames = self.frames.wrapping_add(1);
        self.records[state].fed = self.frames;
        if self.frames.is_multiple_of(PATIENCE) {
            self.find_spare();
        }
    }

    /// One more frame in the running mean and variance of `state`.
    #[inline(always)]
    fn average(&mut self, state: usize, weight: f32) -> Pull {
        let count = &mut self.records[state].count;
        *count = (count.max(FIRST_COUNT) + weight).min(self.memory.max(FIRST_COUNT + 1.0));
        let rate = weight / *count;
        Pull { mean: rate, retain: 1.0 - rate, spread: rate * (1.0 - rate), floor: self.floor }
    }

    /// Puts the spare state on the observation, if no state explains it or the nearest is crowded.
    #[inline(always)]
    fn start(&mut self, nearest: usize, best: f32, weight: f32) -> Option<(usize, Pull)> {
        let spare = self.spare?;
        let count = self.records[nearest].count;
        let depth = self.centroids.peak(nearest) - best;
        let retain = if count == 0.0 {
            FIRST_VARIANCE
        } else if weight * depth > self.novel {
            1.0
        } else if count > CROWDED && depth > 0.1 * self.novel {
            self.records[nearest].count /= 2.0;
            1.0
        } else {
            return None;
        };
        self.centroids.copy(nearest, spare);
        self.records[spare] = Record { count: FIRST_COUNT, fed: self.frames };
        self.find_spare();
        Some((spare, Pull { mean: 1.0, retain, spread: 0.0, floor: self.floor }))
    }

    /// The first state that was never used, or that starved before it was established.
    fn find_spare(&mut self) {
        let patience = PATIENCE * self.records.len() as u64;
        let starved = |record: &Record| record.count < ESTABLISHED && self.frames.wrapping_sub(record.fed) > patience;
        let unused = self.records.iter().position(|record| record.count == 0.0);
        self.spare = unused.or_else(|| self.records.iter().position(starved));
    }
}
