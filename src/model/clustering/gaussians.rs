//! Online clustering: which state learns from an observation, and how much.
//!
//! The likeliest state learns, unless the observation is novel to it or it is due to be split. Then a spare state
//! starts there. When none is spare, two are merged to free one, but only if the new state is worth more than the
//! merger costs. States thus spread over the data early on, and then keep their meaning. A node that
//! is set to `replace` does neither: it gives every novel observation the state that has waited longest.

use fearless_simd::Simd;
use serde::{Deserialize, Serialize};

use super::centroids::{Centroids, Nearest, VarianceUpdate};
use crate::model::settings::{Settings, Shape};
use crate::numeric::{ln, out_of_line};

/// The variance of the first state. Later ones inherit that of their nearest.
const FIRST_VARIANCE: f32 = 0.02;
/// How many frames a new state counts for.
const FIRST_COUNT: f32 = 2.0;
/// How many frames a state counts for after it was split.
const SPLIT_COUNT: f32 = 16.0;
/// The winner is considered for a split once in this many frames for each state in use.
const REVIEW: u32 = 32;
/// The squared distance per dimension beyond which a loss grows only as its logarithm, to blunt outliers.
const REACH: f32 = 0.1;
/// No frame widens a state more than one at this squared distance per dimension would, in units of its variance.
const FARTHEST: f32 = 25.0;
/// For about how many frames a debt is remembered.
const DEBT_SPAN: f32 = 32.0;

/// Winner-take-all learning of one Gaussian per state.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Gaussians {
    pub centroids: Centroids,
    /// The weight of the frames that each state has won.
    counts: Box<[f32]>,
    /// The states from this one on are spare.
    used: usize,
    /// What recent novel frames have lost for want of a state.
    debt: f32,
    /// The cost of the cheapest merger when it was last looked for.
    cheapest: f32,
    frames_since_novel: u32,
    /// Frames earned towards searches for a merger, each of which takes about as long as one frame per state.
    credit: u32,
    frames_to_review: u32,
    floor: f32,
    /// How far below a state's peak the log-likelihood of a novel observation lies.
    novel: f32,
    memory: f32,
    split: bool,
    /// The frame that each state last won, if states are replaced. Otherwise empty.
    wins: Box<[u64]>,
    frames: u64,
}

impl Gaussians {
    pub fn new(settings: &Settings, shape: &Shape) -> Self {
        let dimensions = shape.dimensions as f32;
        Self {
            centroids: Centroids::new(shape.states, shape.dimensions),
            counts: vec![FIRST_COUNT; shape.states].into(),
            used: 0,
            debt: 0.0,
            cheapest: 0.0,
            frames_since_novel: 0,
            credit: (8 * shape.states * shape.states) as u32,
            frames_to_review: 0,
            floor: settings.resolution * settings.resolution,
            novel: 0.5 * (dimensions + (settings.novelty * settings.novelty - 1.0) * dimensions.sqrt()),
            split: settings.split,
            wins: vec![0; if settings.replace { shape.states } else { 0 }].into(),
            frames: 0,
            memory: settings.memory.max(FIRST_COUNT + 1.0),
        }
    }

    pub fn same_shape(&self, other: &Self) -> bool {
        self.centroids.same_shape(&other.centroids)
            && self.counts.len() == other.counts.len()
            && self.wins.len() == other.wins.len()
            && other.used <= self.counts.len()
    }

    #[inline(always)]
    pub fn learn<S: Simd>(&mut self, simd: S, observation: &[f32], nearest: Nearest, weight: f32) {
        let (mut state, mut weight) = (usize::from(nearest.state), weight);
        let depth = weight * self.centroids.depth(nearest);
        let (is_novel, replaces) = (state >= self.used || depth > self.novel, !self.wins.is_empty());
        if replaces && is_novel {
            return out_of_line!(simd, self.replace(simd, observation, state));
        } else if replaces {
            self.note_win(state);
        } else {
            self.frames_since_novel = self.frames_since_novel.saturating_add(1);
            self.credit = self.credit.saturating_add(1);
            self.frames_to_review = self.frames_to_review.saturating_sub(1);
            if is_novel {
                let Some(closest) = out_of_line!(simd, self.admit(simd, observation, weight)) else { return };
                (state, weight) = closest;
            } else if self.frames_to_review == 0
                && self.split
                && depth > 0.1 * self.novel
                && out_of_line!(simd, self.review(simd, observation, state))
            {
                return;
            }
        }

        self.counts[state] = (self.counts[state] + weight).min(self.memory);
        let rate = weight / self.counts[state];
        let spread = VarianceUpdate {
            retain: 1.0 - rate,
            gain: rate * (1.0 - rate),
            floor: self.floor,
            present: nearest.present,
        };
        // A state that is to mark a place stays narrow.
        self.centroids.pull(simd, state, observation, rate, (!replaces).then_some(spread));
    }

    /// Starts a state at a novel observation. If that is not worth while, returns which state is to learn it instead,
    /// and with what weight.
    #[inline(always)]
    fn admit<S: Simd>(&mut self, simd: S, observation: &[f32], weight: f32) -> Option<(usize, f32)> {
        // By likelihood, the widest state would get every outlier and grow wider still.
        let (state, distance) = self.centroids.closest(simd, observation, self.used);
        let kept = 1.0 - std::mem::take(&mut self.frames_since_novel) as f32 / DEBT_SPAN;
        self.debt = kept.max(0.0) * self.debt + weight * self.loss(distance);
        // A spare state is likeliest wherever the others are not, however lightly the frame weighs.
        let variance = self.centroids.widest_variance(state);
        let wanted = self.used == 0 || weight > 0.5 || weight * distance > 2.0 * variance * self.novel;
        let started = wanted && self.start(simd, observation, state, self.debt);
        (!started).then_some((state, weight.min(FARTHEST * variance * observation.len() as f32 / distance)))
    }

    /// Splits `state` at the observation if that is worth while, and returns whether it was.
    #[inline(always)]
    fn review<S: Simd>(&mut self, simd: S, observation: &[f32], state: usize) -> bool {
        self.frames_to_review = REVIEW * self.used as u32;
        let worth = 0.25 * self.counts[state] * self.loss(self.centroids.length(state));
        let started = self.start(simd, observation, state, worth);
        if started {
            self.counts[state] = self.counts[state].min(SPLIT_COUNT);
        }
        started
    }

    /// Starts a state at the observation, as wide as `parent`, if one can be had for what it is `worth`.
    #[inline(always)]
    fn start<S: Simd>(&mut self, simd: S, observation: &[f32], parent: usize, worth: f32) -> bool {
        let retain = if self.used == 0 { FIRST_VARIANCE } else { 1.0 };
        let state = if self.used < self.counts.len() {
            self.used += 1;
            self.used - 1
        } else {
            let Some(freed) = self.merge(simd, worth) else { return false };
            freed
        };
        self.place(simd, observation, parent, state, retain);
        (self.debt, self.frames_to_review) = (0.0, REVIEW * self.used as u32);
        true
    }

    /// Starts a state at the observation, as narrow as can be, in place of the one that has waited longest for a win.
    #[inline(always)]
    fn replace<S: Simd>(&mut self, simd: S, observation: &[f32], parent: usize) {
        if self.used == 0 {
            self.centroids.rule_out(self.floor);
        }
        let state = (0..self.wins.len()).min_by_key(|&state| self.wins[state]).unwrap_or(0);
        self.used = self.used.max(state + 1);
        self.place(simd, observation, parent, state, 1.0);
        self.note_win(state);
    }

    #[inline(always)]
    fn note_win(&mut self, state: usize) {
        self.frames = self.frames.wrapping_add(1);
        self.wins[state] = self.frames;
    }

    /// Puts `state` on the observation, with the share `retain` of the variance of `parent`.
    #[inline(always)]
    fn place<S: Simd>(&mut self, simd: S, observation: &[f32], parent: usize, state: usize, retain: f32) {
        self.centroids.copy(parent, state);
        let spread = VarianceUpdate { retain, gain: 0.0, floor: self.floor, present: 1.0 };
        self.centroids.pull(simd, state, observation, 1.0, Some(spread));
        self.counts[state] = FIRST_COUNT;
    }

    /// Merges the two states that lose least by it (Ward's criterion), if that is within `budget`, and frees one.
    #[inline(always)]
    fn merge<S: Simd>(&mut self, simd: S, budget: f32) -> Option<usize> {
        if budget <= self.cheapest {
            return None;
        }
        self.credit = self.credit.checked_sub(self.counts.len() as u32)?;
        let (mut heavy, mut light) = (0, 0);
        self.cheapest = f32::MAX;
        for second in 0..self.counts.len() {
            for first in 0..second {
                let (a, b) = (self.counts[first], self.counts[second]);
                let cost = a * b / (a + b) * self.loss(self.centroids.separation(simd, first, second));
                if cost < self.cheapest {
                    self.cheapest = cost;
                    (heavy, light) = if a >= b { (first, second) } else { (second, first) };
                }
            }
        }
        if budget <= self.cheapest || heavy == light {
            return None;
        }
        let count = self.counts[heavy] + self.counts[light];
        self.centroids.merge(heavy, light, self.counts[light] / count);
        self.counts[heavy] = count.min(self.memory);
        self.cheapest = 0.0;
        Some(light)
    }

    /// What is lost by putting one frame at this squared distance from its state.
    #[inline(always)]
    fn loss(&self, distance: f32) -> f32 {
        ln(1.0 + distance / (REACH * self.centroids.size().1 as f32))
    }
}
