//! The state of a simulation. Every send, delivery, loss and update goes through it.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use slab::Slab;

use super::cluster::Cluster;
use super::counters::{Disruption, RunCounters};
use super::event_queue::{Event, EventQueue, NEVER};
use super::message_slab::{Inbox, MessageSlab, NO_SLOT, Slot};
use super::paths::Path;
use super::transit::{Contents, Transit};
use super::workers::Workers;
use crate::graph::NodeId;
use crate::runtime::wire;
use crate::runtime::{Batch, Message, Nanos, Plan};
use crate::scenario::Scenario;

/// In place of a task, marks an event whose slot is a [`Transit`] that has reached a host.
pub(super) const TRANSIT: u32 = u32::MAX;
/// In place of a task, marks an event whose slot is a group of leaves whose deadline has come.
pub(super) const READINGS_DUE: u32 = u32::MAX - 1;
/// In place of a task, marks an event whose slot is a connection that has something to send.
pub(super) const FLUSH: u32 = u32::MAX - 2;
/// In place of a task, marks a tick of the workers' links.
pub(super) const WORKERS_TICK: u32 = u32::MAX - 3;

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
    pub(super) transits: Slab<Transit>,
    /// For each connection, what has been sent at this instant.
    pub(super) outboxes: Vec<Vec<Transit>>,
    pub(super) workers: Option<Box<Workers>>,
    /// The nodes of workers that have just come back.
    pub rejoining: Vec<NodeId>,
    /// The number of batches fed, and the last.
    pub(super) fed: u64,
    pub(super) last_fed: Option<Arc<Batch>>,
    /// The plan by which messages are sized. It leaves out what only an observer asked for.
    wire_plan: Arc<Plan>,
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
    pub fn new(scenario: &Scenario, plan: &Arc<Plan>, wire_plan: Arc<Plan>, cluster: Cluster) -> Self {
        let entry = |_| TaskState { inbox: Inbox::EMPTY, state: State::Dead, until: NEVER, timer: NEVER, updates: 0 };
        let mut world = Self {
            now: 0,
            counters: RunCounters::default(),
            ready: VecDeque::new(),
            advised: None,
            messages: MessageSlab::default(),
            events: EventQueue::new(),
            due: Vec::new(),
            tasks: (0..=plan.collector()).map(entry).collect(),
            transits: Slab::new(),
            outboxes: cluster.connections.iter().map(|_| Vec::new()).collect(),
            workers: scenario.spec.transport.map(|_| Box::new(Workers::new(scenario, plan, &cluster))),
            rejoining: Vec::new(),
            fed: 0,
            last_fed: None,
            wire_plan,
            cluster,
            plan: Arc::clone(plan),
        };
        if world.workers.is_some() {
            world.remind(0, WORKERS_TICK, 0);
        }
        world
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

    /// Except among workers, snapshots are kept on their host's own storage. Failures are bookkeeping, and take no link.
    #[inline]
    pub fn send(&mut self, from: NodeId, to: NodeId, path: Option<Path>, message: Message) {
        self.counters.messages += 1;
        let frame = match (path, &message) {
            (Some(_), Message::Up(_, batch)) => batch.first,
            (Some(_), Message::Down(_, advice)) => advice.first,
            (Some(_), Message::Saved(_)) if self.workers.is_some() => 0,
            _ => return self.deliver(to, message),
        };
        let bytes = wire::size(&self.wire_plan, to, &message);
        let Some(Path::Direct(link)) = path else {
            return self.forward(Transit::new(Contents::Message { from, to, frame, message }, bytes, path));
        };
        let link = link as usize;
        match self.cluster.links[link].transmit(self.now, bytes, &mut self.cluster.media) {
            Some(time) => self.dispatch(to, time, message),
            None => self.counters.record_disruption(self.now, Disruption::Lost { link, from, to, frame }),
        }
    }

    /// Has the event of a marker happen, with a `slot` to say whose it is.
    pub(super) fn remind(&mut self, time: Nanos, marker: u32, slot: usize) {
        self.events.push(Event { time, task: marker, slot: slot as Slot });
    }

    #[inline(always)]
    fn dispatch(&mut self, to: NodeId, time: Nanos, message: Message) {
        self.events.push(Event { time, task: to as u32, slot: self.messages.insert(time, message) });
    }

    #[inline(always)]
    pub(super) fn deliver(&mut self, to: NodeId, message: Message) {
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

    /// Stops a node if its host is down now or has no worker, and returns whether that is so.
    pub fn crash_if_down(&mut self, node: NodeId) -> bool {
        let host = self.cluster.host(node);
        let mut is_down = self.cluster.hosts[host].is_down(self.now);
        if let Some(workers) = &mut self.workers {
            is_down = workers.is_gone(host, is_down);
        }
        if is_down {
            self.stop(node);
            self.cluster.hosts[host].crash(self.now);
            self.counters.record_disruption(self.now, Disruption::Crashed { host });
        }
        is_down
    }

    #[inline]
    pub fn next_time(&self) -> Nanos {
        if self.rejoining.is_empty() { self.events.next_time() } else { self.now }
    }

    /// Processes every due event before any task runs, so a message that comes exactly at a deadline is in time.
    #[inline]
    pub fn process_due(&mut self) {
        while self.events.next_time() == self.now {
            let mut due = std::mem::take(&mut self.due);
            self.events.take(self.now, &mut due);
            for Event { task, slot, .. } in due.drain(..) {
                match (task, slot) {
                    (_, NO_SLOT) => self.wake(task as NodeId),
                    (TRANSIT, _) => {
                        let transit = self.transits.remove(slot as usize);
                        self.forward(transit);
                    }
                    (READINGS_DUE, group) => self.release_readings(group as usize),
                    (FLUSH, connection) => self.flush(connection as usize),
                    (WORKERS_TICK, _) => self.tick_workers(),
                    _ => self.arrive(task as NodeId, slot),
                }
            }
            self.due = due;
        }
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
