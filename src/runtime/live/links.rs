use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use tokio::sync::Semaphore;
use tokio::sync::mpsc::{self, error::TrySendError};
use tokio::time::Instant;

use super::gauges::Gauges;
use super::shared::SharedState;
use crate::graph::NodeId;
use crate::kinds::Inspection;
use crate::runtime::observe::Timed;
use crate::runtime::plan::Nanos;
use crate::runtime::protocol::{Batch, COMMANDS_IN_FLIGHT, Message, Note, Port};

/// How many leaves of a large network are fed before their tasks get a turn.
const WAVE: usize = 16;

/// What this process's tasks send to those of others. A batch from the source comes once, under the source's address.
pub(crate) type Uplink = mpsc::Receiver<(NodeId, Message)>;

/// The way to every task, and the run's clock.
pub(crate) struct Links {
    /// `None` for a task in another process.
    inboxes: Vec<Option<mpsc::Sender<Message>>>,
    uplink: Option<mpsc::Sender<(NodeId, Message)>>,
    origin: Instant,
    /// How far the run's clock is ahead of this process's.
    offset: AtomicI64,
    pub shared: Arc<SharedState>,
}

impl Links {
    /// Returns a port for each address that `is_here`, in order, and an uplink if any is not.
    pub fn new(
        shared: Arc<SharedState>,
        is_here: impl Fn(NodeId) -> bool,
    ) -> (Arc<Self>, Vec<LivePort>, Option<Uplink>) {
        let (mut inboxes, mut receivers, mut elsewhere) = (Vec::new(), Vec::new(), 0_usize);
        for address in 0..=shared.plan.collector() {
            let size = inbox_size(&shared, address);
            let (sender, receiver) = is_here(address).then(|| mpsc::channel(size)).unzip();
            elsewhere = elsewhere.saturating_add(if sender.is_none() { size } else { 0 });
            inboxes.push(sender);
            receivers.extend(receiver.map(|receiver| (address, receiver)));
        }
        let (uplink, outgoing) = (elsewhere > 0).then(|| mpsc::channel(elsewhere.min(Semaphore::MAX_PERMITS))).unzip();
        let links = Arc::new(Self { inboxes, uplink, origin: Instant::now(), offset: AtomicI64::new(0), shared });
        let port = |(address, inbox)| {
            let holds_advice =
                links.shared.plan.below(address).all(|below| links.inboxes.get(below).is_none_or(Option::is_some));
            LivePort { address, inbox, holds_advice, links: Arc::clone(&links) }
        };
        let ports = receivers.into_iter().map(port).collect();
        (links, ports, outgoing)
    }

    /// Whether every task runs in this process.
    pub fn are_local(&self) -> bool {
        self.uplink.is_none()
    }

    /// An inbox is closed only when its task has ended, and full only under the free schedule, for a task that has
    /// fallen behind by more than the network's capacity.
    pub fn send(&self, to: NodeId, message: Message) {
        let Some(inbox) = &self.inboxes[to] else { return self.send_away(to, message) };
        if let Err(TrySendError::Full(Message::Up(_, batch))) = inbox.try_send(message) {
            self.shared.counters.late_frames.add(batch.len);
        }
    }

    #[cold]
    fn send_away(&self, to: NodeId, message: Message) {
        if let Some(uplink) = &self.uplink
            && let Err(TrySendError::Full((_, Message::Up(_, batch)))) = uplink.try_send((to, message))
        {
            self.shared.counters.late_frames.add(batch.len);
        }
    }

    /// Hands batches from the source to all who are fed, wherever they are.
    pub async fn broadcast(&self, batches: &[Arc<Batch>]) {
        batches.iter().for_each(|batch| self.send_away(self.shared.plan.source(), Message::Up(0, Arc::clone(batch))));
        self.feed(batches).await;
    }

    /// Hands batches from the source to those who are fed in this process. A large network gets them a few leaves at a
    /// time, so that their parents run, and advise them, while they are still in the cache.
    async fn feed(&self, batches: &[Arc<Batch>]) {
        let plan = &self.shared.plan;
        for (count, edge) in plan.fed().filter(|edge| self.inboxes[edge.node].is_some()).enumerate() {
            batches.iter().for_each(|batch| self.send(edge.node, Message::Up(edge.port, Arc::clone(batch))));
            if plan.is_large() && count > 0 && count % WAVE == 0 {
                tokio::task::yield_now().await;
            }
        }
    }

    /// Where the source is in another process: a queue for its batches, and the task that feeds them from there.
    #[cfg(feature = "nats")]
    pub fn relay(self: Arc<Self>) -> (mpsc::Sender<Arc<Batch>>, impl Future<Output = ()>) {
        let ((queue, mut waiting), mut batches) = (mpsc::channel(link_size(&self.shared)), Vec::new());
        let feeding = async move {
            while waiting.recv_many(&mut batches, usize::MAX).await > 0 {
                self.feed(&batches).await;
                batches.clear();
            }
        };
        (queue, feeding)
    }

    /// Only the free schedule has a use for the time, and reading it costs as much as an update.
    pub fn now(&self) -> Nanos {
        if self.shared.plan.is_free() { self.time() } else { 0 }
    }

    /// The run's clock, under either schedule.
    pub fn time(&self) -> Nanos {
        (self.origin.elapsed().as_nanos() as Nanos).saturating_add_signed(self.offset.load(Ordering::Relaxed))
    }

    /// Sets the clock so that it read `time` at `instant`.
    #[cfg(feature = "nats")]
    pub fn set_time(&self, instant: Instant, time: Nanos) {
        let since = |later: Instant, earlier| later.duration_since(earlier).as_nanos() as i64;
        let own = since(instant, self.origin) - since(self.origin, instant);
        self.offset.store((time as i64).saturating_sub(own), Ordering::Relaxed);
    }

    fn instant(&self, time: Nanos) -> Option<Instant> {
        let offset = self.offset.load(Ordering::Relaxed);
        self.origin.checked_add(Duration::from_nanos(time.saturating_add_signed(offset.saturating_neg())))
    }
}

/// The most messages that the exact schedule can leave waiting at `address`. Memory is taken only for those that do.
fn inbox_size(shared: &SharedState, address: NodeId) -> usize {
    let plan = &shared.plan;
    let others = if address == plan.collector() { address } else { plan.graph.parents(address).len() };
    (plan.below(address).count() + others) * link_size(shared)
}

fn link_size(shared: &SharedState) -> usize {
    3 * shared.capacity + shared.plan.lag + 2 * COMMANDS_IN_FLIGHT
}

pub(crate) struct LivePort {
    pub address: NodeId,
    holds_advice: bool,
    inbox: mpsc::Receiver<Message>,
    links: Arc<Links>,
}

impl LivePort {
    /// The network's gauges, if they wait for a look into this node.
    #[inline]
    fn due(&self) -> Option<&Gauges> {
        self.links.shared.gauges.as_ref().filter(|gauges| gauges.is_due(self.address))
    }
}

impl Timed for LivePort {
    fn time(&self) -> Nanos {
        self.links.time()
    }
}

impl Port for LivePort {
    async fn receive(&mut self, until: Option<Nanos>) -> Option<Message> {
        match until.and_then(|until| self.links.instant(until)) {
            // Boxed, or every task would carry a timer that the exact schedule never uses.
            Some(deadline) => Box::pin(tokio::time::timeout_at(deadline, self.inbox.recv())).await.ok()?,
            None => self.inbox.recv().await,
        }
    }

    fn try_receive(&mut self) -> Option<Message> {
        self.inbox.try_recv().ok()
    }

    fn send(&mut self, to: NodeId, message: Message) {
        self.links.shared.gauges.iter().for_each(|gauges| gauges.sent(self.address, &message));
        self.links.send(to, message);
    }

    fn now(&self) -> Nanos {
        self.links.now()
    }

    fn holds_advice(&self) -> bool {
        self.holds_advice
    }

    #[inline]
    fn inspection(&self) -> Inspection {
        Inspection { every: None, next: self.due().is_some() }
    }

    #[inline]
    fn note(&mut self, note: Note<'_>) {
        let SharedState { counters, plan, .. } = &*self.links.shared;
        match note {
            Note::Computing { inputs, advice_queues: Some(advice), .. } => {
                let ages = advice.upcoming().flatten().map(|(given, _)| inputs.frame().saturating_sub(given));
                if let Some(gauges) = self.due() {
                    gauges.advised(self.address, ages.max());
                }
            }
            Note::Inspected { insights } => {
                if let Some((gauges, (row, insight))) = self.due().zip(insights.last()) {
                    gauges.inspected(self.address, *row, insight);
                }
            }
            Note::Computing { .. } | Note::Restored { .. } | Note::Applied { .. } | Note::Concluded { .. } => {}
            Note::Late { count, .. } => counters.late_frames.add(count),
            Note::Shed { .. } => counters.late_frames.add(1),
            Note::Restarted { frame, message } => {
                counters.restarts.add(1);
                let (node, layer, error) = (plan.name(self.address), plan.graph.layer(self.address), message);
                tracing::error!(target: "destin::fault", kind = "panic", node, layer, frame, error, "node restarted");
            }
        }
    }
}
