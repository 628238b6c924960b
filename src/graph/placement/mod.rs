//! Which host has each node and sensor, for the simulator and for several machines alike.

mod error;
mod hosts;
mod selector;

pub(crate) use error::PlacementError;
pub(crate) use hosts::{Each, HostGroup, Placement};
pub(crate) use selector::matching_names;
