//! Ways to turn a node's surprise into its part of the score.

mod fault;
mod novelty;
mod patch;
mod surprise;

pub(crate) use fault::{FaultTracker, misfit};
pub(crate) use novelty::{Novelty, NoveltyScorer};
pub(crate) use patch::PatchScorer;
pub(crate) use surprise::SurpriseScorer;
