//! Payloads of any size between two processes, over packets that may be lost. There is no clock or I/O in here.
//!
//! NATS keeps one publisher's messages in order. So a number that jumps proves a loss, and nothing is ever sent again on
//! a guess: the receiver reports the gap, and the sender starts a new round from there.

use std::collections::VecDeque;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

/// Far under a server's usual limit, so that a packet takes only seconds on the slowest link.
pub const MAX_FRAGMENT: usize = 64 << 10;
/// How much may be unacknowledged: far less than a server or a client buffers before it gives up on a reader.
const WINDOW: usize = 4 << 20;
/// A small fragment counts as this much, which bounds the number of packets under way too.
const LEAST_WEIGHT: usize = WINDOW / 256;
pub const MAX_PAYLOAD: usize = 1 << 30;

/// Whether a lost fragment is sent again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Lane {
    Reliable,
    BestEffort,
}

/// Every packet carries the whole state of its sender, so any one of them makes up for the loss of those before.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Header {
    /// The fragments sent before this packet, by lane.
    sent: [u64; 2],
    round: u32,
    /// The reliable fragments received.
    received: u64,
    /// The other end's round in which the fragment after those went missing.
    gap: Option<u32>,
    fragment: Option<(Lane, Ends)>,
}

/// Whether a fragment is the first and the last of its payload.
type Ends = (bool, bool);

/// A payload is longer than [`MAX_PAYLOAD`].
#[derive(Debug, PartialEq, Eq)]
pub struct Oversized;

#[derive(Default)]
pub struct PacketLink {
    /// The most bytes in a fragment.
    fragment: usize,
    outgoing: [Outgoing; 2],
    incoming: [Incoming; 2],
    /// How many reliable fragments from the front of their queue are under way, and their weight.
    in_flight: (usize, usize),
    round: u32,
    gap: Option<u32>,
    /// The weight received since the last acknowledgement.
    unacknowledged: usize,
    lost: u64,
}

#[derive(Default)]
struct Outgoing {
    /// The payload that is being filled.
    open: Vec<u8>,
    queue: VecDeque<(Ends, Bytes)>,
    /// The fragments that have left the queue.
    dequeued: u64,
}

#[derive(Default)]
struct Incoming {
    next: u64,
    /// `None` between payloads, and for the rest of one that has lost a fragment.
    partial: Option<Vec<u8>>,
}

fn weight(fragment: &[u8]) -> usize {
    fragment.len().max(LEAST_WEIGHT)
}

impl PacketLink {
    pub fn new(fragment: usize) -> Self {
        Self { fragment: fragment.clamp(1, MAX_FRAGMENT), ..Self::default() }
    }

    /// The buffer to append one whole message to. Messages that wait together travel together.
    pub fn payload(&mut self, lane: Lane) -> &mut Vec<u8> {
        let outgoing = &mut self.outgoing[lane as usize];
        if outgoing.open.len() >= self.fragment {
            outgoing.seal(self.fragment);
        }
        &mut outgoing.open
    }

    /// Ends the payload, so that what is in it does not wait for what follows.
    pub fn seal(&mut self, lane: Lane) {
        self.outgoing[lane as usize].seal(self.fragment);
    }

    /// Makes the link send a packet even if it has no fragment.
    pub fn heartbeat(&mut self) {
        self.unacknowledged = WINDOW;
    }

    /// Whether anything more on the reliable lane would only wait.
    pub fn is_congested(&self) -> bool {
        self.in_flight.1 >= WINDOW / 2
    }

    /// The number of fragments found missing since the last call.
    pub fn take_lost(&mut self) -> u64 {
        std::mem::take(&mut self.lost)
    }

    /// The next packet to send.
    pub fn transmit(&mut self) -> Option<(Header, Bytes)> {
        let [reliable, best_effort] = &mut self.outgoing;
        let sent = [reliable.dequeued + self.in_flight.0 as u64, best_effort.dequeued];
        let has_room = self.in_flight.1 < WINDOW;
        if has_room && self.in_flight.0 == reliable.queue.len() {
            reliable.seal(self.fragment);
        }
        best_effort.seal(self.fragment);
        let (fragment, bytes) = if let Some((ends, bytes)) = best_effort.queue.pop_front() {
            best_effort.dequeued += 1;
            (Some((Lane::BestEffort, ends)), bytes)
        } else if let Some((ends, bytes)) = reliable.queue.get(self.in_flight.0).filter(|_| has_room) {
            self.in_flight = (self.in_flight.0 + 1, self.in_flight.1 + weight(bytes));
            (Some((Lane::Reliable, *ends)), bytes.clone())
        } else if self.unacknowledged >= WINDOW / 4 {
            (None, Bytes::new())
        } else {
            return None;
        };
        self.unacknowledged = 0;
        Some((Header { sent, round: self.round, received: self.incoming[0].next, gap: self.gap, fragment }, bytes))
    }

    /// Takes in a packet, and returns the payload that it completes.
    pub fn receive(&mut self, header: Header, fragment: Bytes) -> Result<Option<(Lane, Bytes)>, Oversized> {
        self.acknowledge(header);
        let [reliable, best_effort] = &mut self.incoming;
        if header.sent[0] > reliable.next && self.gap.replace(header.round) != Some(header.round) {
            self.lost = self.lost.saturating_add(header.sent[0] - reliable.next);
            self.unacknowledged = WINDOW;
        }
        if header.sent[1] > best_effort.next {
            self.lost = self.lost.saturating_add(header.sent[1] - best_effort.next);
            *best_effort = Incoming { next: header.sent[1], partial: None };
        }
        let Some((lane, ends)) = header.fragment else { return Ok(None) };
        if header.sent[lane as usize] != self.incoming[lane as usize].next {
            return Ok(None);
        }
        if lane == Lane::Reliable {
            (self.gap, self.unacknowledged) = (None, self.unacknowledged + weight(&fragment));
        }
        Ok(self.incoming[lane as usize].append(ends, fragment)?.map(|payload| (lane, payload)))
    }

    fn acknowledge(&mut self, header: Header) {
        let reliable = &mut self.outgoing[0];
        while reliable.dequeued < header.received
            && let Some((_, fragment)) = reliable.queue.pop_front()
        {
            reliable.dequeued += 1;
            self.in_flight = (self.in_flight.0.saturating_sub(1), self.in_flight.1.saturating_sub(weight(&fragment)));
        }
        if header.gap == Some(self.round) {
            (self.in_flight, self.round) = ((0, 0), self.round.wrapping_add(1));
        }
    }
}

impl Outgoing {
    fn seal(&mut self, fragment: usize) {
        let (mut rest, mut first) = (Bytes::from(std::mem::take(&mut self.open)), true);
        while !rest.is_empty() {
            let bytes = rest.split_to(fragment.min(rest.len()));
            self.queue.push_back(((std::mem::take(&mut first), rest.is_empty()), bytes));
        }
    }
}

impl Incoming {
    fn append(&mut self, (first, last): Ends, fragment: Bytes) -> Result<Option<Bytes>, Oversized> {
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

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;

    /// Sends numbered messages of up to ten fragments while packets are lost, repeated and delayed in both directions.
    fn carry(lane: Lane, loss: f64, seed: u64) -> (Vec<u8>, Vec<Bytes>, u64) {
        let mut random = rand_pcg::Pcg32::seed_from_u64(seed);
        let (mut ends, mut wires) = ([PacketLink::new(8), PacketLink::new(8)], [VecDeque::new(), VecDeque::new()]);
        let (mut sent, mut payloads) = (Vec::new(), Vec::new());
        for step in 0..3000_usize {
            if step < 200 {
                let length = random.random_range(2..80);
                let message = [vec![length], vec![step as u8; usize::from(length) - 1]].concat();
                ends[0].payload(lane).extend(&message);
                sent.extend(message);
            }
            for side in [0, 1] {
                if step % 5 == 0 {
                    ends[side].heartbeat();
                }
                while let Some(packet) = ends[side].transmit() {
                    let copies = if random.random_bool(loss) { 0 } else { 1 + usize::from(random.random_bool(0.1)) };
                    wires[side].extend(std::iter::repeat_n(packet, copies));
                }
                assert!(ends[side].in_flight.0 <= 256);
                for (header, fragment) in wires[side].drain(..random.random_range(0..=wires[side].len())) {
                    payloads.extend(ends[1 - side].receive(header, fragment).unwrap().map(|(_, payload)| payload));
                }
            }
        }
        assert!(ends[0].outgoing.iter().all(|outgoing| outgoing.queue.is_empty()));
        (sent, payloads, ends[1].take_lost())
    }

    #[test]
    fn the_sure_lane_delivers_everything_once_and_in_order() {
        for (seed, loss) in (0..).zip([0.0, 0.01, 0.05, 0.2]) {
            let (sent, payloads, lost) = carry(Lane::Reliable, loss, seed);
            assert_eq!((payloads.concat(), lost > 0), (sent, loss > 0.0));
        }
    }

    #[test]
    fn the_loose_lane_delivers_only_whole_messages() {
        let (_, payloads, lost) = carry(Lane::BestEffort, 0.1, 1);
        assert!(lost > 50 && (50..190).contains(&payloads.len()));
        assert!(payloads.windows(2).all(|pair| pair[0][1] < pair[1][1]));
        assert!(payloads.iter().all(|payload| payload[1..] == vec![payload[1]; usize::from(payload[0]) - 1]));
    }
}
