//! The one place through which every send, delivery, loss and piece of work passes.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use super::agenda::{Agenda, Event};
use super::letters::{Inbox, Letters, NO_SLOT, Slot};
use super::site::{Sinks, Site};
use super::tally::{Mishap, Tally};
use crate::graph::NodeId;
use crate::runtime::wire;
use crate::runtime::{Batch, Message, Nanos, Plan};

pub(super) const NEVER: Nanos = Nanos::MAX;

/// Virtual time, and all that is under way in it.
pub(super) struct World {
    pub plan: Arc<Plan>,
    pub now: Nanos,
    pub site: Site,
    pub tally: Tally,
    /// The tasks that can run at this instant.
    ready: VecDeque<NodeId>,
    /// If someone is watching, the idle nodes that have been sent advice at this instant.
    advised: Option<Vec<NodeId>>,
    letters: Letters,
    agenda: Agenda,
    due: Vec<Event>,
    mailboxes: Vec<Mailbox>,
    /// When each parcel of the frames being fed arrives.
    arrivals: Vec<Option<Nanos>>,
}

/// What a task has been sent, and what it is waiting for.
struct Mailbox {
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
    pub fn new(plan: &Arc<Plan>, site: Site) -> Self {
        let mailbox = |_| Mailbox { inbox: Inbox::EMPTY, state: State::Dead, until: NEVER, timer: NEVER, updates: 0 };
        Self {
            now: 0,
            tally: Tally::default(),
            ready: VecDeque::new(),
            advised: None,
            letters: Letters::new(),
            agenda: Agenda::new(),
            due: Vec::new(),
            mailboxes: (0..=plan.collector()).map(mailbox).collect(),
            arrivals: Vec::new(),
            site,
            plan: Arc::clone(plan),
        }
    }

    /// Makes idle nodes take advice at the instant it comes, for a trace to show. They go last, so nothing else changes.
    pub fn watch(&mut self) {
        self.advised = Some(Vec::new());
    }

    /// The next task to run at this instant.
    #[inline]
    pub fn next_task(&mut self) -> Option<NodeId> {
        while self.ready.is_empty() {
            let node = self.advised.as_mut()?.pop()?;
            if self.mailboxes[node].state == State::Idle {
                self.start(node);
            }
        }
        self.ready.pop_front()
    }

    /// Snapshots are kept on their host's own storage, and failures are bookkeeping, so neither takes a link.
    #[inline]
    pub fn send(&mut self, from: NodeId, to: NodeId, link: Option<usize>, message: Message) {
        self.tally.messages += 1;
        let (link, frame) = match (link, &message) {
            (Some(link), Message::Up(_, batch)) => (link, batch.first),
            (Some(link), Message::Down(_, advice)) => (link, advice.first),
            _ => return self.deliver(to, message),
        };
        match self.site.links[link].transmit(self.now, wire::size(&self.plan, to, &message)) {
            Some(time) => self.dispatch(to, time, message),
            None => self.tally.note_mishap(self.now, Mishap::Lost { link, from, to, frame }),
        }
    }

    /// Sends one of the source's batches to the collector, and from the sensors to the leaves.
    pub fn feed(&mut self, batch: Batch) {
        let (batch, now, from) = (Arc::new(batch), self.now, self.plan.source());
        self.deliver(self.plan.collector(), Message::Up(0, Arc::clone(&batch)));
        self.tally.messages += self.plan.leaves.len() as u64;
        let Site { links, parcels, .. } = &mut self.site;
        self.arrivals.clear();
        self.arrivals.extend(parcels.iter().map(|p| links[p.link].transmit(now, wire::feed_size(&p.cut, &batch))));
        let audiences = std::mem::take(&mut self.site.audiences);
        for Sinks { parcels, leaves } in &audiences {
            let lost = parcels.iter().find(|&&parcel| self.arrivals[parcel].is_none());
            let lost = lost.map(|&parcel| self.site.parcels[parcel].link);
            let arrival = parcels.iter().filter_map(|&parcel| self.arrivals[parcel]).max();
            for &to in leaves {
                let message = Message::Up(0, Arc::clone(&batch));
                match (lost, arrival) {
                    (Some(link), _) => self.tally.note_mishap(now, Mishap::Lost { link, from, to, frame: batch.first }),
                    (None, Some(time)) => self.dispatch(to, time, message),
                    (None, None) => self.deliver(to, message),
                }
            }
        }
        self.site.audiences = audiences;
    }

    #[inline(always)]
    fn dispatch(&mut self, to: NodeId, time: Nanos, message: Message) {
        self.agenda.enter(Event { time, task: to as u32, slot: self.letters.post(time, message) });
    }

    #[inline(always)]
    fn deliver(&mut self, to: NodeId, message: Message) {
        let slot = self.letters.post(self.now, message);
        self.arrive(to, slot);
    }

    #[inline(always)]
    fn arrive(&mut self, task: NodeId, slot: Slot) {
        let mailbox = &mut self.mailboxes[task];
        self.letters.append(&mut mailbox.inbox, slot);
        match mailbox.state {
            // After a loss under the exact schedule, it is advice that may show the gap.
            State::Idle if self.letters.is_advice(slot) && (self.tally.mishap.is_none() || self.plan.is_free()) => {
                self.advised.iter_mut().for_each(|advised| advised.push(task));
            }
            State::Listening | State::Idle => self.start(task),
            State::Dead => self.letters.clear(&mut mailbox.inbox),
            State::Ready | State::Working => {}
        }
    }

    /// Takes a task's next message, and tells when it came.
    #[inline]
    pub fn receive(&mut self, task: NodeId, arrival: &mut Nanos) -> Option<Message> {
        self.letters.read(&mut self.mailboxes[task].inbox, arrival)
    }

    /// Books a core of the `host`, if it takes time to compute, and returns when the work starts and ends.
    #[inline]
    pub fn work(&mut self, task: NodeId, host: Option<usize>, updates: usize) -> Range<Nanos> {
        self.mailboxes[task].updates += updates as u64;
        let booked = host.map_or(self.now..self.now, |host| self.site.hosts[host].book(self.now, updates));
        if booked.end > self.now {
            self.suspend(task, State::Working, booked.end);
        }
        booked
    }

    /// How many frames a node has computed.
    pub fn updates(&self, node: NodeId) -> u64 {
        self.mailboxes[node].updates
    }

    /// Lets a task sleep until a message comes, or else until a time.
    #[inline]
    pub fn listen(&mut self, task: NodeId, until: Nanos, is_idle: bool) {
        self.suspend(task, if is_idle { State::Idle } else { State::Listening }, until);
    }

    #[inline]
    fn suspend(&mut self, task: NodeId, state: State, until: Nanos) {
        let mailbox = &mut self.mailboxes[task];
        (mailbox.state, mailbox.until) = (state, until);
        if until < mailbox.timer {
            mailbox.timer = until;
            self.agenda.enter(Event { time: until, task: task as u32, slot: NO_SLOT });
        }
    }

    #[inline]
    pub fn start(&mut self, task: NodeId) {
        self.mailboxes[task].state = State::Ready;
        self.ready.push_back(task);
    }

    pub fn stop(&mut self, task: NodeId) {
        self.mailboxes[task].state = State::Dead;
        self.letters.clear(&mut self.mailboxes[task].inbox);
    }

    /// Stops a node if its host is down now, and returns whether it is.
    pub fn crash_if_down(&mut self, node: NodeId) -> bool {
        let host = self.site.host(&self.plan, node);
        let is_down = self.site.hosts[host].is_down(self.now);
        if is_down {
            self.stop(node);
            self.site.hosts[host].crash(self.now);
            self.tally.note_mishap(self.now, Mishap::Crashed { host });
        }
        is_down
    }

    #[inline]
    pub fn next_time(&self) -> Nanos {
        self.agenda.next_time()
    }

    /// Carries out all that is due before any task runs, so a message that comes exactly at a deadline is in time.
    #[inline]
    pub fn settle(&mut self) {
        let mut due = std::mem::take(&mut self.due);
        self.agenda.take(self.now, &mut due);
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
        let mailbox = &mut self.mailboxes[task];
        if mailbox.timer == self.now {
            mailbox.timer = NEVER;
        }
        match (mailbox.state, mailbox.until) {
            (State::Ready | State::Dead, _) => {}
            (_, until) if until <= self.now => self.start(task),
            (state, until) => self.suspend(task, state, until),
        }
    }
}
