use crate::runtime::{Message, Nanos};

/// Where [`Letters`] keeps one message.
pub(super) type Slot = u32;

pub(super) const NO_SLOT: Slot = Slot::MAX;

/// Every message that is on its way or unread.
///
/// A message stays in its slot from sending to reading, and the slot last freed is the next one used. So this takes far
/// less of the cache than a buffer for each task would.
pub(super) struct Letters {
    letters: Vec<Letter>,
    free: Slot,
}

struct Letter {
    message: Option<Message>,
    arrival: Nanos,
    /// The next in its inbox, or the next free slot.
    next: Slot,
}

/// The messages that have reached one task, oldest first.
pub(super) struct Inbox {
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

impl Letters {
    pub fn new() -> Self {
        Self { letters: Vec::new(), free: NO_SLOT }
    }

    /// Keeps a message that will reach its inbox at `arrival`.
    #[inline]
    pub fn post(&mut self, arrival: Nanos, message: Message) -> Slot {
        if self.free == NO_SLOT {
            self.free = self.letters.len() as Slot;
            self.letters.push(Letter { message: None, arrival, next: NO_SLOT });
        }
        let (slot, letter) = (self.free, &mut self.letters[self.free as usize]);
        self.free = std::mem::replace(&mut letter.next, NO_SLOT);
        (letter.message, letter.arrival) = (Some(message), arrival);
        slot
    }

    #[inline]
    pub fn is_advice(&self, slot: Slot) -> bool {
        matches!(self.letters[slot as usize].message, Some(Message::Down(..)))
    }

    #[inline]
    pub fn append(&mut self, inbox: &mut Inbox, slot: Slot) {
        *if inbox.is_empty() { &mut inbox.first } else { &mut self.letters[inbox.last as usize].next } = slot;
        inbox.last = slot;
    }

    /// Takes the first message of an inbox, and tells when it came.
    #[inline]
    pub fn read(&mut self, inbox: &mut Inbox, arrival: &mut Nanos) -> Option<Message> {
        let letter = self.letters.get_mut(inbox.first as usize)?;
        (inbox.first, letter.next, self.free) = (letter.next, self.free, inbox.first);
        *arrival = letter.arrival;
        letter.message.take()
    }

    pub fn clear(&mut self, inbox: &mut Inbox) {
        while self.read(inbox, &mut 0).is_some() {}
    }
}
