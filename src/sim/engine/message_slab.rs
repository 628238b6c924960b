use slab::Slab;

use crate::runtime::{Message, Nanos};

/// Where [`MessageSlab`] keeps one message.
pub(crate) type Slot = u32;

pub(crate) const NO_SLOT: Slot = Slot::MAX;

/// Every message that is in flight or unread.
///
/// A message stays in its slot from sending to reading, and the slot last freed is the next one used. So this takes far
/// less of the cache than a buffer for each task would.
#[derive(Default)]
pub(crate) struct MessageSlab(Slab<Entry>);

struct Entry {
    message: Message,
    arrival: Nanos,
    /// The next in its inbox.
    next: Slot,
}

/// The messages that have reached one task, oldest first.
pub(crate) struct Inbox {
    first: Slot,
    last: Slot,
}

impl Inbox {
    pub const EMPTY: Self = Self { first: NO_SLOT, last: NO_SLOT };

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.first == NO_SLOT
    }
}

impl MessageSlab {
    /// Stores a message that will reach its inbox at `arrival`.
    #[inline]
    pub fn insert(&mut self, arrival: Nanos, message: Message) -> Slot {
        self.0.insert(Entry { message, arrival, next: NO_SLOT }) as Slot
    }

    #[inline]
    pub fn is_advice(&self, slot: Slot) -> bool {
        matches!(self.0[slot as usize].message, Message::Down(..))
    }

    #[inline]
    pub fn append(&mut self, inbox: &mut Inbox, slot: Slot) {
        *if inbox.is_empty() { &mut inbox.first } else { &mut self.0[inbox.last as usize].next } = slot;
        inbox.last = slot;
    }

    /// Takes the first message of an inbox, and sets its time of arrival.
    #[inline]
    pub fn read(&mut self, inbox: &mut Inbox, arrival: &mut Nanos) -> Option<Message> {
        let entry = self.0.try_remove(inbox.first as usize)?;
        (inbox.first, *arrival) = (entry.next, entry.arrival);
        Some(entry.message)
    }

    pub fn clear(&mut self, inbox: &mut Inbox) {
        while self.read(inbox, &mut 0).is_some() {}
    }
}
