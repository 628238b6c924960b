//! Carries messages between processes over NATS.
//!
//! A `packet` is one NATS message, and a `link` carries payloads of any size in packets. An `endpoint` holds the links of one
//! process, and `routes` joins them to its tasks. The run and its workers manage each other with `control` messages.

mod control;
mod endpoint;
mod link;
mod packet;
mod routes;
mod server;

pub use server::{Server, options_from_env};

pub(super) use control::{ControlMessage, CounterReport, HostMap, OUTAGE_FACTOR, RUN, SILENCE, Setup};
pub(super) use endpoint::{Endpoint, Event, TICK};
pub(super) use packet::{EndpointId, Envelope, RELEASE, Rejection, Signal, host_subject, pack, unpack};
pub(super) use routes::Routes;
