//! Incidents: what an alarm or a stale channel opens, followed until it is over, and what operators say about them.

mod incident;
mod open;
mod ranges;
mod signature;
mod tracker;
mod verdicts;

pub use incident::{Deviation, Incident, IncidentKind, IncidentStatus, Moment};
pub(crate) use tracker::{Incidents, Row};
pub use verdicts::Verdict;
