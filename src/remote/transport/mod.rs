//! Carries messages between processes over NATS.
//!
//! An `endpoint` holds the links of one process, and `routes` joins them to its tasks. The run and its workers manage each
//! other with `control` messages.

mod control;
mod endpoint;
mod routes;
mod server;
mod subjects;

pub use server::{Server, options_from_env};

pub(super) use control::{ControlMessage, CounterReport, HostMap, RUN, Setup};
#[cfg(feature = "io")]
pub(super) use control::{Offer, Row, SensorMessage};
pub(super) use endpoint::{Endpoint, Event};
pub(super) use routes::Routes;
pub(super) use subjects::host_subject;
#[cfg(feature = "io")]
pub(super) use subjects::sensors_subject;

pub(super) use crate::runtime::packets::{
    EndpointId, Envelope, OUTAGE_FACTOR, RELEASE, Rejection, SILENCE, Signal, TICK, pack, unpack,
};
