//! Runs a node of any kind.

mod batch;
mod state;

pub(crate) use batch::{AnyKind, Job};
pub(crate) use state::{MODEL_RECORD, NodeState, Wiring, load_model};
