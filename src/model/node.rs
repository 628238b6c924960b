//! The node and its update rule.

use fearless_simd::{Level, f32x16, prelude::*};
use serde::{Deserialize, Serialize};

use super::clustering::{Clustering, Gaussians, Likelihood, Shared};
use super::error::{ModelError, load_part};
use super::last_frame::{LastFrame, UNSEEN, Vectors};
use super::settings::{MAX_STATES, Rescale, Settings, Shape, State};
use super::transitions::{Dynamics, Transition, Transitions};
use crate::numeric::{
    Lanes, NEGLIGIBLE, Size, available_levels, exp_of_depth, filled, flat, flat_mut, keep, ln_in_range, position,
    with_simd, with_size,
};
use crate::record::to_postcard;

/// What a node made of one frame.
#[non_exhaustive]
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Step {
    /// `-ln Z`, in nats; 0 when nothing was observed. It is negative where the density is above 1.
    pub surprise: f32,
    /// Whether any of the observation was present.
    pub observed: bool,
    /// The most probable state, and the lowest on a tie.
    pub state: State,
    /// The log-likelihood of the state that fits best, whatever the prior; 0 when nothing was observed.
    pub fit: f32,
}

/// One DeSTIN node: a belief over its states, and what it has learned about them.
pub struct Node {
    pub(super) states: usize,
    dimensions: usize,
    pub(super) level: Level,
    likelihood: Likelihood,
    pub(super) dynamics: Dynamics,
    pub(super) frame: LastFrame,
    /// The latest frame's prior without advice; empty until the first insight.
    pub(super) unadvised: Box<[Lanes]>,
    /// Room for the next frame's prior; empty until the first forecast.
    forecast: Box<[Lanes]>,
}

impl Node {
    /// The version of what [`save`](Self::save) writes.
    pub(crate) const VERSION: u32 = 1;

    /// A node that knows nothing yet. Its number of states is that of `shape`.
    ///
    /// # Panics
    /// If `shape` has no states, or more than 1,024.
    pub fn new(settings: &Settings, shape: &Shape) -> Self {
        Self::at_level(settings, shape, Level::new())
    }

    /// A new node for each instruction set that this CPU has, for tests that compare them.
    #[doc(hidden)]
    pub fn for_each_cpu(settings: &Settings, shape: &Shape) -> Vec<Self> {
        available_levels().into_iter().map(|level| Self::at_level(settings, shape, level)).collect()
    }

    fn at_level(settings: &Settings, shape: &Shape, level: Level) -> Self {
        assert!((1..=MAX_STATES).contains(&shape.states), "a node has from 1 to {MAX_STATES} states");
        Self {
            states: shape.states,
            dimensions: shape.dimensions,
            level,
            likelihood: Likelihood::Gaussians(Gaussians::new(settings, shape)),
            dynamics: Dynamics::new(settings, shape, level),
            frame: LastFrame::new(shape.states, shape.advice.len()),
            unadvised: Box::default(),
            forecast: Box::default(),
        }
    }

    /// A node whose observation is the log-likelihood of each state, for a kind that keeps the states itself.
    pub(crate) fn given_likelihoods(settings: &Settings, shape: &Shape) -> Self {
        let node = Self::new(settings, &Shape { dimensions: 1, ..shape.clone() });
        Self { likelihood: Likelihood::Given, dimensions: shape.states, ..node }
    }

    /// Replaces the way that `Pr(o | s')` is learned.
    #[must_use]
    pub fn with_clustering(self, clustering: Box<dyn Clustering>) -> Self {
        Self { likelihood: Likelihood::Custom(clustering), ..self }
    }

    /// Replaces the way that `Pr(s' | s, c)` is learned.
    #[must_use]
    pub fn with_transitions(self, transitions: Box<dyn Transitions>) -> Self {
        Self { dynamics: Dynamics::custom(transitions, self.states), ..self }
    }

    /// The node's states as they are now, for other nodes to use, unless the clustering was replaced.
    pub fn shared(&self) -> Option<Shared> {
        match &self.likelihood {
            Likelihood::Shared(shared) => Some(shared.clone()),
            likelihood => Some(Shared(likelihood.centroids()?.clone().into())),
        }
    }

    /// Uses another node's states. They are neither learned nor saved; transitions still are.
    ///
    /// # Panics
    /// If they come from a node with another number of states or dimensions.
    #[must_use]
    pub fn with_shared(self, shared: Shared) -> Self {
        assert!(shared.0.size() == (self.states, self.dimensions), "shared states of another shape");
        Self { likelihood: Likelihood::Shared(shared), ..self }
    }

    /// Updates the belief from one observation, in which a value that is not finite is missing, and from each
    /// parent's advice. Nothing is learned.
    ///
    /// # Panics
    /// If either slice has another length than the node's shape says.
    #[inline]
    pub fn observe(&mut self, observation: &[f32], advice: &[Option<State>]) -> Step {
        with_simd!(self.level, simd => self.observe_outlined(simd, observation, advice))
    }

    /// [`observe`](Self::observe), for a caller that has chosen the instructions for a whole batch.
    #[inline(always)]
    pub(crate) fn observe_with<S: Simd>(&mut self, simd: S, observation: &[f32], advice: &[Option<State>]) -> Step {
        assert!(observation.len() == self.dimensions && advice.len() == self.frame.advice.len(), "wrong frame size");
        for (kept, advice) in self.frame.advice.iter_mut().zip(advice) {
            *kept = advice.map(|state| state.min(MAX_STATES as State));
        }
        let scores = LastFrame::vectors(&mut self.frame.blocks, Size::new(self.states)).scores;
        let nearest = self.likelihood.score(simd, observation, self.states, scores);
        let observed = nearest.is_some();
        self.frame.nearest = nearest.unwrap_or_default();
        let (state, surprise) = with_size!(self.states, |size| self.update(simd, size, observed, advice));
        self.frame.top = state;
        self.frame.before = std::mem::replace(&mut self.frame.state, if observed { state.into() } else { UNSEEN });
        if let Dynamics::Custom(custom, _) = &mut self.dynamics {
            custom.remember(&flat(&self.frame.blocks)[..self.states]);
        }
        Step { surprise, observed, state, fit: self.frame.nearest.fit }
    }

    /// [`observe_with`](Self::observe_with) in one copy for each instruction set, which all callers share.
    #[inline(never)]
    pub(crate) fn observe_outlined<S: Simd>(&mut self, simd: S, observation: &[f32], advice: &[Option<State>]) -> Step {
        simd.vectorize(
            #[inline(always)]
            || self.observe_with(simd, observation, advice),
        )
    }

    #[inline(never)]
    pub(crate) fn learn_outlined<S: Simd>(&mut self, simd: S, observation: &[f32], weight: f32) {
        simd.vectorize(
            #[inline(always)]
            || self.learn_with(simd, observation, weight),
        );
    }

    /// `b'(s') = Pr(o | s') * prior(s') / Z`. Returns the most probable state, and the surprise.
    #[inline(always)]
    fn update<S: Simd>(&mut self, simd: S, size: Size, observed: bool, advice: &[Option<State>]) -> (State, f32) {
        let Vectors { belief, prior, scores, previous } = LastFrame::vectors(&mut self.frame.blocks, size);
        self.dynamics.prior(simd, size, belief, advice, prior);

        let (mut sum, mut top) = (f32x16::splat(simd, -0.0), f32x16::splat(simd, 0.0));
        for block in 0..size.blocks {
            previous[block] = belief[block];
            let mut joint = prior[block].get(simd);
            if observed {
                joint *= exp_of_depth(scores[block].get(simd) - self.frame.nearest.fit);
            }
            belief[block].set(joint);
            sum += joint;
            top = top.max(joint);
        }
        let z = sum.reduce_sum();
        for block in belief.iter_mut() {
            let joint = block.get(simd);
            block.set(keep(joint.simd_gt(z * NEGLIGIBLE), joint / z));
        }
        let state = position(simd, belief, top.reduce_max() / z).min(size.states - 1) as State;
        (state, if observed { -(self.frame.nearest.fit + ln_in_range(z)) } else { 0.0 })
    }

    /// Learns the frame just observed, as `weight` (from 0 to 1) of a frame. An unobserved frame teaches nothing.
    ///
    /// # Panics
    /// If `observation` has another length than the node's shape says.
    #[inline]
    pub fn learn(&mut self, observation: &[f32], weight: f32) {
        with_simd!(self.level, simd => self.learn_outlined(simd, observation, weight));
    }

    #[inline(always)]
    pub(crate) fn learn_with<S: Simd>(&mut self, simd: S, observation: &[f32], weight: f32) {
        assert!(observation.len() == self.dimensions, "wrong frame size");
        if !(self.frame.state != UNSEEN && weight > NEGLIGIBLE) {
            return;
        }
        let (LastFrame { blocks, advice, nearest, before, .. }, weight) = (&mut self.frame, weight.min(1.0));
        match &mut self.likelihood {
            Likelihood::Gaussians(gaussians) => gaussians.learn(simd, observation, *nearest, weight),
            Likelihood::Shared(_) | Likelihood::Given => {}
            Likelihood::Custom(custom) => custom.learn(observation, &flat(blocks)[..self.states], weight),
        }
        match &mut self.dynamics {
            Dynamics::Table(table) if *before != UNSEEN => with_size!(self.states, |size| {
                let Vectors { belief, prior, .. } = LastFrame::vectors(blocks, size);
                table.learn(simd, size, advice, Transition { from: *before as usize, prior, belief, weight });
            }),
            Dynamics::Custom(custom, _) if *before != UNSEEN => {
                let Vectors { belief, previous, .. } = LastFrame::vectors(blocks, Size::new(self.states));
                custom.learn(&flat(previous)[..self.states], advice, &flat(belief)[..self.states], weight);
            }
            _ => {}
        }
    }

    /// The probability of each state, given every frame so far.
    #[inline]
    pub fn belief(&self) -> &[f32] {
        &flat(&self.frame.blocks)[..self.states]
    }

    /// Appends the belief to `beliefs`. Whole vectors are quicker to copy than a number of values known only at run time.
    #[inline(always)]
    pub(crate) fn append_belief(&self, beliefs: &mut Vec<f32>) {
        let end = beliefs.len() + self.states;
        self.frame.blocks[..self.frame.blocks.len() / 4].iter().for_each(|block| beliefs.extend_from_slice(&block.0));
        beliefs.truncate(end);
    }

    /// The most probable state, as of the latest frame.
    #[inline]
    pub fn state(&self) -> State {
        self.frame.top
    }

    /// The probability that each state had before the latest observation.
    #[inline]
    pub fn prior(&self) -> &[f32] {
        &flat(&self.frame.blocks[self.frame.blocks.len() / 4..])[..self.states]
    }

    /// The mean of one dimension of the observation in `state`.
    pub fn mean(&self, state: State, dimension: usize) -> f32 {
        self.likelihood.mean(state, dimension)
    }

    /// The variance of one dimension of the observation in `state`, unless the clustering was replaced.
    pub fn variance(&self, state: State, dimension: usize) -> Option<f32> {
        Some(self.likelihood.centroids()?.variance(state.into(), dimension))
    }

    /// The distribution of the state that follows `state` without advice, if transitions are tabulated.
    pub fn transitions(&self, state: State) -> Option<&[f32]> {
        let Dynamics::Table(table) = &self.dynamics else { return None };
        Some(table.row(state.into()))
    }

    /// Writes each value's squared distance from `state` in its standard deviations, or NaN where the value is missing.
    #[inline(always)]
    pub(crate) fn deviations(&self, state: State, observation: &[f32], squares: &mut [f32]) {
        if let Some(centroids) = self.likelihood.centroids() {
            return centroids.deviations(state.into(), observation, squares);
        }
        for (dimension, (square, value)) in squares.iter_mut().zip(observation).enumerate() {
            let gap = value - self.mean(state, dimension);
            *square = gap * gap;
        }
    }

    /// Moves the built-in states along with the units of one dimension. They keep their width.
    pub(crate) fn rescale(&mut self, dimension: usize, change: Rescale) {
        if let Likelihood::Gaussians(gaussians) = &mut self.likelihood {
            gaussians.centroids.rescale(dimension, change);
        }
    }

    /// What the node expected one dimension of the latest observation to be. Ask before [`learn`](Self::learn).
    pub fn expected(&self, dimension: usize) -> f32 {
        self.mean_under(self.prior(), dimension)
    }

    /// What the node expects one dimension of the next observation to be. This changes no later result.
    pub fn predict(&mut self, advice: &[Option<State>], dimension: usize) -> f32 {
        if self.forecast.is_empty() {
            self.forecast = filled(self.states, 0.0, 0.0);
        }
        let (size, belief) = (Size::new(self.states), &self.frame.blocks[..self.forecast.len()]);
        with_simd!(self.level, simd => self.dynamics.prior(simd, size, belief, advice, &mut self.forecast));
        self.mean_under(&flat(&self.forecast)[..self.states], dimension)
    }

    fn mean_under(&self, masses: &[f32], dimension: usize) -> f32 {
        match self.likelihood.centroids() {
            Some(centroids) => centroids.mean_under(masses, dimension),
            None => (0..).zip(masses).map(|(state, mass)| mass * self.mean(state, dimension)).sum(),
        }
    }

    /// Forgets the frames so far, and keeps what was learned from them.
    pub fn reset(&mut self) {
        let Vectors { belief, prior, .. } = LastFrame::vectors(&mut self.frame.blocks, Size::new(self.states));
        for vector in [belief, prior] {
            flat_mut(vector)[..self.states].fill(1.0 / self.states as f32);
        }
        (self.frame.top, self.frame.state) = (0, UNSEEN);
        if let Dynamics::Custom(custom, _) = &mut self.dynamics {
            custom.reset();
        }
    }

    /// The node's whole state.
    pub fn save(&self) -> Vec<u8> {
        to_postcard(&(&self.frame, self.likelihood.save(), self.dynamics.save()))
    }

    /// Carries on, bit for bit, from where a node that was built in the same way was saved. After an error the node
    /// is safe to use, but may hold a part of what was saved.
    pub fn load(&mut self, bytes: &[u8]) -> Result<(), ModelError> {
        let (frame, likelihood, dynamics) = load_part("node", bytes, |(frame, ..): &(LastFrame, Vec<u8>, Vec<u8>)| {
            frame.blocks.len() == self.frame.blocks.len()
                && frame.advice.len() == self.frame.advice.len()
                && usize::from(frame.nearest.state.max(frame.top)) < self.states
                && [frame.state, frame.before].iter().all(|&state| state == UNSEEN || (state as usize) < self.states)
        })?;
        self.likelihood.load(&likelihood)?;
        self.dynamics.load(&dynamics)?;
        self.frame = frame;
        Ok(())
    }
}

impl std::fmt::Debug for Node {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Node").field("belief", &self.belief()).finish_non_exhaustive()
    }
}
