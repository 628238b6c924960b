//! From what the roots report to answers: score, alarm, cause and label.

mod alarm;
mod answers;
mod classifier;
mod labeller;

pub use classifier::{Classifier, MAX_CLASSES};

pub(crate) use answers::{Answers, Readout, RootSummary};
