//! Payloads of any size between two processes.
//!
//! NATS keeps one publisher's messages in order. So a number that jumps proves a loss, and nothing is ever sent again on
//! a guess: the receiver reports the gap, and the sender starts a new round from there.

use std::collections::VecDeque;
use std::time::Duration;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::queue::{Ends, Incoming, Outgoing, Oversized};
use super::timing::ticks;
use super::window::Window;
use crate::runtime::plan::Plan;
use crate::runtime::protocol::Message;

/// Far under a server's usual limit.
pub const MAX_FRAGMENT: usize = 64 << 10;
/// About what a packet takes besides its fragment, with the line that NATS puts before it.
const OVERHEAD: usize = 85;
/// From this many waiting bytes on, anything more would only wait.
const CONGESTED: usize = 2 << 20;
/// The ticks of a second.
const SECOND: u64 = 5;

/// Whether a lost fragment is sent again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Lane {
    Reliable,
    BestEffort,
}

impl Lane {
    /// Under the free schedule, a message that later ones make up for is not worth the wait.
    pub fn of(plan: &Plan, message: &Message) -> Self {
        let is_followed = match message {
            // No later batch repeats the end, and a node that missed it would not save.
            Message::Up(_, batch) => !batch.mode.ended,
            Message::Down(..) => true,
            Message::Saved(_) | Message::Failed(_) => false,
        };
        if plan.is_free() && is_followed { Self::BestEffort } else { Self::Reliable }
    }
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
    /// The packets with fragments up to this one, and the highest such count from the other end.
    packets: u64,
    seen: u64,
    wants_answer: bool,
    fragment: Option<(Lane, Ends)>,
}

#[derive(Default)]
pub struct PacketLink {
    /// The most bytes in a fragment.
    fragment: usize,
    outgoing: [Outgoing; 2],
    incoming: [Incoming; 2],
    window: Window,
    /// The reliable fragments that the other end has confirmed, those after them, and how many of these this round has sent.
    confirmed: u64,
    unconfirmed: VecDeque<(Ends, Bytes)>,
    in_round: usize,
    round: u32,
    gap: Option<u32>,
    /// The best-effort fragments sent, and the payloads discarded since the last began. Each of those takes a number too.
    best_effort: u64,
    discarded: u64,
    /// The count of packets from the other end, and that which it has been told.
    seen: u64,
    told: u64,
    /// Whether a packet is to go even without a fragment.
    owes_packet: bool,
    lost: u64,
    /// In ticks: the present, the last packet, and the last reliable fragment or time without any to send.
    now: u64,
    last_packet: u64,
    last_reliable: u64,
    /// In ticks: the time between heartbeats, and how long a best-effort payload may wait.
    heartbeat: u64,
    lifetime: u64,
}

impl PacketLink {
    pub fn new(fragment: usize) -> Self {
        Self { fragment: fragment.clamp(1, MAX_FRAGMENT), heartbeat: 1, lifetime: SECOND, ..Self::default() }
    }

    /// Tells it the `silence` that the other end allows, and the schedule's `deadline`.
    pub fn set_patience(&mut self, silence: Duration, deadline: Option<Duration>) {
        self.heartbeat = ticks(silence / 5).clamp(1, SECOND);
        self.lifetime = deadline.map_or(0, ticks).max(SECOND);
    }

    /// The buffer to append one whole message to. Messages that wait together travel together.
    pub fn payload(&mut self, lane: Lane) -> &mut Vec<u8> {
        if self.outgoing[lane as usize].open.len() >= self.usual_fragment() {
            self.seal(lane);
        }
        &mut self.outgoing[lane as usize].open
    }

    /// Ends the payload, so that what is in it does not wait for what follows.
    pub fn seal(&mut self, lane: Lane) {
        self.outgoing[lane as usize].seal(self.now);
    }

    /// Lets one [`TICK`](super::TICK) pass.
    pub fn tick(&mut self) {
        self.seal(Lane::BestEffort);
        self.now += 1;
        let [reliable, best_effort] = &mut self.outgoing;
        self.discarded += best_effort.discard_before(self.now.saturating_sub(self.lifetime));
        if reliable.len() == 0 && self.in_round == self.unconfirmed.len() {
            self.last_reliable = self.now;
        }
        let pause = if self.window.is_overdue(self.now) { self.heartbeat.min(3) } else { self.heartbeat };
        self.owes_packet |= self.told != self.seen || self.now - self.last_packet >= pause;
    }

    /// The bytes that have not been sent yet.
    pub fn backlog(&self) -> usize {
        self.outgoing.iter().map(Outgoing::len).sum()
    }

    pub fn is_congested(&self) -> bool {
        self.backlog() >= CONGESTED
    }

    /// The number of fragments found missing since the last call.
    pub fn take_lost(&mut self) -> u64 {
        std::mem::take(&mut self.lost)
    }

    /// The next packet to send.
    pub fn transmit(&mut self) -> Option<(Header, Bytes)> {
        // Frames go first, but leave the other lane a turn each second.
        let is_starved = self.now - self.last_reliable >= SECOND;
        let lanes = if is_starved { [Lane::Reliable, Lane::BestEffort] } else { [Lane::BestEffort, Lane::Reliable] };
        let has_room = self.window.has_room();
        let next = lanes.into_iter().filter(|_| has_room).find_map(|lane| Some((lane, self.next_fragment(lane)?)));
        if next.is_none() && !self.owes_packet {
            return None;
        }
        let mut sent = [self.confirmed + self.in_round as u64, self.best_effort];
        let (fragment, bytes, wants_answer) = match next {
            Some((lane, (ends, bytes))) => {
                sent[lane as usize] -= 1;
                let wants_answer = self.window.send(bytes.len() + OVERHEAD, self.now);
                (Some((lane, ends)), bytes, wants_answer)
            }
            None => (None, Bytes::new(), self.window.is_overdue(self.now) && self.last_packet < self.now),
        };
        (self.owes_packet, self.told, self.last_packet) = (false, self.seen, self.now);
        let (Self { round, gap, seen, .. }, packets) = (&*self, self.window.sent());
        let (round, gap, seen, received) = (*round, *gap, *seen, self.incoming[0].next);
        Some((Header { sent, round, received, gap, packets, seen, wants_answer, fragment }, bytes))
    }

    fn usual_fragment(&self) -> usize {
        self.fragment.min(self.window.fragment())
    }

    fn next_fragment(&mut self, lane: Lane) -> Option<(Ends, Bytes)> {
        let usual = self.usual_fragment();
        let most = self.fragment.min(usual + usual / 2);
        if lane == Lane::BestEffort {
            let (ends @ (is_first, _), bytes) = self.outgoing[lane as usize].cut(usual, most)?;
            self.best_effort += 1 + if is_first { std::mem::take(&mut self.discarded) } else { 0 };
            return Some((ends, bytes));
        }
        if self.in_round == self.unconfirmed.len() {
            self.unconfirmed.push_back(self.outgoing[lane as usize].cut(usual, most)?);
        }
        (self.in_round, self.last_reliable) = (self.in_round + 1, self.now);
        self.unconfirmed.get(self.in_round - 1).cloned()
    }

    /// Takes in a packet, and returns the payload that it completes.
    pub fn receive(&mut self, header: Header, fragment: Bytes) -> Result<Option<(Lane, Bytes)>, Oversized> {
        self.acknowledge(header);
        (self.seen, self.owes_packet) = (self.seen.max(header.packets), self.owes_packet || header.wants_answer);
        let [reliable, best_effort] = &mut self.incoming;
        if header.sent[0] > reliable.next && self.gap.replace(header.round) != Some(header.round) {
            (self.lost, self.owes_packet) = (self.lost.saturating_add(header.sent[0] - reliable.next), true);
        }
        if header.sent[1] > best_effort.next {
            self.lost = self.lost.saturating_add(header.sent[1] - best_effort.next);
            best_effort.skip_to(header.sent[1]);
        }
        let Some((lane, ends)) = header.fragment else { return Ok(None) };
        if header.sent[lane as usize] != self.incoming[lane as usize].next {
            return Ok(None);
        }
        if lane == Lane::Reliable {
            self.gap = None;
        }
        Ok(self.incoming[lane as usize].append(ends, fragment)?.map(|payload| (lane, payload)))
    }

    fn acknowledge(&mut self, header: Header) {
        self.window.settle(header.seen, self.now);
        while self.confirmed < header.received && self.unconfirmed.pop_front().is_some() {
            (self.confirmed, self.in_round) = (self.confirmed + 1, self.in_round.saturating_sub(1));
        }
        if header.gap == Some(self.round) {
            (self.in_round, self.round) = (0, self.round.wrapping_add(1));
        }
    }
}
