//! What each node of a monitored network is doing. A task writes only its own figures, and never waits for a reader.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::time::Instant;

use crate::graph::NodeId;
use crate::model::Insight;
use crate::runtime::activity::{NodeActivity, NodeReadings};
use crate::runtime::plan::Plan;
use crate::runtime::protocol::Message;

/// Nodes are looked into this often at most, and less often where there are many.
const INTERVAL: Duration = Duration::from_millis(100);
const INTERVAL_A_NODE: Duration = Duration::from_micros(100);

#[derive(Default)]
#[repr(align(64))]
pub(super) struct Gauge {
    is_here: AtomicBool,
    /// The frame after the last one sent.
    reached: AtomicU64,
    up: AtomicU64,
    down: AtomicU64,
    /// The last [`Gauges::round`] in which the node was looked into.
    round: AtomicU64,
    /// One more than the age of its advice then, or 0.
    age: AtomicU64,
    readings: Mutex<NodeReadings>,
}

pub(super) struct Gauges {
    /// By address, up to the source's.
    tasks: Box<[Gauge]>,
    /// Rises when the nodes are to be looked into again.
    round: AtomicU64,
    clock: Mutex<Clock>,
}

#[derive(Default)]
struct Clock {
    next_round: Option<Instant>,
    /// The end of each batch in the network, and when it entered.
    entered: VecDeque<(u64, Instant)>,
}

impl Gauges {
    pub fn new(plan: &Plan) -> Self {
        let tasks = (0..=plan.source()).map(|_| Gauge::default()).collect();
        Self { tasks, round: AtomicU64::new(0), clock: Mutex::default() }
    }

    /// The tasks at these addresses run in this process, and all start at `frame`.
    pub fn start(&self, addresses: impl Iterator<Item = NodeId>, frame: u64) {
        self.tasks.iter().for_each(|task| task.reached.store(frame, Relaxed));
        addresses.for_each(|address| self.tasks[address].is_here.store(true, Relaxed));
    }

    /// The source is about to send the frames before `end`.
    pub fn fed(&self, end: u64) {
        let (now, mut clock) = (Instant::now(), lock(&self.clock));
        self.tasks[self.tasks.len() - 1].reached.store(end, Relaxed);
        clock.entered.push_back((end, now));
        if clock.next_round.is_none_or(|next| now >= next) {
            clock.next_round = Some(now + INTERVAL.max(INTERVAL_A_NODE * self.tasks.len() as u32));
            self.round.fetch_add(1, Relaxed);
        }
    }

    /// The collector has the results of `frames`. Returns when the first of them entered the network.
    pub fn concluded(&self, frames: Range<u64>) -> Option<Instant> {
        let entered = &mut lock(&self.clock).entered;
        let first = entered.iter().find(|&&(end, _)| end > frames.start).map(|&(_, time)| time);
        entered.drain(..entered.partition_point(|&(end, _)| end <= frames.end));
        first
    }

    #[inline]
    pub fn sent(&self, address: NodeId, message: &Message) {
        // Only this task writes them, so a plain store does.
        let count = |counter: &AtomicU64| counter.store(counter.load(Relaxed) + 1, Relaxed);
        let task = &self.tasks[address];
        match message {
            Message::Up(_, batch) => {
                task.reached.store(batch.end(), Relaxed);
                count(&task.up);
            }
            Message::Down(..) => count(&task.down),
            Message::Saved(_) | Message::Failed(_) => {}
        }
    }

    /// Whether a node is to be looked into at the next frame that it observes.
    #[inline]
    pub fn is_due(&self, node: NodeId) -> bool {
        self.tasks[node].round.load(Relaxed) != self.round.load(Relaxed)
    }

    pub fn advised(&self, node: NodeId, age: Option<u64>) {
        self.tasks[node].age.store(age.map_or(0, |age| age + 1), Relaxed);
    }

    pub fn inspected(&self, node: NodeId, row: u64, insight: &Insight) {
        let task = &self.tasks[node];
        // While a reader holds the figures, the node stays due.
        let Ok(mut readings) = task.readings.try_lock() else { return };
        readings.add(row, insight, task.age.load(Relaxed).checked_sub(1));
        task.round.store(self.round.load(Relaxed), Relaxed);
    }

    /// The nodes that run in this process.
    pub fn nodes(&self, plan: &Plan) -> impl Iterator<Item = NodeId> {
        (0..plan.collector()).filter(|&node| self.tasks[node].is_here.load(Relaxed))
    }

    pub fn queued(&self, plan: &Plan, node: NodeId) -> u64 {
        let reached = |address: NodeId| self.tasks[address].reached.load(Relaxed);
        plan.below(node).map(reached).max().unwrap_or(0).saturating_sub(reached(node))
    }

    pub fn activity(&self, plan: &Plan) -> Vec<NodeActivity> {
        let activity = |node: NodeId| {
            let task = &self.tasks[node];
            let latest = lock(&task.readings).latest();
            let (beliefs_sent, advice_sent) = (task.up.load(Relaxed), task.down.load(Relaxed));
            NodeActivity { node, beliefs_sent, advice_sent, queued: self.queued(plan, node), latest }
        };
        self.nodes(plan).map(activity).collect()
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
