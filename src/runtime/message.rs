use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::snapshot::SavedNode;
use super::source::Stream;
use super::{Error, Nanos};
use crate::model::State;
use crate::readout::{Docket, Summary};
use crate::topology::{Frames, NodeId};

/// What travels between tasks. It stays two words long, because a tokio channel allocates 32 slots at a time.
#[derive(Clone, Debug)]
pub(crate) enum Message {
    /// Frames for a leaf or beliefs for a parent, on one of the receiver's ports.
    Up(u32, Arc<Batch>),
    /// From the receiver's nth parent.
    Down(u32, Arc<Advice>),
    /// A node's part of a snapshot, for the collector.
    Saved(Box<Saved>),
    /// For the collector: no row from this one on can be completed.
    Failed(Box<(u64, Error)>),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Saved {
    pub node: NodeId,
    pub snapshot: u32,
    pub part: SavedNode,
}

/// A parent's most probable state at consecutive frames.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Advice {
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
}

impl Mode {
    pub const ALL_LAYERS: u32 = u32::MAX;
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
    /// What a batch from the source holds. The remaining fields are for batches from a node.
    pub feed: Option<Feed>,
    pub marks: Vec<Mark>,
    pub beliefs: Vec<f32>,
    pub summaries: Vec<Summary>,
    pub docket: Docket,
    pub detail: Detail,
}

/// One frame of a batch.
pub(crate) type Entry<'a> = (&'a Batch, usize);

/// What each port of a task holds for one frame. Fill it in place: `collect` would copy all of its room.
pub(crate) type Entries<'a> = smallvec::SmallVec<[Option<Entry<'a>>; 64]>;

impl Batch {
    pub fn end(&self) -> u64 {
        self.first + self.len as u64
    }

    pub fn stamp(&self, index: usize) -> Nanos {
        self.stamps.get(index).copied().unwrap_or(self.opened)
    }

    /// Empties the batch and keeps its buffers.
    pub fn reopen(&mut self, first: u64, mode: Mode, opened: Nanos) {
        (self.first, self.len, self.mode, self.opened) = (first, 0, mode, opened);
        self.stamps.clear();
        self.marks.clear();
        self.beliefs.clear();
        self.summaries.clear();
        self.docket.clear();
        self.detail.clear();
    }
}

#[derive(Debug)]
pub(crate) struct Feed {
    pub frames: Arc<Frames>,
    /// The row of `frames` at which the batch starts.
    pub offset: usize,
    pub stale: Option<Arc<[usize]>>,
    /// The source's part of a snapshot.
    pub saved: Option<Box<Stream>>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Mark {
    pub state: State,
    /// A belief that rests on no observation is no evidence for a parent.
    pub observed: bool,
    /// Nothing below was lost or late.
    pub complete: bool,
}

/// What the nodes of a subtree tell the top on request, frame by frame and within a frame by id.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Detail {
    pub beliefs: Vec<f32>,
    pub surprises: Vec<f32>,
    pub forecasts: Vec<f64>,
}

/// The lengths of one frame's [`Detail`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Widths {
    pub beliefs: usize,
    pub surprises: usize,
    pub forecasts: usize,
}

impl Detail {
    pub fn clear(&mut self) {
        self.beliefs.clear();
        self.surprises.clear();
        self.forecasts.clear();
    }

    /// Appends a child's detail for one frame, or NaN in its place.
    #[inline]
    pub fn carry(&mut self, entry: Option<Entry<'_>>, widths: Widths) {
        fn append<T: Copy>(to: &mut Vec<T>, from: Option<(&Vec<T>, usize)>, width: usize, lost: T) {
            match from {
                Some((from, index)) => to.extend_from_slice(&from[index * width..][..width]),
                None => to.resize(to.len() + width, lost),
            }
        }
        if widths != Widths::default() {
            let from = entry.map(|(batch, index)| (&batch.detail, index));
            append(&mut self.beliefs, from.map(|(d, index)| (&d.beliefs, index)), widths.beliefs, f32::NAN);
            append(&mut self.surprises, from.map(|(d, index)| (&d.surprises, index)), widths.surprises, f32::NAN);
            append(&mut self.forecasts, from.map(|(d, index)| (&d.forecasts, index)), widths.forecasts, f64::NAN);
        }
    }
}

/// The buffers of the message last sent, if every receiver is done with it, or else new ones.
pub(crate) fn reuse<T: Default>(sent: &mut Arc<T>) -> &mut T {
    if Arc::strong_count(sent) > 1 {
        *sent = Arc::default();
    }
    Arc::get_mut(sent).expect("no other reference is left")
}
