//! Cuts payloads into fragments, and joins them again.

use std::collections::VecDeque;

use bytes::Bytes;

pub const MAX_PAYLOAD: usize = 1 << 30;

/// Whether a fragment is the first and the last of its payload.
pub(super) type Ends = (bool, bool);

/// A payload is longer than [`MAX_PAYLOAD`].
#[derive(Debug, PartialEq, Eq)]
pub struct Oversized;

/// What waits to be sent on one lane.
#[derive(Default)]
pub(super) struct Outgoing {
    /// The payload that is being filled.
    pub open: Vec<u8>,
    /// Whole payloads, each with the tick at which it was sealed.
    sealed: VecDeque<(Bytes, u64)>,
    /// What is left of the payload that is being sent.
    rest: Bytes,
    /// The bytes of those two.
    closed: usize,
}

impl Outgoing {
    pub fn len(&self) -> usize {
        self.open.len() + self.closed
    }

    pub fn seal(&mut self, now: u64) {
        if !self.open.is_empty() {
            self.closed += self.open.len();
            self.sealed.push_back((std::mem::take(&mut self.open).into(), now));
        }
    }

    /// Discards the payloads that were sealed before a tick and are not begun, and returns how many.
    pub fn discard_before(&mut self, tick: u64) -> u64 {
        let stale = self.sealed.partition_point(|&(_, sealed)| sealed < tick);
        self.closed -= self.sealed.drain(..stale).map(|(payload, _)| payload.len()).sum::<usize>();
        stale as u64
    }

    /// The next fragment, of about the `usual` size. To save a packet, the last may have up to `most` bytes.
    pub fn cut(&mut self, usual: usize, most: usize) -> Option<(Ends, Bytes)> {
        let first = self.rest.is_empty();
        if first {
            if self.sealed.is_empty() {
                self.seal(0);
            }
            self.rest = self.sealed.pop_front()?.0;
        }
        let bytes = self.rest.split_to(if self.rest.len() <= most { self.rest.len() } else { usual });
        self.closed -= bytes.len();
        Some(((first, self.rest.is_empty()), bytes))
    }
}

/// What has arrived on one lane.
#[derive(Default)]
pub(super) struct Incoming {
    /// The number of the next fragment.
    pub next: u64,
    /// `None` between payloads, and for the rest of one that has lost a fragment.
    partial: Option<Vec<u8>>,
}

impl Incoming {
    /// Gives up the fragments before `next`.
    pub fn skip_to(&mut self, next: u64) {
        *self = Self { next, partial: None };
    }

    /// Returns the payload that the fragment completes.
    pub fn append(&mut self, (first, last): Ends, fragment: Bytes) -> Result<Option<Bytes>, Oversized> {
        self.next = self.next.wrapping_add(1);
        if first && last {
            return Ok(Some(fragment));
        }
        let Some(mut payload) = first.then(Vec::new).or(self.partial.take()) else { return Ok(None) };
        if payload.len() + fragment.len() > MAX_PAYLOAD {
            return Err(Oversized);
        }
        payload.extend_from_slice(&fragment);
        self.partial = Some(payload);
        Ok(self.partial.take_if(|_| last).map(Bytes::from))
    }
}
