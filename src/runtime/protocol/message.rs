use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::error::Error;
use crate::graph::NodeId;
use crate::kinds::{AlarmRows, NodeOutput};
use crate::model::State;
use crate::readout::Verdict;
use crate::runtime::plan::Nanos;
use crate::store::{ModeRecord, NodeRecord};
use crate::stream::{Frames, LocalTime, StreamState};

/// What travels between tasks. It stays two words long, because a tokio channel allocates 32 slots at a time.
#[derive(Clone, Debug)]
pub(crate) enum Message {
    /// Frames for a leaf or a child's output for a parent, on one of the receiver's ports.
    Up(u32, Arc<Batch>),
    /// From the receiver's nth parent.
    Down(u32, Arc<AdviceBatch>),
    /// A node's part of a snapshot, for the collector.
    Saved(Box<Saved>),
    /// For the collector: no row from this one on can be completed.
    Failed(Box<(u64, Error)>),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Saved {
    pub node: NodeId,
    pub snapshot: u32,
    pub part: NodeRecord,
}

/// A parent's most probable state at consecutive frames.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct AdviceBatch {
    pub first: u64,
    pub states: Vec<State>,
}

/// The sum of all commands so far. Every batch repeats it, so a lost message cannot hide a command.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Mode {
    /// Counts the changes.
    pub epoch: u64,
    pub resets: u32,
    pub accepts: u32,
    pub snapshots: u32,
    /// One bit for each layer that does not learn.
    pub frozen: u32,
    pub ended: bool,
    /// In place of the plan's.
    pub alarm: Option<AlarmRows>,
}

impl Mode {
    pub const ALL_LAYERS: u32 = u32::MAX;
}

impl From<Mode> for ModeRecord {
    fn from(Mode { epoch, resets, accepts, snapshots, frozen, ended, alarm }: Mode) -> Self {
        Self { epoch, resets, accepts, snapshots, frozen, ended, alarm }
    }
}

impl From<ModeRecord> for Mode {
    fn from(ModeRecord { epoch, resets, accepts, snapshots, frozen, ended, alarm }: ModeRecord) -> Self {
        Self { epoch, resets, accepts, snapshots, frozen, ended, alarm }
    }
}

/// Consecutive frames under one mode. A batch without frames is a command that travels alone.
#[derive(Debug, Default)]
pub(crate) struct Batch {
    pub first: u64,
    pub len: usize,
    pub mode: Mode,
    /// When the source took the batch's command, and any frame that has no stamp of its own.
    pub opened: Nanos,
    /// Under the free schedule, when the source took each frame.
    pub stamps: Vec<Nanos>,
    /// What a batch from the source holds.
    pub feed: Option<Feed>,
    /// What a batch from a node holds.
    pub output: NodeOutput,
}

/// One frame of a batch.
pub(crate) type Entry<'a> = (&'a Batch, usize);

/// What each port of a task holds for one frame. Fill it in place: `collect` would copy all of its room.
pub(crate) type Entries<'a> = smallvec::SmallVec<Option<Entry<'a>>, 64>;

impl Batch {
    pub fn end(&self) -> u64 {
        self.first + self.len as u64
    }

    pub fn stamp(&self, index: usize) -> Nanos {
        self.stamps.get(index).copied().unwrap_or(self.opened)
    }

    /// The time of one frame. A batch from a node has it only if some node above reads times.
    pub fn time(&self, index: usize) -> Option<LocalTime> {
        match &self.feed {
            Some(feed) => feed.frames.local_time(feed.offset + index),
            None => self.output.times.get(index).copied().flatten(),
        }
    }

    /// A batch from the source as a leaf has it that did not get the readings of the `lost` columns.
    pub fn without(&self, lost: Vec<u32>) -> Self {
        let feed = self.feed.as_ref().map(|Feed { frames, offset, stale, .. }| {
            let frames = frames.without(*offset..offset + self.len, lost.iter().map(|&column| column as usize));
            Feed { frames: Arc::new(frames), offset: 0, stale: stale.clone(), saved: None, lost, feedback: None }
        });
        Self { first: self.first, len: self.len, mode: self.mode, opened: self.opened, feed, ..Self::default() }
    }

    pub fn lacks_readings(&self) -> bool {
        self.feed.as_ref().is_some_and(|feed| !feed.lost.is_empty())
    }

    /// The last frame that has a finding above a ratio, or a summary above a score.
    pub fn last_above(&self, (ratio, score): (f32, f32)) -> Option<u64> {
        let found = self.output.findings.iter().rfind(|found| found.ratio > ratio).map(|found| found.frame as usize);
        let scored = self.output.summaries.iter().rposition(|summary| summary.score > score);
        Some(self.first + found.max(scored)? as u64)
    }

    /// Empties the batch and keeps its buffers.
    pub fn reopen(&mut self, first: u64, mode: Mode, opened: Nanos) {
        (self.first, self.len, self.mode, self.opened) = (first, 0, mode, opened);
        self.stamps.clear();
        self.output.clear();
    }
}

#[derive(Debug)]
pub(crate) struct Feed {
    pub frames: Arc<Frames>,
    /// The row of `frames` at which the batch starts.
    pub offset: usize,
    pub stale: Option<Arc<[usize]>>,
    /// The source's part of a snapshot.
    pub saved: Option<Box<StreamState>>,
    /// The columns whose readings did not reach this leaf in time.
    pub lost: Vec<u32>,
    /// For the collector, in a batch without frames.
    pub feedback: Option<Box<Feedback>>,
}

/// A verdict on an incident.
#[derive(Clone, Debug)]
pub(crate) struct Feedback {
    pub incident: u64,
    pub verdict: Verdict,
    /// Is told whether the incident is known.
    pub answer: tokio::sync::mpsc::Sender<bool>,
}

/// The buffers of the message last sent, if every receiver is done with it, or else new ones.
pub(crate) fn reuse<T: Default>(sent: &mut Arc<T>) -> &mut T {
    if Arc::strong_count(sent) > 1 {
        *sent = Arc::default();
    }
    Arc::get_mut(sent).expect("no other reference is left")
}
