//! Carries payloads between two processes in packets that may be lost. There is no clock or I/O in here, so workers and the
//! simulator run the same code.

mod link;
mod packet;
mod queue;
#[cfg(test)]
mod tests;
mod timing;
mod window;

pub(crate) use link::{Lane, PacketLink};
pub(crate) use packet::{EndpointId, Envelope, MAX_OVERHEAD, RELEASE, Rejection, Signal, pack, unpack};
pub(crate) use queue::{MAX_PAYLOAD, Oversized};
pub(crate) use timing::{OUTAGE_FACTOR, PING_TICKS, SILENCE, SNAPSHOT_PERIOD, TICK, allowed_silence};
