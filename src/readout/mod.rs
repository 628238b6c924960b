//! From beliefs and surprise to answers: score, alarm, cause and label.

mod alarm;
mod monitor;
mod summary;
mod verdict;

pub use alarm::AlarmSettings;

pub(crate) use monitor::{Evidence, Monitor};
pub(crate) use summary::{Summary, Suspect};
pub(crate) use verdict::{Readout, Row, Verdict};
