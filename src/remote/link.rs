//! Parcels of any size between two processes, over packets that may be lost. There is no clock or I/O in here.
//!
//! NATS keeps one publisher's messages in order. So a number that jumps proves a loss, and nothing is ever sent again on
//! a guess: the receiver reports the gap, and the sender starts a new round from there.

use std::collections::VecDeque;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::packet::MAX_PIECE;

/// How much may be unacknowledged: far less than a server or a client buffers before it gives up on a reader.
const WINDOW: usize = 4 << 20;
/// A small piece counts as this much, which bounds the number of packets under way too.
const LEAST_WEIGHT: usize = WINDOW / 256;
pub const MAX_PARCEL: usize = 1 << 30;

/// Whether a lost piece is sent again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Lane {
    Sure,
    Loose,
}

/// Every packet tells all that its sender knows, so any one of them makes up for the loss of those before.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Header {
    /// The pieces sent before this packet, by lane.
    sent: [u64; 2],
    round: u32,
    /// The sure pieces received.
    received: u64,
    /// The other end's round in which the piece after those went missing.
    gap: Option<u32>,
    piece: Option<(Lane, Ends)>,
}

/// Whether a piece is the first and the last of its parcel.
type Ends = (bool, bool);

/// A parcel is longer than [`MAX_PARCEL`].
#[derive(Debug, PartialEq, Eq)]
pub struct Oversized;

#[derive(Default)]
pub struct Link {
    /// The most bytes in a piece.
    piece: usize,
    outgoing: [Outgoing; 2],
    incoming: [Incoming; 2],
    /// How many sure pieces from the front of their queue are under way, and their weight.
    flying: (usize, usize),
    round: u32,
    gap: Option<u32>,
    /// The weight received since the other end last heard from this one.
    untold: usize,
    lost: u64,
}

#[derive(Default)]
struct Outgoing {
    /// The parcel that is being filled.
    open: Vec<u8>,
    queue: VecDeque<(Ends, Bytes)>,
    /// The pieces that have left the queue.
    gone: u64,
}

#[derive(Default)]
struct Incoming {
    next: u64,
    /// `None` between parcels, and for the rest of one that has lost a piece.
    partial: Option<Vec<u8>>,
}

fn weight(piece: &[u8]) -> usize {
    piece.len().max(LEAST_WEIGHT)
}

impl Link {
    pub fn new(piece: usize) -> Self {
        Self { piece: piece.clamp(1, MAX_PIECE), ..Self::default() }
    }

    /// The buffer to append one whole message to. Messages that wait together travel together.
    pub fn parcel(&mut self, lane: Lane) -> &mut Vec<u8> {
        let outgoing = &mut self.outgoing[lane as usize];
        if outgoing.open.len() >= self.piece {
            outgoing.seal(self.piece);
        }
        &mut outgoing.open
    }

    /// Ends the parcel, so that what is in it does not wait for what follows.
    pub fn seal(&mut self, lane: Lane) {
        self.outgoing[lane as usize].seal(self.piece);
    }

    /// Makes the link send a packet even if it has no piece.
    pub fn beat(&mut self) {
        self.untold = WINDOW;
    }

    /// Whether anything more on the sure lane would only wait.
    pub fn is_congested(&self) -> bool {
        self.flying.1 >= WINDOW / 2
    }

    /// The number of pieces found missing since the last call.
    pub fn take_lost(&mut self) -> u64 {
        std::mem::take(&mut self.lost)
    }

    /// The next packet to send.
    pub fn transmit(&mut self) -> Option<(Header, Bytes)> {
        let [sure, loose] = &mut self.outgoing;
        let sent = [sure.gone + self.flying.0 as u64, loose.gone];
        let has_room = self.flying.1 < WINDOW;
        if has_room && self.flying.0 == sure.queue.len() {
            sure.seal(self.piece);
        }
        loose.seal(self.piece);
        let (piece, bytes) = if let Some((ends, bytes)) = loose.queue.pop_front() {
            loose.gone += 1;
            (Some((Lane::Loose, ends)), bytes)
        } else if let Some((ends, bytes)) = sure.queue.get(self.flying.0).filter(|_| has_room) {
            self.flying = (self.flying.0 + 1, self.flying.1 + weight(bytes));
            (Some((Lane::Sure, *ends)), bytes.clone())
        } else if self.untold >= WINDOW / 4 {
            (None, Bytes::new())
        } else {
            return None;
        };
        self.untold = 0;
        Some((Header { sent, round: self.round, received: self.incoming[0].next, gap: self.gap, piece }, bytes))
    }

    /// Takes in a packet, and returns the parcel that it completes.
    pub fn receive(&mut self, header: Header, piece: Bytes) -> Result<Option<(Lane, Bytes)>, Oversized> {
        self.acknowledge(header);
        let [sure, loose] = &mut self.incoming;
        if header.sent[0] > sure.next && self.gap.replace(header.round) != Some(header.round) {
            self.lost = self.lost.saturating_add(header.sent[0] - sure.next);
            self.untold = WINDOW;
        }
        if header.sent[1] > loose.next {
            self.lost = self.lost.saturating_add(header.sent[1] - loose.next);
            *loose = Incoming { next: header.sent[1], partial: None };
        }
        let Some((lane, ends)) = header.piece else { return Ok(None) };
        if header.sent[lane as usize] != self.incoming[lane as usize].next {
            return Ok(None);
        }
        if lane == Lane::Sure {
            (self.gap, self.untold) = (None, self.untold + weight(&piece));
        }
        Ok(self.incoming[lane as usize].append(ends, piece)?.map(|parcel| (lane, parcel)))
    }

    fn acknowledge(&mut self, header: Header) {
        let sure = &mut self.outgoing[0];
        while sure.gone < header.received
            && let Some((_, piece)) = sure.queue.pop_front()
        {
            sure.gone += 1;
            self.flying = (self.flying.0.saturating_sub(1), self.flying.1.saturating_sub(weight(&piece)));
        }
        if header.gap == Some(self.round) {
            (self.flying, self.round) = ((0, 0), self.round.wrapping_add(1));
        }
    }
}

impl Outgoing {
    fn seal(&mut self, piece: usize) {
        let (mut rest, mut first) = (Bytes::from(std::mem::take(&mut self.open)), true);
        while !rest.is_empty() {
            let bytes = rest.split_to(piece.min(rest.len()));
            self.queue.push_back(((std::mem::take(&mut first), rest.is_empty()), bytes));
        }
    }
}

impl Incoming {
    fn append(&mut self, (first, last): Ends, piece: Bytes) -> Result<Option<Bytes>, Oversized> {
        self.next = self.next.wrapping_add(1);
        if first && last {
            return Ok(Some(piece));
        }
        let Some(mut parcel) = first.then(Vec::new).or(self.partial.take()) else { return Ok(None) };
        if parcel.len() + piece.len() > MAX_PARCEL {
            return Err(Oversized);
        }
        parcel.extend_from_slice(&piece);
        self.partial = Some(parcel);
        Ok(self.partial.take_if(|_| last).map(Bytes::from))
    }
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};

    use super::*;

    /// Sends numbered messages of up to ten pieces while packets are lost, repeated and delayed in both directions.
    fn carry(lane: Lane, loss: f64, seed: u64) -> (Vec<u8>, Vec<Bytes>, u64) {
        let mut random = rand_pcg::Pcg32::seed_from_u64(seed);
        let (mut ends, mut wires) = ([Link::new(8), Link::new(8)], [VecDeque::new(), VecDeque::new()]);
        let (mut sent, mut parcels) = (Vec::new(), Vec::new());
        for step in 0..3000_usize {
            if step < 200 {
                let length = random.random_range(2..80);
                let message = [vec![length], vec![step as u8; usize::from(length) - 1]].concat();
                ends[0].parcel(lane).extend(&message);
                sent.extend(message);
            }
            for side in [0, 1] {
                if step % 5 == 0 {
                    ends[side].beat();
                }
                while let Some(packet) = ends[side].transmit() {
                    let copies = if random.random_bool(loss) { 0 } else { 1 + usize::from(random.random_bool(0.1)) };
                    wires[side].extend(std::iter::repeat_n(packet, copies));
                }
                assert!(ends[side].flying.0 <= 256);
                for (header, piece) in wires[side].drain(..random.random_range(0..=wires[side].len())) {
                    parcels.extend(ends[1 - side].receive(header, piece).unwrap().map(|(_, parcel)| parcel));
                }
            }
        }
        assert!(ends[0].outgoing.iter().all(|outgoing| outgoing.queue.is_empty()));
        (sent, parcels, ends[1].take_lost())
    }

    #[test]
    fn the_sure_lane_delivers_everything_once_and_in_order() {
        for (seed, loss) in (0..).zip([0.0, 0.01, 0.05, 0.2]) {
            let (sent, parcels, lost) = carry(Lane::Sure, loss, seed);
            assert_eq!((parcels.concat(), lost > 0), (sent, loss > 0.0));
        }
    }

    #[test]
    fn the_loose_lane_delivers_only_whole_messages() {
        let (_, parcels, lost) = carry(Lane::Loose, 0.1, 1);
        assert!(lost > 50 && (50..190).contains(&parcels.len()));
        assert!(parcels.windows(2).all(|pair| pair[0][1] < pair[1][1]));
        assert!(parcels.iter().all(|parcel| parcel[1..] == vec![parcel[1]; usize::from(parcel[0]) - 1]));
    }
}
