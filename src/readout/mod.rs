//! From beliefs and surprise to answers: score, alarm, cause and label.

mod alarm;
mod classifier;
mod forecast;
mod group;
mod labeller;
mod monitor;
mod novelty;
mod patch;
mod plain;
mod strain;
mod summary;
mod verdict;

pub use alarm::AlarmSettings;
pub use classifier::{Classifier, MAX_CLASSES};

pub(crate) use monitor::{Evidence, Monitor};
pub(crate) use summary::{Docket, Spot, Summary, Suspect, Suspects};
pub(crate) use verdict::{Readout, Row, Verdict};
