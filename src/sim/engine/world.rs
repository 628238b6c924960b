//! The state of a simulation. Every send, delivery, loss and update goes through it.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use slab::Slab;

use super::cluster::{Cluster, Path};
use super::counters::{Disruption, RunCounters};
use super::event_queue::{Event, EventQueue, NEVER};
use super::link::overlaps;
use super::message_slab::{Inbox, MessageSlab, NO_SLOT, Slot};
use super::readings::PendingBatch;
use crate::graph::NodeId;
use crate::runtime::wire;
use crate::runtime::{Batch, Message, Nanos, Plan};

/// In place of a task, marks an event whose slot is a [`Transit`] that has reached a host.
const TRANSIT: u32 = u32::MAX;
/// In place of a task, marks an event whose slot is a group of leaves whose deadline has come.
const READINGS_DUE: u32 = u32::MAX - 1;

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
    transits: Slab<Transit>,
    /// The number of batches fed.
    fed: u64,
    /// The plan by which messages are sized. It leaves out what only an observer asked for.
    wire_plan: Arc<Plan>,
}

/// Something that does not go straight into an inbox at the end of its next link.
struct Transit {
    contents: Contents,
    bytes: usize,
    /// The first frame in it.
    frame: u64,
    path: Option<Path>,
    /// How many links of the path lie behind it.
    hops: usize,
}

enum Contents {
    Message {
        from: NodeId,
        to: NodeId,
        message: Message,
    },
    /// One sensor route's part of a batch.
    Readings {
        route: usize,
        number: u64,
    },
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
    pub fn new(plan: &Arc<Plan>, wire_plan: Arc<Plan>, cluster: Cluster) -> Self {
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
            transits: Slab::new(),
            fed: 0,
            wire_plan,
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
    pub fn send(&mut self, from: NodeId, to: NodeId, path: Option<Path>, message: Message) {
        self.counters.messages += 1;
        let frame = match (path, &message) {
            (Some(_), Message::Up(_, batch)) => batch.first,
            (Some(_), Message::Down(_, advice)) => advice.first,
            _ => return self.deliver(to, message),
        };
        let bytes = wire::size(&self.wire_plan, to, &message);
        let Some(Path::Direct(link)) = path else {
            return self.forward(Transit {
                contents: Contents::Message { from, to, message },
                bytes,
                frame,
                path,
                hops: 0,
            });
        };
        let link = link as usize;
        match self.cluster.links[link].transmit(self.now, bytes, &mut self.cluster.media) {
            Some(time) => self.dispatch(to, time, message),
            None => self.counters.record_disruption(self.now, Disruption::Lost { link, from, to, frame }),
        }
    }

    /// Sends one of the source's batches to the collector, and from the sensors to the leaves. Each sensor measures when
    /// its own clock shows the batch's time.
    pub fn feed(&mut self, batch: Batch) {
        let (batch, number) = (Arc::new(batch), self.fed);
        self.fed += 1;
        self.deliver(self.plan.collector(), Message::Up(0, Arc::clone(&batch)));
        self.counters.messages += self.plan.leaves.len() as u64;
        for group in 0..self.cluster.leaf_groups.len() {
            let deadline = self.cluster.leaf_groups[group].expect(&batch);
            if deadline != NEVER {
                self.events.push(Event { time: deadline.max(self.now), task: READINGS_DUE, slot: group as Slot });
            }
            self.release_readings(group);
        }
        for route in 0..self.cluster.sensor_routes.len() {
            let sensors = &self.cluster.sensor_routes[route];
            let (contents, bytes) = (Contents::Readings { route, number }, wire::feed_size(&sensors.columns, &batch));
            let transit = Transit { contents, bytes, frame: batch.first, path: sensors.path, hops: 0 };
            self.schedule(sensors.clock.when(batch.opened).max(self.now), transit);
        }
    }

    fn schedule(&mut self, time: Nanos, transit: Transit) {
        self.events.push(Event { time, task: TRANSIT, slot: self.transits.insert(transit) as Slot });
    }

    /// Sends something over the next link of its path, or hands it over at the end.
    #[inline(never)]
    fn forward(&mut self, transit: Transit) {
        let next = transit.path.as_ref().and_then(|path| self.cluster.hops(path).get(transit.hops));
        let Some(link) = next.map(|&link| link as usize) else { return self.hand_over(transit.contents) };
        let Cluster { links, media, relayed, sensor_routes, leaf_groups, .. } = &mut self.cluster;
        let partitions =
            if let Some(Path::Relayed(path)) = transit.path { &relayed[path as usize].partitions[..] } else { &[] };
        match links[link].transmit(self.now, transit.bytes, media).filter(|&time| !overlaps(partitions, self.now, time))
        {
            Some(time) => self.schedule(time, Transit { hops: transit.hops + 1, ..transit }),
            None => {
                let (from, to) = match transit.contents {
                    Contents::Message { from, to, .. } => (from, to),
                    Contents::Readings { route, .. } => {
                        (self.plan.source(), leaf_groups[sensor_routes[route].groups[0].0].leaves[0])
                    }
                };
                self.counters.record_disruption(self.now, Disruption::Lost { link, from, to, frame: transit.frame });
            }
        }
    }

    fn hand_over(&mut self, contents: Contents) {
        match contents {
            Contents::Message { to, message, .. } => self.deliver(to, message),
            Contents::Readings { route, number } => {
                for index in 0..self.cluster.sensor_routes[route].groups.len() {
                    let (group, nth) = self.cluster.sensor_routes[route].groups[index];
                    self.cluster.leaf_groups[group].arrive(nth, number);
                    self.release_readings(group);
                }
            }
        }
    }

    /// Gives a group's leaves the batches that they need wait for no longer. Under the free schedule, a part will do.
    #[inline(never)]
    fn release_readings(&mut self, group: usize) {
        while let Some(PendingBatch { mut batch, arrived, .. }) = self.cluster.leaf_groups[group].pop(self.now) {
            let needs = &self.cluster.leaf_groups[group].needs;
            if arrived.contains(&false) {
                if !self.plan.is_free() || !needs.has_local && !arrived.contains(&true) {
                    continue;
                }
                let lost = needs.routes.iter().zip(arrived).filter(|&(_, arrived)| !arrived);
                let channels = lost.flat_map(|(&route, _)| &self.cluster.sensor_routes[route].channels);
                batch = Arc::new(batch.without(channels.map(|&channel| self.plan.columns[channel]).collect()));
            }
            for index in 0..self.cluster.leaf_groups[group].leaves.len() {
                self.deliver(self.cluster.leaf_groups[group].leaves[index], Message::Up(0, Arc::clone(&batch)));
            }
        }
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
