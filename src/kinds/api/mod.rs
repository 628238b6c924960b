//! The trait of a kind, and the types that its methods take.

mod alarm;
mod frame;
mod kind;
mod layout;
mod output;
mod report;
mod summary;

pub(crate) use alarm::AlarmRows;
pub use alarm::{AlarmSettings, FalseAlarms};
pub use frame::Frame;
pub use kind::Kind;
pub use layout::{Child, Inputs, Layout, Scoring};
pub use report::{Aspect, Conditions, Evidence, Finding, Persistence, Report};

pub(crate) use output::{Detail, Mark, NodeOutput, OutputAt, Widths};
pub(crate) use report::RawFinding;
pub(crate) use summary::{Summary, WorstPatch};
