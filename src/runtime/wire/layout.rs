//! What the writer and the reader agree on.

use serde::{Deserialize, Serialize};

use crate::graph::NodeId;
use crate::kinds::Widths;
use crate::runtime::plan::{Nanos, Plan};
use crate::runtime::protocol::Mode;

/// What every message starts with.
#[derive(Serialize, Deserialize)]
pub(super) enum Tag {
    Floats(Head),
    Bytes(Head),
    Up { to: NodeId, port: u32, head: Head },
    Down { to: NodeId, port: u32 },
    Saved,
    Panicked { node: String, row: u64, message: String },
    Lost { from: String, to: String, row: u64 },
    Stopped,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Head {
    pub first: u64,
    pub len: usize,
    /// `None` before the first command.
    pub mode: Option<Mode>,
    pub opened: Nanos,
    /// The stamps of the first and the last frame, from `opened`. They only set deadlines, so those between are interpolated.
    pub stamps: Option<[i64; 2]>,
}

/// The message of an observed frame starts with one of these codes. Each above `SPARSE` adds one pair of index and value.
pub(super) const REPEATED: usize = 0;
pub(super) const DENSE: usize = 1;
pub(super) const SPARSE: usize = 2;

/// The bytes of the index in such a pair.
pub(super) fn index_size(states: usize) -> usize {
    if states <= 256 { 1 } else { 2 }
}

/// A number above three flags.
pub(super) fn pack_flags(number: usize, flags: [bool; 3]) -> usize {
    flags.iter().rfold(number, |bits, &flag| bits << 1 | usize::from(flag))
}

pub(super) fn unpack_flags(bits: usize) -> (usize, [bool; 3]) {
    (bits >> 3, std::array::from_fn(|bit| bits >> bit & 1 == 1))
}

/// What a batch holds for each frame on one edge.
pub(super) struct EdgeLayout {
    pub states: usize,
    /// The most frames in a batch.
    pub longest: usize,
    /// Whether states travel on this edge. The collector reads only those of the first root.
    pub has_states: bool,
    /// The length of a message.
    pub width: usize,
    /// Whether a message is a belief.
    pub is_belief: bool,
    /// Whether the times of frames travel on this edge.
    pub timed: bool,
    /// Whether the receiver reads the messages. The collector does not, nor does a parent that only advises.
    pub observed: bool,
    /// The detail, if the sender's summary travels on this edge.
    pub carried: Option<Widths>,
}

impl EdgeLayout {
    /// `None` unless a node sends to that port.
    pub fn of(plan: &Plan, to: NodeId, port: u32) -> Option<Self> {
        let from = plan.below(to).nth(port as usize).filter(|_| to <= plan.collector())?;
        let sender = plan.graph.nodes().get(from)?;
        let observed = plan.graph.nodes().get(to).is_some_and(|parent| plan.graph.reads(parent, from));
        let carried = to == plan.collector() || plan.graph.carries(to, from);
        Some(Self {
            states: sender.model.states,
            longest: plan.longest_batch(from),
            has_states: to != plan.collector() || port == 1,
            width: plan.graph.message_len(from),
            is_belief: plan.graph.layout(from).message.is_none(),
            timed: plan.needs_time(to),
            observed,
            carried: carried.then(|| plan.widths(plan.graph.subtree(from))),
        })
    }
}
