//! A network on tokio: the tasks around the nodes, and the handles that a program holds.

pub mod blocking;
mod checkpoints;
mod control;
mod counters;
mod feeder;
mod gauges;
mod input;
mod launch;
mod links;
mod output;
mod readings;
mod results;
#[cfg(feature = "metrics")]
mod sampler;
mod shared;

pub use control::Control;
pub use counters::Counters;
pub use input::Input;
pub use output::Output;

pub(crate) use checkpoints::CheckpointPolicy;
pub(crate) use launch::spawn_tasks;
#[cfg(feature = "nats")]
pub(crate) use launch::{LocalTasks, launch};
#[cfg(feature = "nats")]
pub(crate) use links::{Links, Uplink};
