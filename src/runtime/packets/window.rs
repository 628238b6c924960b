//! Limits what is under way to about a second's worth, whatever the speed of the link.
//!
//! Anything more would wait in front of the NATS client's pings, and make it give up on its server.

use std::collections::VecDeque;

/// In bytes. The most is far less than a server or a client buffers before it gives up on a reader.
const LEAST: usize = 1 << 10;
const FIRST: usize = 2 << 10;
const MOST: usize = 4 << 20;
const MOST_PACKETS: usize = 256;
/// In ticks beyond the quickest round trip: up to the first the window grows, and from the second it shrinks.
const PROMPT: u64 = 1;
const DELAYED: u64 = 4;

pub(super) struct Window {
    limit: usize,
    /// The size of each packet that is under way, and the tick at which it left.
    flight: VecDeque<(usize, u64)>,
    bytes: usize,
    /// The packets before those.
    settled: u64,
    quickest: u64,
    /// The bytes and packets since an acknowledgement was last asked for.
    unasked: (usize, usize),
}

impl Default for Window {
    fn default() -> Self {
        Self { limit: FIRST, flight: VecDeque::new(), bytes: 0, settled: 0, quickest: u64::MAX, unasked: (0, 0) }
    }
}

impl Window {
    pub fn has_room(&self) -> bool {
        self.bytes < self.limit && self.flight.len() < MOST_PACKETS
    }

    /// The bytes to put in one packet.
    pub fn fragment(&self) -> usize {
        self.limit / 2
    }

    /// How many packets have been sent.
    pub fn sent(&self) -> u64 {
        self.settled + self.flight.len() as u64
    }

    /// Counts a packet, and returns whether it is to be acknowledged at once.
    pub fn send(&mut self, bytes: usize, now: u64) -> bool {
        self.flight.push_back((bytes, now));
        self.bytes += bytes;
        self.unasked = (self.unasked.0 + bytes, self.unasked.1 + 1);
        let asks = self.bytes >= self.limit / 2 && self.unasked.0 >= self.limit / 4
            || self.flight.len() >= MOST_PACKETS / 2 && self.unasked.1 >= MOST_PACKETS / 4
            || !self.has_room();
        if asks {
            self.unasked = (0, 0);
        }
        asks
    }

    /// Takes the news that the first `count` packets have arrived or are lost.
    pub fn settle(&mut self, count: u64, now: u64) {
        let is_used = self.bytes >= self.limit / 2;
        while self.settled < count
            && let Some((bytes, sent)) = self.flight.pop_front()
        {
            (self.settled, self.bytes) = (self.settled + 1, self.bytes - bytes);
            self.quickest = self.quickest.min(now - sent);
            match now - sent - self.quickest {
                ..=PROMPT if is_used => self.limit = (self.limit + bytes).min(MOST),
                DELAYED.. => self.limit = self.limit.saturating_sub(bytes / 2).max(LEAST),
                _ => {}
            }
        }
    }

    /// Whether a packet has been under way for so long that it, or its acknowledgement, may be lost.
    pub fn is_overdue(&self, now: u64) -> bool {
        self.flight.front().is_some_and(|&(_, sent)| now - sent > PROMPT + 1)
    }
}
