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

mod analyse;
mod encoding;
mod event;
mod export;
mod header;
mod reader;
mod record;
mod tail;

pub use analyse::{Explanation, MessageStatus, Statistics, Step, TracedMessage};
pub use event::{Event, Kind, Payload, TaskId};
pub use export::Exported;
pub use header::{Header, Task};
pub use reader::{Integrity, Trace};
pub use record::Capture;

pub(crate) use analyse::nearest_rank;
pub(crate) use event::advice_ages;
pub(crate) use record::{Overload, Recorder, Sink, Spool, log_event};
