//! Computes statistics and critical paths in one pass over a trace.

mod beliefs;
mod explain;
mod histogram;
mod incidents;
mod matching;
mod opening;
mod path;
mod statistics;

pub use explain::Explanation;
pub use matching::{MessageStatus, TracedMessage};
pub use path::Step;
pub use statistics::Statistics;

pub(super) use beliefs::NodeBelief;
pub(super) use explain::{FaultKind, FrameFault, TracedCause, TracedResult};
pub(super) use histogram::HistogramSummary;
pub(crate) use histogram::nearest_rank;
pub(super) use incidents::TracedIncident;
pub(super) use matching::Matcher;
pub(super) use path::Activity;
pub(super) use statistics::{EdgeStatistics, NodeStatistics};
