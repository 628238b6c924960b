//! An actor runtime for DeSTIN: a hierarchy of identical nodes that each cluster their input online, learn how their states
//! follow one another, and keep a Bayesian belief. Each node is a tokio task.
//!
//! Describe a [`Network`] and spawn it. Send [`Frames`] or single readings into its [`Input`], read one [`Outcome`] for each
//! frame from its [`Output`], and control it through its [`Control`]. That is all that most programs need.
//!
//! ```
//! # #[tokio::main(flavor = "current_thread")] async fn main() -> destin::Result<()> {
//! let (input, mut output, _control) = destin::Network::sensors(["flow"]).spawn()?;
//! let mut flow: Vec<f64> = (0..2000).map(|row| (f64::from(row) / 8.0).sin()).collect();
//! flow[1500] = 9.0;
//! let results = output.process(&input, destin::Frames::new(1, flow)).await?;
//! assert!(results[1500].alarm && !results[1499].alarm);
//! # Ok(()) }
//! ```
//!
//! | to | see |
//! |---|---|
//! | do without async | [`blocking`], or [`Sequential`] for a plain loop |
//! | act on alarms | [`Incident`], [`Control::feedback`] |
//! | watch many machines | [`Fleet`] |
//! | change settings, or describe a graph | [`Config`], [`topology`] |
//! | keep what was learned | [`Network::checkpoint`], [`Snapshot`] |
//! | use one node, or bring a learner | [`model`] |
//! | add a kind of node | [`kinds`] |
//! | find what latency and faults would cost | [`sim`] |
//! | explain or repeat a run | [`trace`], [`Replay`] |
//! | read files and brokers | `io`, with the features `io` and `mqtt` |
//! | run on several machines | `remote`, with the feature `nats` |

mod config;
mod error;
mod graph;
#[cfg(feature = "io")]
pub mod io;
pub mod kinds;
pub mod model;
mod numeric;
pub mod readout;
mod record;
#[cfg(feature = "nats")]
pub mod remote;
mod runtime;
mod scenario;
pub mod sim;
mod store;
mod stream;
mod text;
pub mod trace;

pub use config::{Config, Overflow, Preset, Schedule};
pub use error::{Error, FileError, Problem};
pub use kinds::{AlarmSettings, FalseAlarms};
pub use readout::{Deviation, Incident, IncidentKind, IncidentStatus, Moment, Verdict};
pub use readout::{Forecast, Horizon, Regime};
#[cfg(feature = "metrics")]
pub use runtime::Metrics;
pub use runtime::{
    Cause, Control, Counters, Difference, Fleet, Input, Network, NodeActivity, NodeReading, Outcome, Output, Replay,
    Sequential, blocking,
};
pub use store::{SaveLock, Snapshot};
pub use stream::{Frames, Time};

/// The shape of a network: its channels, its graph of nodes, and the settings that build one.
pub mod topology {
    pub use crate::error::TopologyError;
    pub use crate::graph::{CustomNode, Graph, Grid, Layers, NodeId, NodeSpec, Region, SettingValue};
    pub use crate::kinds::View;
    pub use crate::stream::{Channels, Combine, FrameError, Readings, Scan};
}

/// The result of any call on a network.
pub type Result<T> = std::result::Result<T, Error>;

/// Runs the manual's snippets as tests.
#[cfg(doctest)]
mod manual {
    #[doc = include_str!("../README.md")]
    struct Readme;
    #[doc = include_str!("../docs/embedding.md")]
    struct Embedding;
    #[doc = include_str!("../docs/fleets.md")]
    struct Fleets;
    #[doc = include_str!("../docs/incidents.md")]
    struct Incidents;
    #[doc = include_str!("../docs/forecasts.md")]
    struct Forecasts;
    #[doc = include_str!("../docs/images.md")]
    struct Images;
    #[doc = include_str!("../docs/model.md")]
    struct Model;
    #[cfg(feature = "metrics")]
    #[doc = include_str!("../docs/serving.md")]
    struct Serving;
    #[doc = include_str!("../docs/tracing.md")]
    struct Tracing;
}
