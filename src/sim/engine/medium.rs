//! What carries one transmission at a time.

use std::collections::VecDeque;
use std::ops::Range;

use crate::runtime::Nanos;

/// Whose time a [`Medium`] divides.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Owner {
    /// One link's own bandwidth.
    Link(usize),
    /// The channel that all links of an entry of the scenario share.
    Channel { entry: usize },
    /// A host's duty cycle on the links of an entry. A transmission takes it until the host may send again.
    DutyCycle { entry: usize, host: usize },
}

/// A wire, a radio channel or a duty cycle, with the times for which it is reserved.
pub(crate) struct Medium {
    pub owner: Owner,
    /// The time that all transmissions would need, dropped ones included.
    pub demand: u128,
    /// In order, and without overlap.
    reserved: VecDeque<Range<Nanos>>,
}

impl Medium {
    pub fn new(owner: Owner) -> Self {
        Self { owner, demand: 0, reserved: VecDeque::new() }
    }

    /// The first time from `earliest` on at which it is free for `duration`.
    pub fn first_gap(&self, mut earliest: Nanos, duration: Nanos) -> Nanos {
        for taken in self.reserved.range(self.reserved.partition_point(|taken| taken.end <= earliest)..) {
            if earliest.saturating_add(duration) <= taken.start {
                break;
            }
            earliest = taken.end;
        }
        earliest
    }

    /// Reserves a gap, and forgets what ended before `now`.
    pub fn reserve(&mut self, now: Nanos, start: Nanos, duration: Nanos) {
        while self.reserved.front().is_some_and(|taken| taken.end <= now) {
            self.reserved.pop_front();
        }
        let (end, at) = (start.saturating_add(duration), self.reserved.partition_point(|taken| taken.end <= start));
        match at.checked_sub(1).filter(|&before| self.reserved[before].end == start) {
            Some(before) => self.reserved[before].end = end,
            None => self.reserved.insert(at, start..end),
        }
    }
}
