//! Runs a network.
//!
//! `protocol` has the source, the node task and the collector. They await nothing but a port, so the same code runs on
//! tokio (`live`), in the simulator and on remote workers. [`Sequential`] steps the same units in a plain loop. `observe`
//! watches the ports for traces and recordings, and [`Replay`] runs a recording again.

mod activity;
mod clock;
mod fleet;
mod holds;
mod live;
#[cfg(feature = "metrics")]
mod metrics;
mod network;
mod observe;
mod outcome;
#[cfg_attr(not(feature = "nats"), allow(dead_code, unused_imports, reason = "the simulator only sends"))]
pub(crate) mod packets;
mod plan;
mod protocol;
mod replay;
mod sequential;
#[cfg_attr(not(feature = "nats"), allow(dead_code, unused_imports, reason = "the simulator needs only sizes"))]
pub(crate) mod wire;

pub use activity::{NodeActivity, NodeReading};
pub use fleet::Fleet;
pub use live::{Control, Counters, Input, Output, blocking};
#[cfg(feature = "metrics")]
pub use metrics::Metrics;
pub use network::Network;
pub use outcome::{Cause, Outcome};
pub use replay::{Difference, Replay};
pub use sequential::Sequential;

pub(crate) use clock::release_time;
pub(crate) use holds::Holds;
#[cfg(feature = "nats")]
pub(crate) use live::{Links, LocalTasks, Uplink, launch};
pub(crate) use observe::{Environment, Observer, Timed};
#[cfg(feature = "nats")]
pub(crate) use plan::Learners;
pub(crate) use plan::{Nanos, Plan};
pub(crate) use protocol::{
    Actor, Batch, Collector, Command, Delivery, Message, Note, Port, Source, run_collector, run_node,
};
