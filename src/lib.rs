//! An actor runtime for DeSTIN.

#[cfg(feature = "io")]
pub mod io;
pub mod model;
pub mod readout;
#[cfg(feature = "nats")]
pub mod remote;
mod runtime;
pub mod sim;
pub mod topology;
pub mod trace;

pub use readout::AlarmSettings;
pub use runtime::{
    Cause, CheckpointError, Config, Control, Counters, Error, Input, Network, Outcome, Output, Overflow, Preset,
    Replay, Schedule, Sequential, Snapshot, blocking,
};
pub use topology::{Frames, Time};

/// The result of any call on a network.
pub type Result<T> = std::result::Result<T, Error>;
