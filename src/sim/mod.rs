//! A deterministic simulator of a network that is spread over hosts and links.
//!
//! A [`Simulation`] runs the same node tasks as [`Network::spawn`](crate::Network::spawn) does, with the same arithmetic,
//! on a clock of virtual nanoseconds. A [`Scenario`] says where the nodes are and what their work and messages cost.
//!
//! - Each direction between two hosts delivers in the order of sending. Within a host, messages take no time.
//! - All that arrives at an instant is delivered before any task runs at that instant.
//! - A node computes every frame that is ready, takes its turn on a core for that long, and then sends.
//! - Each link draws from a random stream of its own.

mod engine;
mod report;
mod simulation;

pub use crate::scenario::{Fault, Host, Link, Scenario, ScenarioError};
pub use report::{
    AdviceAge, Behind, Bottleneck, Detection, HostReport, Limit, LinkReport, Percentiles, Quality, Report, Run, Stall,
    pr_auc,
};
pub use simulation::Simulation;
