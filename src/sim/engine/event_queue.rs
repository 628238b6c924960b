use super::message_slab::Slot;
use crate::runtime::Nanos;

/// A time that no event has.
pub(crate) const NEVER: Nanos = Nanos::MAX;

/// The arrival of a message, or a task's timer if it has no slot.
#[derive(Clone, Copy)]
pub(crate) struct Event {
    pub time: Nanos,
    pub task: u32,
    pub slot: Slot,
}

/// Future events, in order of time and then of insertion.
///
/// It is a radix heap: an event waits in the bucket of the highest bit in which its time differs from the time last taken,
/// and only ever moves to a lower one. So its cost does not depend on how many others there are.
pub(crate) struct EventQueue {
    taken: Nanos,
    /// Bucket 0 holds the events at exactly that time.
    buckets: [Bucket; 65],
    /// One bit for each bucket that is not empty.
    filled: u128,
}

struct Bucket {
    events: Vec<Event>,
    earliest: Nanos,
    latest: Nanos,
}

impl EventQueue {
    pub fn new() -> Self {
        let buckets = std::array::from_fn(|_| Bucket { events: Vec::new(), earliest: Nanos::MAX, latest: 0 });
        Self { taken: 0, buckets, filled: 0 }
    }

    /// The event must not lie in the past.
    #[inline]
    pub fn push(&mut self, event: Event) {
        let index = (Nanos::BITS - (event.time ^ self.taken).leading_zeros()) as usize;
        let bucket = &mut self.buckets[index];
        (bucket.earliest, bucket.latest) = (bucket.earliest.min(event.time), bucket.latest.max(event.time));
        bucket.events.push(event);
        self.filled |= 1 << index;
    }

    #[inline]
    pub fn next_time(&self) -> Nanos {
        self.buckets.get(self.filled.trailing_zeros() as usize).map_or(NEVER, |bucket| bucket.earliest)
    }

    /// Fills the empty `due` with the events at `now`, before which there must be none.
    #[inline]
    pub fn take(&mut self, now: Nanos, due: &mut Vec<Event>) {
        if self.next_time() == now {
            self.taken = now;
            if self.empty_first(due) > now {
                due.drain(..).for_each(|event| self.push(event));
                self.empty_first(due);
            }
        }
    }

    /// Returns the latest time that the bucket held.
    #[inline]
    fn empty_first(&mut self, into: &mut Vec<Event>) -> Nanos {
        let bucket = &mut self.buckets[self.filled.trailing_zeros() as usize];
        self.filled &= self.filled - 1;
        std::mem::swap(&mut bucket.events, into);
        bucket.earliest = Nanos::MAX;
        std::mem::take(&mut bucket.latest)
    }
}
