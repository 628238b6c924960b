use std::cell::RefCell;
use std::future::poll_fn;
use std::task::Poll;

use super::event_queue::NEVER;
use super::host::Clock;
use super::paths::{Routes, route};
use super::world::World;
use crate::graph::NodeId;
use crate::runtime::{Message, Nanos, Note, Port, Timed};

/// A task's access to the simulated world. The world knows what each task waits for, so no waker is used.
pub(crate) struct SimPort<'a> {
    world: &'a RefCell<World>,
    address: NodeId,
    /// Its host, unless that takes no time to compute.
    host: Option<usize>,
    is_free: bool,
    /// Whether it may hold frames that are ready but for their advice, which only the exact schedule waits for.
    has_frames: bool,
    clock: Clock,
    routes: Routes,
    /// When the message last received reached the inbox.
    arrival: Nanos,
    /// How long the last work waited for a core.
    core_wait: Nanos,
}

impl<'a> SimPort<'a> {
    pub fn new(world: &'a RefCell<World>, address: NodeId) -> Self {
        let World { cluster, plan, .. } = &*world.borrow();
        let (host, routes) = (cluster.host(address), cluster.routes.get(address).cloned().unwrap_or_default());
        let (clock, host) = (cluster.hosts[host].clock, (cluster.hosts[host].update > 0).then_some(host));
        Self {
            world,
            address,
            host,
            is_free: plan.is_free(),
            has_frames: false,
            clock,
            routes,
            arrival: 0,
            core_wait: 0,
        }
    }
}

impl Timed for SimPort<'_> {
    #[inline]
    fn time(&self) -> Nanos {
        self.world.borrow().now
    }

    fn arrival(&self) -> Option<Nanos> {
        Some(self.arrival)
    }

    fn core_wait(&self) -> Nanos {
        self.core_wait
    }
}

impl Port for SimPort<'_> {
    #[inline]
    fn receive(&mut self, until: Option<Nanos>) -> impl Future<Output = Option<Message>> {
        let until = until.map_or(NEVER, |until| self.clock.when(until));
        poll_fn(move |_| match self.try_receive() {
            None if self.time() < until => {
                self.world.borrow_mut().listen(self.address, until, self.is_free || !self.has_frames);
                Poll::Pending
            }
            message => Poll::Ready(message),
        })
    }

    #[inline]
    fn try_receive(&mut self) -> Option<Message> {
        let message = self.world.borrow_mut().receive(self.address, &mut self.arrival);
        self.has_frames |= matches!(message, Some(Message::Up(..)));
        message
    }

    #[inline]
    fn send(&mut self, to: NodeId, message: Message) {
        self.world.borrow_mut().send(self.address, to, route(&self.routes, to), message);
    }

    #[inline]
    fn now(&self) -> Nanos {
        self.clock.read(self.time())
    }

    #[inline]
    fn work(&mut self, updates: usize) -> impl Future<Output = ()> {
        let reserved = self.world.borrow_mut().work(self.address, self.host, updates);
        self.core_wait = reserved.start - self.time();
        poll_fn(move |_| if self.time() < reserved.end { Poll::Pending } else { Poll::Ready(()) })
    }

    #[inline]
    fn note(&mut self, note: Note<'_>) {
        if let Note::Computing { count, inputs, .. } = note {
            self.has_frames = inputs.ready() > count as u64;
        }
        self.world.borrow_mut().counters.note(note, self.is_free);
    }
}
