//! What enters a network: frames, their times and channels, and readings on their way to becoming frames.

mod assembler;
mod channels;
mod error;
mod frames;
mod hold;
mod images;
mod periods;
mod rate;
mod readings;
mod scan;
mod state;
mod time;

pub use channels::Channels;
pub use error::FrameError;
pub use frames::Frames;
pub use readings::{Combine, Readings};
pub use scan::Scan;
pub use time::Time;

pub(crate) use assembler::{Assembler, Reading};
pub(crate) use channels::{NameIndex, name_key};
pub(crate) use frames::Values;
#[cfg(feature = "io")]
pub(crate) use hold::Hold;
pub(crate) use rate::RowRate;
pub(crate) use state::{Staleness, StreamState};
pub(crate) use time::LocalTime;
