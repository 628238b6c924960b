//! What a recording holds in format 2: the first state, the input, the results and, under the free schedule, which
//! inputs and advice each task used.
//!
//! The order of fields and variants here is the file format. Format 1 has the same [`RecordingHeader`],
//! [`ValuesRecord`] and [`StepRecord`]: copy one to `format1` before changing it.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use smallvec::SmallVec;

use super::body::ChannelsRecord;
use super::snapshot::NodeRecord;
use crate::kinds::AlarmRows;
use crate::readout::{RawCause, Verdict};
use crate::record::{Record, Schema};
use crate::stream::{Frames, Time, Values};

#[derive(Serialize, Deserialize)]
pub(crate) struct RecordingHeader {
    /// In TOML.
    pub config: String,
    pub input: ChannelsRecord,
    pub has_learners: bool,
    pub remark: String,
    /// The first state, as a checkpoint file with a version of its own.
    pub start: ByteBuf,
}

/// A recording lists each entry before any that depends on it. Tasks are numbered as in a trace.
#[derive(Serialize, Deserialize)]
pub(crate) enum LogEntry {
    /// The source sent a batch.
    Feed(Box<FeedRecord>),
    /// A task computed a frame.
    Step(StepRecord),
    /// A task carried out commands.
    Apply { task: u32, from: ModeRecord, to: ModeRecord },
    /// A node came back from a crash or a panic.
    Restore { task: u32, mode: ModeRecord, saved: Box<NodeRecord> },
    /// The next results, as a [`ResultRecord::BATCH`].
    Results(Record),
    /// The batch with this frame reached a leaf without the readings of some columns.
    Lacking { task: u32, frame: u64, columns: Vec<u32> },
    /// A verdict was given before this row.
    Feedback { row: u64, incident: u64, verdict: Verdict },
    /// Format 1 has only this of the next `count` results.
    #[serde(skip)]
    Digest { count: u32, digest: u32 },
}

#[derive(Serialize, Deserialize)]
pub(crate) struct StepRecord {
    pub task: u32,
    pub frame: u64,
    /// For each port that had the frame, a checksum of what it held.
    pub inputs: SmallVec<Option<u32>, 4>,
    pub advice: SmallVec<Option<u16>, 2>,
}

/// The sum of all commands so far.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct ModeRecord {
    pub epoch: u64,
    pub resets: u32,
    pub accepts: u32,
    pub snapshots: u32,
    pub frozen: u32,
    pub ended: bool,
    pub alarm: Option<AlarmRows>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct FeedRecord {
    pub first: u64,
    pub mode: ModeRecord,
    pub frames: FramesRecord,
    pub stale: Option<Arc<[usize]>>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct FramesRecord {
    pub width: usize,
    pub values: ValuesRecord,
    pub times: Vec<Option<i64>>,
    pub offsets: Vec<i32>,
    pub labels: Vec<Option<Arc<str>>>,
    pub stamps: Vec<Arc<str>>,
    pub episode: usize,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum ValuesRecord {
    Floats(Vec<f64>),
    Bytes(#[serde(with = "serde_bytes")] Vec<u8>),
}

impl From<Frames> for FramesRecord {
    fn from(Frames { width, values, times, offsets, labels, stamps, episode }: Frames) -> Self {
        let values = match values {
            Values::Floats(values) => ValuesRecord::Floats(values),
            Values::Bytes(values) => ValuesRecord::Bytes(values),
        };
        Self {
            width,
            values,
            times: times.into_iter().map(|time| Some(time?.0)).collect(),
            offsets,
            labels,
            stamps,
            episode,
        }
    }
}

impl From<FramesRecord> for Frames {
    fn from(FramesRecord { width, values, times, offsets, labels, stamps, episode }: FramesRecord) -> Self {
        let values = match values {
            ValuesRecord::Floats(values) => Values::Floats(values),
            ValuesRecord::Bytes(values) => Values::Bytes(values),
        };
        Self {
            width,
            values,
            times: times.into_iter().map(|time| time.map(Time)).collect(),
            offsets,
            labels,
            stamps,
            episode,
        }
    }
}

/// All of a result that the network computes. Its time and stale channels follow from the input.
#[derive(Serialize, Deserialize)]
pub(crate) struct ResultRecord {
    pub row: u64,
    pub surprise: f32,
    pub score: f32,
    pub alarm: bool,
    pub warm: bool,
    pub complete: bool,
    pub state: u16,
    pub label: Option<Arc<str>>,
    pub confidence: Option<f32>,
    pub causes: SmallVec<CauseRecord, 3>,
    pub beliefs: Vec<f32>,
    pub surprises: Vec<f32>,
    pub forecasts: Vec<f64>,
}

impl ResultRecord {
    /// Holds a list of consecutive results.
    pub const BATCH: Schema = Schema { kind: "results", version: 1 };
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct CauseRecord {
    pub contribution: f32,
    pub node: u32,
    pub channel: u32,
    pub unfamiliar: bool,
    pub observed: f64,
    pub expected: f64,
}

impl From<&RawCause> for CauseRecord {
    fn from(&RawCause { contribution, node, channel, unfamiliar, observed, expected }: &RawCause) -> Self {
        Self { contribution, node, channel, unfamiliar, observed, expected }
    }
}

impl From<&CauseRecord> for RawCause {
    fn from(&CauseRecord { contribution, node, channel, unfamiliar, observed, expected }: &CauseRecord) -> Self {
        Self { contribution, node, channel, unfamiliar, observed, expected }
    }
}
