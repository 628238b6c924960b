//! Runs a node of any kind.

mod batch;
mod inspection;
mod state;

pub(crate) use batch::{AnyKind, Job};
pub(crate) use inspection::Inspection;
pub(crate) use state::{MODEL_RECORD, NodeState, Wiring, load_model};
