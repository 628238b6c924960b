//! Joins the readings that reach a leaf from the sensors of several hosts.

use std::collections::VecDeque;
use std::sync::Arc;

use smallvec::SmallVec;

use super::event_queue::NEVER;
use super::host::Clock;
use crate::graph::NodeId;
use crate::runtime::{Batch, Nanos};

/// What the leaves of a group have in common.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Needs {
    /// The sensor routes that bring their readings.
    pub routes: Vec<usize>,
    /// Whether some of their readings are there as soon as a frame is fed.
    pub has_local: bool,
    /// How long after a frame's time, and by which clock, they compute with the readings that have come.
    pub deadline: Option<(Nanos, Clock)>,
}

/// Leaves that wait for the same readings.
pub(super) struct LeafGroup {
    pub needs: Needs,
    pub leaves: Vec<NodeId>,
    pending: VecDeque<PendingBatch>,
    /// The number of the first pending batch, counting all that were fed.
    first: u64,
    /// For each route, the number of the batch after the last that arrived.
    reached: Vec<u64>,
}

pub(super) struct PendingBatch {
    pub batch: Arc<Batch>,
    /// For each route, whether its readings have come.
    pub arrived: SmallVec<bool, 16>,
    /// The routes over which they still may.
    awaited: usize,
    deadline: Nanos,
}

impl LeafGroup {
    pub fn new(needs: Needs, leaves: Vec<NodeId>) -> Self {
        Self { reached: vec![0; needs.routes.len()], needs, leaves, pending: VecDeque::new(), first: 0 }
    }

    /// Starts to wait for the readings of the next batch, and returns until when.
    pub fn expect(&mut self, batch: &Arc<Batch>) -> Nanos {
        let due = |(patience, clock): (Nanos, Clock)| clock.when(batch.opened.saturating_add(patience));
        let (deadline, awaited) = (self.needs.deadline.map_or(NEVER, due), self.reached.len());
        let arrived = smallvec::from_elem(false, awaited);
        self.pending.push_back(PendingBatch { batch: Arc::clone(batch), arrived, awaited, deadline });
        deadline
    }

    /// Takes in the readings of batch `number` over the `nth` route. Routes keep their order, so earlier ones are lost.
    pub fn arrive(&mut self, nth: usize, number: u64) {
        let unsettled = std::mem::replace(&mut self.reached[nth], number + 1).max(self.first)..=number;
        for settled in unsettled {
            let pending = &mut self.pending[(settled - self.first) as usize];
            (pending.arrived[nth], pending.awaited) = (settled == number, pending.awaited - 1);
        }
    }

    /// The next batch, once there is nothing more to wait for.
    pub fn pop(&mut self, now: Nanos) -> Option<PendingBatch> {
        self.pending.front().filter(|pending| pending.awaited == 0 || pending.deadline <= now)?;
        self.first += 1;
        self.pending.pop_front()
    }
}
