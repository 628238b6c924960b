use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use crate::runtime::{Message, Nanos};
use crate::topology::NodeId;

/// Something that is due.
pub(super) enum Event {
    Arrival(NodeId, Message),
    /// A task's timer.
    Wake(NodeId),
}

/// All that lies ahead, in order of time.
///
/// Messages wait in lanes, each of which is in order by itself, so the heap holds just the head of each lane and the timers.
pub(super) struct Agenda {
    /// A time in the upper half, and in the lower a lane or, above all lanes, a task.
    heap: BinaryHeap<Reverse<u128>>,
    lanes: Vec<VecDeque<Flight>>,
}

struct Flight {
    arrival: Nanos,
    to: NodeId,
    message: Message,
}

fn entry(time: Nanos, subject: usize) -> Reverse<u128> {
    Reverse(u128::from(time) << 64 | subject as u128)
}

impl Agenda {
    pub fn new(lanes: usize) -> Self {
        Self { heap: BinaryHeap::new(), lanes: (0..lanes).map(|_| VecDeque::new()).collect() }
    }

    /// `arrival` must not be before that of the last message in the lane.
    #[inline]
    pub fn post(&mut self, lane: usize, arrival: Nanos, to: NodeId, message: Message) {
        if self.lanes[lane].is_empty() {
            self.heap.push(entry(arrival, lane));
        }
        self.lanes[lane].push_back(Flight { arrival, to, message });
    }

    #[inline]
    pub fn wake(&mut self, task: NodeId, time: Nanos) {
        self.heap.push(entry(time, self.lanes.len() + task));
    }

    #[inline]
    pub fn next_time(&self) -> Option<Nanos> {
        self.heap.peek().map(|first| (first.0 >> 64) as Nanos)
    }

    /// Takes an event that is due by `now`.
    #[inline]
    pub fn take(&mut self, now: Nanos) -> Option<Event> {
        let subject = self.heap.peek().filter(|first| (first.0 >> 64) as Nanos <= now)?.0 as u64 as usize;
        let Some(lane) = self.lanes.get_mut(subject) else {
            self.heap.pop();
            return Some(Event::Wake(subject - self.lanes.len()));
        };
        let Flight { arrival, to, message } = lane.pop_front()?;
        match lane.front() {
            Some(next) if next.arrival == arrival => {}
            Some(next) => *self.heap.peek_mut()? = entry(next.arrival, subject),
            None => drop(self.heap.pop()),
        }
        Some(Event::Arrival(to, message))
    }
}
