//! The one place through which every send, delivery, loss and piece of work passes.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use super::agenda::{Agenda, Event};
use super::site::Site;
use super::tally::{Mishap, Tally};
use crate::runtime::{Batch, Message, Nanos, Plan, wire};
use crate::topology::NodeId;

pub(super) const NEVER: Nanos = Nanos::MAX;

/// Virtual time, and all that is under way in it.
pub(super) struct World {
    pub plan: Arc<Plan>,
    pub now: Nanos,
    pub site: Site,
    pub tally: Tally,
    /// The tasks that can run at this instant.
    pub ready: VecDeque<NodeId>,
    agenda: Agenda,
    due: Vec<Event>,
    mailboxes: Vec<Mailbox>,
    /// When each parcel of the frames being fed arrives.
    arrivals: Vec<Option<Nanos>>,
}

/// What a task has been sent, and what it is waiting for.
struct Mailbox {
    /// Messages with the times at which they came.
    inbox: VecDeque<(Nanos, Message)>,
    state: State,
    until: Nanos,
    /// The earliest timer that is set. It stays set when a message comes first, since the next wait is seldom shorter.
    timer: Nanos,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Ready,
    Listening,
    Working,
    Dead,
}

impl World {
    pub fn new(plan: &Arc<Plan>, site: Site) -> Self {
        let mailbox = |_| Mailbox { inbox: VecDeque::new(), state: State::Dead, until: NEVER, timer: NEVER };
        Self {
            now: 0,
            tally: Tally::default(),
            ready: VecDeque::new(),
            agenda: Agenda::new(),
            due: Vec::new(),
            mailboxes: (0..=plan.collector()).map(mailbox).collect(),
            arrivals: Vec::new(),
            site,
            plan: Arc::clone(plan),
        }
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
            Some(time) => self.agenda.enter(Event { time, task: to as u32, message: Some(message) }),
            None => self.tally.note_mishap(self.now, Mishap::Lost { link, from, to, frame }),
        }
    }

    /// Sends one of the source's batches to the collector, and from the sensors to the leaves.
    pub fn feed(&mut self, batch: Batch) {
        let (batch, now, from) = (Arc::new(batch), self.now, self.plan.source());
        self.deliver(self.plan.collector(), Message::Up(0, Arc::clone(&batch)));
        self.tally.messages += self.plan.leaves.len() as u64;
        let Site { links, parcels, audiences, .. } = &mut self.site;
        self.arrivals.clear();
        self.arrivals.extend(parcels.iter().map(|p| links[p.link].transmit(now, wire::feed_size(&p.cut, &batch))));
        for audience in &*audiences {
            let lost = audience.parcels.iter().find(|&&parcel| self.arrivals[parcel].is_none());
            let arrival = audience.parcels.iter().filter_map(|&parcel| self.arrivals[parcel]).max();
            for &to in &audience.leaves {
                let message = Message::Up(0, Arc::clone(&batch));
                match (lost.map(|&parcel| parcels[parcel].link), arrival) {
                    (Some(link), _) => self.tally.note_mishap(now, Mishap::Lost { link, from, to, frame: batch.first }),
                    (None, Some(time)) => self.agenda.enter(Event { time, task: to as u32, message: Some(message) }),
                    (None, None) => self.mailboxes[to].put(to, now, message, &mut self.ready),
                }
            }
        }
    }

    #[inline]
    fn deliver(&mut self, to: NodeId, message: Message) {
        self.mailboxes[to].put(to, self.now, message, &mut self.ready);
    }

    #[inline]
    pub fn receive(&mut self, task: NodeId) -> Option<(Nanos, Message)> {
        self.mailboxes[task].inbox.pop_front()
    }

    /// Books a core of `host`, and returns when the work starts and ends.
    #[inline]
    pub fn work(&mut self, task: NodeId, host: usize, updates: usize) -> Range<Nanos> {
        let booked = self.site.hosts[host].book(self.now, updates);
        if booked.end > self.now {
            self.suspend(task, State::Working, booked.end);
        }
        booked
    }

    /// Lets a task sleep until a message comes, or else until a time.
    #[inline]
    pub fn listen(&mut self, task: NodeId, until: Nanos) {
        self.suspend(task, State::Listening, until);
    }

    #[inline]
    fn suspend(&mut self, task: NodeId, state: State, until: Nanos) {
        let mailbox = &mut self.mailboxes[task];
        (mailbox.state, mailbox.until) = (state, until);
        if until < mailbox.timer {
            mailbox.timer = until;
            self.agenda.enter(Event { time: until, task: task as u32, message: None });
        }
    }

    pub fn start(&mut self, task: NodeId) {
        self.mailboxes[task].state = State::Ready;
        self.ready.push_back(task);
    }

    pub fn stop(&mut self, task: NodeId) {
        self.mailboxes[task].state = State::Dead;
        self.mailboxes[task].inbox.clear();
    }

    #[inline]
    pub fn next_time(&self) -> Option<Nanos> {
        self.agenda.next_time()
    }

    /// Carries out all that is due before any task runs, so a message that comes exactly at a deadline is in time.
    #[inline]
    pub fn settle(&mut self) {
        let mut due = std::mem::take(&mut self.due);
        self.agenda.take(self.now, &mut due);
        for Event { task, message, .. } in due.drain(..) {
            match message {
                Some(message) => self.deliver(task as NodeId, message),
                None => self.wake(task as NodeId),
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

impl Mailbox {
    #[inline]
    fn put(&mut self, task: NodeId, now: Nanos, message: Message, ready: &mut VecDeque<NodeId>) {
        if self.state != State::Dead {
            self.inbox.push_back((now, message));
        }
        if self.state == State::Listening {
            self.state = State::Ready;
            ready.push_back(task);
        }
    }
}
