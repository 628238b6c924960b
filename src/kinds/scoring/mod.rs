//! Turns surprise into a part of the score and a ratio to the alarm threshold.

mod baseline;
mod budget;
mod calibration;
mod fault;
mod patch;
mod surprise;
mod threshold;

pub(crate) use baseline::Baseline;
pub(crate) use budget::{BLOCK, Budget, HISTORY};
pub(crate) use calibration::{Calibration, contribution};
pub(crate) use fault::{FaultTracker, misfit};
pub(crate) use patch::PatchScorer;
pub(crate) use surprise::SurpriseScorer;
pub(crate) use threshold::Threshold;
