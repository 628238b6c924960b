//! The trait for a clustering of the user's own.

use crate::model::error::ModelError;
use crate::model::settings::State;

/// Learns `Pr(o | s')`. Install one with [`Node::with_clustering`](crate::model::Node::with_clustering).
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
