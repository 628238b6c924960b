use std::sync::Arc;
use std::time::Duration;

use tokio::sync::mpsc::{self, error::TrySendError};
use tokio::time::Instant;

use super::shared::Shared;
use crate::runtime::source::COMMANDS_IN_FLIGHT;
use crate::runtime::{Message, Nanos, Note, Port};
use crate::topology::NodeId;

/// The inbox of every task, and the run's clock.
pub(super) struct Links {
    inboxes: Vec<mpsc::Sender<Message>>,
    origin: Instant,
    shared: Arc<Shared>,
}

impl Links {
    /// Returns a port for each node and, last, the collector's.
    pub fn new(shared: &Arc<Shared>) -> (Arc<Self>, Vec<LivePort>) {
        let (inboxes, receivers): (Vec<_>, Vec<_>) =
            (0..=shared.plan.collector()).map(|address| mpsc::channel(inbox_size(shared, address))).unzip();
        let links = Arc::new(Self { inboxes, origin: Instant::now(), shared: Arc::clone(shared) });
        let port = |(address, inbox)| LivePort { address, inbox, links: Arc::clone(&links) };
        let ports = receivers.into_iter().enumerate().map(port).collect();
        (links, ports)
    }

    /// An inbox is closed only when its task has ended, and full only under the free schedule, for a task that has
    /// fallen behind by more than the network's capacity.
    pub fn send(&self, to: NodeId, message: Message) {
        if let Err(TrySendError::Full(Message::Up(_, batch))) = self.inboxes[to].try_send(message) {
            self.shared.tally.late_frames.add(batch.len);
        }
    }

    /// Only the free schedule has a use for the time, and reading it costs as much as an update.
    pub fn now(&self) -> Nanos {
        if self.shared.plan.is_free() { self.origin.elapsed().as_nanos() as Nanos } else { 0 }
    }
}

/// The most messages that the exact schedule can leave waiting at `address`. Memory is taken only for those that do.
fn inbox_size(shared: &Shared, address: NodeId) -> usize {
    let plan = &shared.plan;
    let others = if address == plan.collector() { address } else { plan.graph.parents(address).len() };
    (plan.below(address).count() + others) * (3 * shared.capacity + plan.lag + 2 * COMMANDS_IN_FLIGHT)
}

pub(super) struct LivePort {
    address: NodeId,
    inbox: mpsc::Receiver<Message>,
    links: Arc<Links>,
}

impl Port for LivePort {
    async fn receive(&mut self, until: Option<Nanos>) -> Option<Message> {
        match until.and_then(|until| self.links.origin.checked_add(Duration::from_nanos(until))) {
            // Boxed, or every task would carry a timer that the exact schedule never uses.
            Some(deadline) => Box::pin(tokio::time::timeout_at(deadline, self.inbox.recv())).await.ok()?,
            None => self.inbox.recv().await,
        }
    }

    fn try_receive(&mut self) -> Option<Message> {
        self.inbox.try_recv().ok()
    }

    fn send(&mut self, to: NodeId, message: Message) {
        self.links.send(to, message);
    }

    fn now(&self) -> Nanos {
        self.links.now()
    }

    fn holds_advice(&self) -> bool {
        true
    }

    #[inline]
    fn note(&mut self, note: Note<'_>) {
        let Shared { tally, plan, .. } = &*self.links.shared;
        match note {
            Note::Computing { .. } => {}
            Note::Late { count, .. } => tally.late_frames.add(count),
            Note::Shed { .. } => tally.late_frames.add(1),
            Note::Restarted { frame, message } => {
                tally.restarts.add(1);
                tracing::error!(node = plan.name(self.address), frame, message, "node restarted after a panic");
            }
        }
    }
}
