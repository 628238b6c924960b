//! Files: their framing, checkpoints and recordings as versioned records, and migrations from released formats.

mod atomic;
mod body;
mod checkpoint;
mod chunks;
mod fleet;
mod format1;
mod framing;
mod pictures;
mod recording;
mod recording_file;
mod sharing;
mod snapshot;

pub use atomic::SaveLock;
pub use snapshot::Snapshot;

pub(crate) use chunks::{ChunkReader, ChunkWriter};
pub(crate) use fleet::{AssetRecord, holds_fleet, load_fleet, save_fleet};
pub(crate) use format1::digest_of;
pub(crate) use framing::Format;
pub(crate) use recording::{FeedRecord, LogEntry, ModeRecord, RecordingHeader, ResultRecord, StepRecord};
pub(crate) use recording_file::{RECORDING, RecordingReader};
pub(crate) use sharing::new_node;
pub(crate) use snapshot::{NodeRecord, SharedLayers};
