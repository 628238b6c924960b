//! Writes events while a network runs: to a file, to another process or to a `tracing` subscriber.

mod capture;
mod logging;
mod recorder;
mod sinks;
mod spool;

pub use capture::Capture;

pub(crate) use logging::log_event;
pub(crate) use recorder::Recorder;
pub(crate) use spool::{Overload, Sink, Spool};
