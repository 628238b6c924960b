//! Runs the tasks of a network in virtual time, on simulated hosts and links.

mod cluster;
mod counters;
mod crashes;
mod delay;
mod event_queue;
mod executor;
mod feeder;
mod host;
mod link;
mod message_slab;
mod port;
mod world;

pub(super) use cluster::route;
pub(super) use counters::Disruption;
pub(super) use executor::{FinalState, run};
pub(super) use host::HostState;
pub(super) use world::World;
