//! Watches a run from its ports, for the trace, the recording and the application's `tracing` subscriber alike.

mod observer;
mod peers;
mod port;
mod probe;
mod recording;
mod sinks;
mod timed;

pub(crate) use observer::{Environment, Observer};
pub(crate) use recording::fingerprint;
pub(crate) use timed::Timed;
