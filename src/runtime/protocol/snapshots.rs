use std::collections::VecDeque;
use std::sync::Arc;

use super::message::{Mode, Saved};
use super::source::COMMANDS_IN_FLIGHT;
use crate::readout::Readout;
use crate::runtime::plan::{Nanos, Plan};
use crate::store::{NodeRecord, Snapshot};
use crate::stream::StreamState;

/// Under the free schedule, how long a snapshot waits for the parts of nodes that may be dead.
const WAIT_FOR_PARTS: Nanos = 2_000_000_000;
/// The last one waits so much longer, since no other will make up for it.
const LAST_WAIT: Nanos = 10;

/// The snapshots whose parts are still coming in.
pub(crate) struct PendingSnapshots {
    plan: Arc<Plan>,
    queue: VecDeque<Pending>,
    finished: u32,
    /// Under the free schedule, where the parts of dead nodes come from.
    previous: Option<Arc<Snapshot>>,
}

struct Pending {
    nodes: Vec<Option<NodeRecord>>,
    missing: usize,
    stream: Option<StreamState>,
    readout: Option<Readout>,
    deadline: Option<Nanos>,
}

impl PendingSnapshots {
    pub fn new(plan: &Arc<Plan>, start: &Arc<Snapshot>) -> Self {
        let previous = plan.is_free().then(|| Arc::clone(start));
        Self { plan: Arc::clone(plan), queue: VecDeque::new(), finished: 0, previous }
    }

    pub fn is_empty(&self) -> bool {
        self.queue.is_empty()
    }

    pub fn deadline(&self) -> Option<Nanos> {
        self.queue.front()?.deadline
    }

    /// The parts of the snapshot with this number, unless it is finished.
    fn pending(&mut self, number: u32) -> Option<&mut Pending> {
        let (index, count) = (number.checked_sub(self.finished + 1)? as usize, self.plan.collector());
        let blank =
            || Pending { nodes: vec![None; count], missing: count, stream: None, readout: None, deadline: None };
        // Snapshots are commands, of which only a few are under way at a time.
        if index < COMMANDS_IN_FLIGHT * 2 {
            self.queue.resize_with(self.queue.len().max(index + 1), blank);
        }
        self.queue.get_mut(index)
    }

    pub fn add_node(&mut self, Saved { node, snapshot, part }: Saved) {
        if let Some(pending) = self.pending(snapshot) {
            pending.missing -= usize::from(pending.nodes[node].replace(part).is_none());
        } else if let Some(previous) = &mut self.previous {
            // Too late for its own snapshot, but newer than what the next would fall back on.
            let nodes = &mut Arc::make_mut(previous).nodes;
            nodes.resize(self.plan.collector(), None);
            nodes[node] = Some(part);
        }
    }

    pub fn add_stream(&mut self, number: u32, stream: &StreamState) {
        if let Some(pending) = self.pending(number) {
            pending.stream = Some(stream.clone());
        }
    }

    pub fn add_readout(&mut self, mode: Mode, readout: &Readout, now: Nanos) {
        let wait = WAIT_FOR_PARTS * if mode.ended { LAST_WAIT } else { 1 };
        let deadline = self.previous.is_some().then(|| now.saturating_add(wait));
        if let Some(pending) = self.pending(mode.snapshots) {
            (pending.readout, pending.deadline) = (Some(readout.clone()), deadline);
        }
    }

    /// The oldest snapshot, if it is whole or out of time.
    pub fn finished(&mut self, now: impl FnOnce() -> Nanos) -> Option<Arc<Snapshot>> {
        let pending = self.queue.front().filter(|pending| pending.readout.is_some())?;
        if pending.missing > 0 && pending.deadline.is_none_or(|deadline| now() < deadline) {
            return None;
        }
        let Pending { mut nodes, stream, readout, .. } = self.queue.pop_front()?;
        self.finished += 1;
        for (id, node) in nodes.iter_mut().enumerate().filter(|(_, node)| node.is_none()) {
            tracing::warn!(target: "destin::fault", node = self.plan.name(id), "saved in an earlier state");
            *node = self.previous.as_ref().and_then(|previous| previous.node(id).cloned());
        }
        let snapshot = Arc::new(self.plan.snapshot(stream?, readout?, nodes));
        if let Some(previous) = &mut self.previous {
            *previous = Arc::clone(&snapshot);
        }
        Some(snapshot)
    }
}
