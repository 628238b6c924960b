//! Messages as bytes, for links between hosts.
//!
//! Both ends hold the same [`Plan`], so a message names its edge and leaves out all that follows from it. One function
//! writes each kind, either into a buffer or into a counter, so a simulated size is the true one.

mod cut;
mod read;
#[cfg(test)]
mod tests;
mod write;

use serde::{Deserialize, Serialize};

pub(crate) use cut::Cut;
pub(crate) use read::{Malformed, Received, decode};
pub(crate) use write::{encode, encode_feed, feed_size, size};

use super::message::Widths;
use super::{Mode, Nanos, Plan};
use crate::topology::NodeId;

/// What every message starts with.
#[derive(Serialize, Deserialize)]
enum Kind {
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
struct Head {
    first: u64,
    len: usize,
    mode: Mode,
    opened: Nanos,
    stamped: bool,
}

/// A belief starts with one of these codes. Each above `SPARSE` adds one pair of state and probability.
const REPEATED: usize = 0;
const DENSE: usize = 1;
const SPARSE: usize = 2;

/// The bytes of the state in such a pair.
fn index_size(states: usize) -> usize {
    if states <= 256 { 1 } else { 2 }
}

/// What a batch holds for each frame on one edge.
struct Layout {
    states: usize,
    /// Whether the receiver looks at the beliefs. The collector does not, nor does a parent that only advises.
    observed: bool,
    /// The detail, if the sender's summary rides on this edge.
    carried: Option<Widths>,
}

impl Layout {
    /// `None` unless a node sends to that port.
    fn of(plan: &Plan, to: NodeId, port: u32) -> Option<Self> {
        let from = plan.below(to).nth(port as usize).filter(|_| to <= plan.collector())?;
        let sender = plan.graph.nodes().get(from)?;
        let observed = plan.graph.nodes().get(to).is_some_and(|parent| parent.observes(sender) > 0);
        let carried = to == plan.collector() || plan.graph.carries(to, from);
        Some(Self {
            states: sender.model.states,
            observed,
            carried: carried.then(|| plan.widths(plan.graph.subtree(from))),
        })
    }
}
