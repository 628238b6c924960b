//! The state of a simulation. Every send, delivery, loss and update goes through it.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use super::cluster::{Cluster, LeafGroup};
use super::counters::{Disruption, RunCounters};
use super::event_queue::{Event, EventQueue, NEVER};
use super::message_slab::{Inbox, MessageSlab, NO_SLOT, Slot};
use crate::graph::NodeId;
use crate::runtime::wire;
use crate::runtime::{Batch, Message, Nanos, Plan};

/// The virtual clock, the messages in flight and the state of each task.
pub(crate) struct World {
    pub plan: Arc<Plan>,
    pub now: Nanos,
    pub cluster: Cluster,
    pub counters: RunCounters,
    /// The tasks that can run at this instant.
    ready: VecDeque<NodeId>,
    /// In an observed run, the idle nodes that have been sent advice at this instant.
    advised: Option<Vec<NodeId>>,
    messages: MessageSlab,
    events: EventQueue,
    due: Vec<Event>,
    tasks: Vec<TaskState>,
    /// When the readings being fed arrive over each sensor route.
    arrivals: Vec<Option<Nanos>>,
}

/// What a task has been sent, and what it is waiting for.
struct TaskState {
    inbox: Inbox,
    state: State,
    until: Nanos,
    /// The earliest timer that is set. It stays set when a message comes first, since the next wait is seldom shorter.
    timer: Nanos,
    updates: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Ready,
    Listening,
    /// Listening, but advice alone would not let it compute. That can wait in the inbox until it runs anyway.
    Idle,
    Working,
    Dead,
}

impl World {
    pub fn new(plan: &Arc<Plan>, cluster: Cluster) -> Self {
        let entry = |_| TaskState { inbox: Inbox::EMPTY, state: State::Dead, until: NEVER, timer: NEVER, updates: 0 };
        Self {
            now: 0,
            counters: RunCounters::default(),
            ready: VecDeque::new(),
            advised: None,
            messages: MessageSlab::default(),
            events: EventQueue::new(),
            due: Vec::new(),
            tasks: (0..=plan.collector()).map(entry).collect(),
            arrivals: Vec::new(),
            cluster,
            plan: Arc::clone(plan),
        }
    }

    /// Makes idle nodes take advice at the instant it comes, for a trace to show. They go last, so nothing else changes.
    pub fn wake_for_advice(&mut self) {
        self.advised = Some(Vec::new());
    }

    /// The next task to run at this instant.
    #[inline]
    pub fn next_task(&mut self) -> Option<NodeId> {
        while self.ready.is_empty() {
            let node = self.advised.as_mut()?.pop()?;
            if self.tasks[node].state == State::Idle {
                self.start(node);
            }
        }
        self.ready.pop_front()
    }

    /// Snapshots are kept on their host's own storage, and failures are bookkeeping, so neither takes a link.
    #[inline]
    pub fn send(&mut self, from: NodeId, to: NodeId, link: Option<usize>, message: Message) {
        self.counters.messages += 1;
        let (link, frame) = match (link, &message) {
            (Some(link), Message::Up(_, batch)) => (link, batch.first),
            (Some(link), Message::Down(_, advice)) => (link, advice.first),
            _ => return self.deliver(to, message),
        };
        match self.cluster.links[link].transmit(self.now, wire::size(&self.plan, to, &message)) {
            Some(time) => self.dispatch(to, time, message),
            None => self.counters.record_disruption(self.now, Disruption::Lost { link, from, to, frame }),
        }
    }

    /// Sends one of the source's batches to the collector, and from the sensors to the leaves.
    pub fn feed(&mut self, batch: Batch) {
        let (batch, now, from) = (Arc::new(batch), self.now, self.plan.source());
        self.deliver(self.plan.collector(), Message::Up(0, Arc::clone(&batch)));
        self.counters.messages += self.plan.leaves.len() as u64;
        let Cluster { links, sensor_routes, .. } = &mut self.cluster;
        self.arrivals.clear();
        self.arrivals
            .extend(sensor_routes.iter().map(|p| links[p.link].transmit(now, wire::feed_size(&p.columns, &batch))));
        let leaf_groups = std::mem::take(&mut self.cluster.leaf_groups);
        for LeafGroup { sensor_routes, leaves } in &leaf_groups {
            let lost = sensor_routes.iter().find(|&&route| self.arrivals[route].is_none());
            let lost = lost.map(|&route| self.cluster.sensor_routes[route].link);
            let arrival = sensor_routes.iter().filter_map(|&route| self.arrivals[route]).max();
            for &to in leaves {
                let message = Message::Up(0, Arc::clone(&batch));
                match (lost, arrival) {
                    (Some(link), _) => {
                        self.counters.record_disruption(now, Disruption::Lost { link, from, to, frame: batch.first })
                    }
                    (None, Some(time)) => self.dispatch(to, time, message),
                    (None, None) => self.deliver(to, message),
                }
            }
        }
        self.cluster.leaf_groups = leaf_groups;
    }

    #[inline(always)]
    fn dispatch(&mut self, to: NodeId, time: Nanos, message: Message) {
        self.events.push(Event { time, task: to as u32, slot: self.messages.insert(time, message) });
    }

    #[inline(always)]
    fn deliver(&mut self, to: NodeId, message: Message) {
        let slot = self.messages.insert(self.now, message);
        self.arrive(to, slot);
    }

    #[inline(always)]
    fn arrive(&mut self, task: NodeId, slot: Slot) {
        let entry = &mut self.tasks[task];
        self.messages.append(&mut entry.inbox, slot);
        match entry.state {
            // After a loss under the exact schedule, it is advice that may show the gap.
            State::Idle
                if self.messages.is_advice(slot)
                    && (self.counters.first_disruption.is_none() || self.plan.is_free()) =>
            {
                self.advised.iter_mut().for_each(|advised| advised.push(task));
            }
            State::Listening | State::Idle => self.start(task),
            State::Dead => self.messages.clear(&mut entry.inbox),
            State::Ready | State::Working => {}
        }
    }

    /// Takes a task's next message, and sets its time of arrival.
    #[inline]
    pub fn receive(&mut self, task: NodeId, arrival: &mut Nanos) -> Option<Message> {
        self.messages.read(&mut self.tasks[task].inbox, arrival)
    }

    /// Reserves a core of the `host`, if it takes time to compute, and returns when the work starts and ends.
    #[inline]
    pub fn work(&mut self, task: NodeId, host: Option<usize>, updates: usize) -> Range<Nanos> {
        self.tasks[task].updates += updates as u64;
        let reserved = host.map_or(self.now..self.now, |host| self.cluster.hosts[host].reserve(self.now, updates));
        if reserved.end > self.now {
            self.suspend(task, State::Working, reserved.end);
        }
        reserved
    }

    /// How many frames a node has computed.
    pub fn updates(&self, node: NodeId) -> u64 {
        self.tasks[node].updates
    }

    /// Lets a task sleep until a message comes, or else until a time.
    #[inline]
    pub fn listen(&mut self, task: NodeId, until: Nanos, is_idle: bool) {
        self.suspend(task, if is_idle { State::Idle } else { State::Listening }, until);
    }

    #[inline]
    fn suspend(&mut self, task: NodeId, state: State, until: Nanos) {
        let entry = &mut self.tasks[task];
        (entry.state, entry.until) = (state, until);
        if until < entry.timer {
            entry.timer = until;
            self.events.push(Event { time: until, task: task as u32, slot: NO_SLOT });
        }
    }

    #[inline]
    pub fn start(&mut self, task: NodeId) {
        self.tasks[task].state = State::Ready;
        self.ready.push_back(task);
    }

    pub fn stop(&mut self, task: NodeId) {
        self.tasks[task].state = State::Dead;
        self.messages.clear(&mut self.tasks[task].inbox);
    }

    /// Stops a node if its host is down now, and returns whether it is.
    pub fn crash_if_down(&mut self, node: NodeId) -> bool {
        let host = self.cluster.host(&self.plan, node);
        let is_down = self.cluster.hosts[host].is_down(self.now);
        if is_down {
            self.stop(node);
            self.cluster.hosts[host].crash(self.now);
            self.counters.record_disruption(self.now, Disruption::Crashed { host });
        }
        is_down
    }

    #[inline]
    pub fn next_time(&self) -> Nanos {
        self.events.next_time()
    }

    /// Processes every due event before any task runs, so a message that comes exactly at a deadline is in time.
    #[inline]
    pub fn process_due(&mut self) {
        let mut due = std::mem::take(&mut self.due);
        self.events.take(self.now, &mut due);
        for Event { task, slot, .. } in due.drain(..) {
            match slot {
                NO_SLOT => self.wake(task as NodeId),
                slot => self.arrive(task as NodeId, slot),
            }
        }
        self.due = due;
    }

    #[inline]
    fn wake(&mut self, task: NodeId) {
        let entry = &mut self.tasks[task];
        if entry.timer == self.now {
            entry.timer = NEVER;
        }
        match (entry.state, entry.until) {
            (State::Ready | State::Dead, _) => {}
            (_, until) if until <= self.now => self.start(task),
            (state, until) => self.suspend(task, state, until),
        }
    }
}
