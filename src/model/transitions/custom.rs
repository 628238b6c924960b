//! The trait for transitions of the user's own.

use crate::model::error::ModelError;
use crate::model::settings::State;

/// One parent's most probable state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Advice {
    /// The parent's position in [`Shape::advice`](crate::model::Shape::advice).
    pub parent: usize,
    /// Its state.
    pub state: State,
}

impl Advice {
    /// Each parent's advice. A node without parents gets a single `None`, so that a mean over these is defined.
    pub(crate) fn each(advice: &[Option<State>]) -> impl ExactSizeIterator<Item = Option<Self>> + '_ {
        let advice = if advice.is_empty() { &[None] } else { advice };
        advice.iter().enumerate().map(|(parent, state)| state.map(|state| Self { parent, state }))
    }
}

/// Learns `Pr(s' | s, c)`. Install one with [`Node::with_transitions`](crate::model::Node::with_transitions).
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
