//! Traces: what every task of a run sent, received and computed, and when.
//!
//! [`Network::trace`](crate::Network::trace) writes one, live or simulated, and [`Trace`] reads it in a single pass.
//!
//! ```
//! # let folder = tempfile::tempdir().unwrap();
//! # let path = folder.path().join("pump.trace");
//! let (input, output, _control) = destin::Network::sensors(["flow", "pressure"]).trace(&path).spawn_blocking()?;
//! input.send([3.2, 101.3])?;
//! drop((input, output));
//!
//! let frame = destin::trace::Trace::open(&path)?.frame(0)?;
//! assert_eq!(Some(frame.path.iter().map(|step| step.ns).sum()), frame.latency_ns);
//! # destin::Result::Ok(())
//! ```

mod capture;
mod diagnostics;
mod event;
mod explain;
mod header;
mod matching;
mod path;
mod perfetto;
mod protobuf;
mod reader;
mod recorder;
mod sinks;
pub(crate) mod spool;
mod spread;
mod statistics;
mod stored;

pub use capture::Capture;
pub use event::{Cargo, Event, Kind, TaskId};
pub use explain::{Culprit, Explanation, Incident, Mishap, Verdict};
pub use header::{Header, Task};
pub use matching::{Fate, Passage};
pub use path::{Activity, Step};
pub use perfetto::Exported;
pub use reader::{Ending, Integrity, Trace};
pub use spread::Spread;
pub use statistics::{EdgeStatistics, NodeStatistics, Statistics};

pub(crate) use diagnostics::announce;
pub(crate) use event::advice_ages;
pub(crate) use recorder::Recorder;
