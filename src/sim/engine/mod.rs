//! Runs the tasks of a network in virtual time, on simulated hosts and links.

mod cluster;
mod counters;
mod crashes;
mod delay;
mod event_queue;
mod executor;
mod feeder;
mod forwarding;
mod host;
mod link;
mod medium;
mod message_slab;
mod packets;
mod paths;
mod port;
mod readings;
mod routing;
mod transit;
mod workers;
mod world;

pub(super) use counters::Disruption;
pub(super) use executor::{FinalState, run};
pub(super) use host::HostState;
pub(super) use medium::Owner;
pub(super) use paths::route;
pub(super) use world::World;
