//! The network in motion.
//!
//! A [`Source`] numbers frames and turns commands into changes of [`Mode`]. Each node runs [`node::run`] around its
//! [`Unit`], and [`collector::run`] turns what the roots send into results. Both await nothing but a [`Port`], so the
//! same code runs on tokio (`live`), in the simulator and on remote workers. [`Sequential`] steps the same units in a
//! plain loop. An [`Observer`] watches the ports for traces and recordings, and [`Replay`] runs a recording again.

mod advice;
mod checkpoint;
pub(crate) mod collector;
mod config;
mod drafts;
mod error;
mod gather;
mod grow;
pub(crate) mod live;
mod message;
mod network;
pub(crate) mod node;
mod observe;
mod outcome;
mod pictures;
mod plan;
mod port;
mod recording;
mod reenact;
mod replay;
mod sequential;
mod sharing;
mod snapshot;
mod source;
mod summit;
mod unit;
mod watch;
#[cfg_attr(not(feature = "nats"), allow(dead_code, unused_imports, reason = "the simulator needs only sizes"))]
pub(crate) mod wire;

pub use checkpoint::CheckpointError;
pub use config::{Config, Overflow, Preset, Schedule};
pub use error::Error;
pub(crate) use error::Result;
pub use live::{Control, Counters, Input, Output, blocking};
pub use network::Network;
pub use outcome::{Cause, Outcome};
pub use replay::Replay;
pub use sequential::Sequential;
pub use snapshot::Snapshot;

pub(crate) use message::{Batch, Message, Mode};
pub(crate) use observe::{Observer, Stage, Timed};
pub(crate) use plan::Plan;
pub(crate) use port::{Nanos, Note, Port};
pub(crate) use source::{Command, Source};
pub(crate) use unit::Unit;
#[cfg(feature = "nats")]
pub(crate) use {config::as_text, plan::Learners, snapshot::SavedNode};
