//! The two learned terms of the update rule, for those who bring their own.

use super::{ModelError, State};

/// Learns `Pr(o | s')`. Install one with [`Node::with_clustering`](super::Node::with_clustering).
///
/// A value of an observation that is not finite is missing. At least one is always present.
pub trait Clustering: Send {
    /// Writes each state's log-density at `observation`.
    fn score(&mut self, observation: &[f32], log_likelihoods: &mut [f32]);

    /// Learns the observation just scored, which led to `belief`. `weight` is above 0 and at most 1.
    fn learn(&mut self, observation: &[f32], belief: &[f32], weight: f32);

    /// The mean of one dimension of the observation in `state`.
    fn mean(&self, state: State, dimension: usize) -> f32;

    /// Everything that [`load`](Self::load) needs to carry on with the same results.
    fn save(&self) -> Vec<u8>;

    /// Restores what [`save`](Self::save) wrote.
    fn load(&mut self, bytes: &[u8]) -> Result<(), ModelError>;
}

/// One parent's most probable state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Advice {
    /// The parent's position in [`Shape::advice`](super::Shape::advice).
    pub parent: usize,
    /// Its state.
    pub state: State,
}

impl Advice {
    /// What each parent says. A node without parents hears one silence, so that a mean over these is defined.
    pub(super) fn each(advice: &[Option<State>]) -> impl ExactSizeIterator<Item = Option<Self>> + '_ {
        let advice = if advice.is_empty() { &[None] } else { advice };
        advice.iter().enumerate().map(|(parent, state)| state.map(|state| Self { parent, state }))
    }
}

/// Learns `Pr(s' | s, c)`. Install one with [`Node::with_transitions`](super::Node::with_transitions).
///
/// For each frame a node calls `prior` once per parent, then `remember`, then perhaps `learn`.
pub trait Transitions: Send {
    /// Writes the distribution of the next state. Forecasts call this too, so it must change no later result.
    fn prior(&mut self, belief: &[f32], advice: Option<Advice>, prior: &mut [f32]);

    /// Takes note of each new belief, for a predictor that looks back further than one frame.
    fn remember(&mut self, _belief: &[f32]) {}

    /// Forgets what was remembered, and keeps what was learned.
    fn reset(&mut self) {}

    /// Learns that `after` followed `before`, given each parent's `advice`. `weight` is above 0 and at most 1.
    fn learn(&mut self, before: &[f32], advice: &[Option<State>], after: &[f32], weight: f32);

    /// Everything that [`load`](Self::load) needs to carry on with the same results.
    fn save(&self) -> Vec<u8>;

    /// Restores what [`save`](Self::save) wrote.
    fn load(&mut self, bytes: &[u8]) -> Result<(), ModelError>;
}
