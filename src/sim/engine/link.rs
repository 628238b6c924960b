use std::ops::Range;

use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64Mcg;

use super::delay::Delay;
use crate::runtime::Nanos;
use crate::sim::scenario::Link;

/// One direction between two hosts.
///
/// Faults are known beforehand, so whether and when a message arrives is computed as it is sent.
pub(crate) struct LinkState {
    messages: u64,
    bytes: u64,
    model: Model,
}

/// A large network has thousands of links, so one that needs no state takes no room for it.
enum Model {
    /// Every message arrives, after this time.
    Constant(Nanos),
    Queued(Box<QueuedLink>),
}

/// A queue, a wire that sends one message at a time, and a delay.
struct QueuedLink {
    delay: Delay,
    loss: f64,
    nanos_per_byte: f64,
    buffer: Nanos,
    random: Pcg64Mcg,
    outages: Outages,
    free_at: Nanos,
    last_arrival: Nanos,
    traffic: Traffic,
}

/// The times at which faults make a link lose messages.
#[derive(Default, PartialEq)]
pub(crate) struct Outages {
    /// A message is lost if it is in flight at any of these times.
    pub partitions: Vec<Range<Nanos>>,
    /// A message is lost if it has not left its host by one of these times.
    pub sender_down: Vec<Range<Nanos>>,
    /// A message is lost if it arrives at one of these times.
    pub receiver_down: Vec<Range<Nanos>>,
}

/// Totals since the start.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Traffic {
    pub messages: u64,
    pub bytes: u64,
    pub lost: u64,
    /// The time that the wire would need for all messages.
    pub demand: u128,
    pub queued: u128,
    pub longest_queue: Nanos,
    /// The delays of the messages that arrived, without their time in the queue.
    pub flight: u128,
}

impl LinkState {
    /// The random stream follows from the seed and the link's `name` alone.
    pub fn new(spec: &Link, delay: &Delay, outages: Outages, seed: u64, name: &str) -> Self {
        let fnv = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01B3);
        let stream = seed.to_le_bytes().into_iter().chain(name.bytes()).fold(0xCBF2_9CE4_8422_2325, fnv);
        let is_ideal = spec.loss == 0.0 && spec.bandwidth.is_none() && outages == Outages::default();
        let model = match *delay {
            Delay::Constant(latency) if is_ideal => Model::Constant(latency),
            _ => Model::Queued(Box::new(QueuedLink {
                delay: delay.clone(),
                loss: spec.loss,
                nanos_per_byte: spec.bandwidth.map_or(0.0, |bits_per_second| 8e9 / bits_per_second.0),
                buffer: spec.buffer.map_or(Nanos::MAX, |buffer| buffer.0),
                random: Pcg64Mcg::seed_from_u64(stream),
                outages,
                free_at: 0,
                last_arrival: 0,
                traffic: Traffic::default(),
            })),
        };
        Self { messages: 0, bytes: 0, model }
    }

    /// When a message that is sent `now` arrives, if it does. It never overtakes an earlier one.
    #[inline]
    pub fn transmit(&mut self, now: Nanos, bytes: usize) -> Option<Nanos> {
        self.messages += 1;
        self.bytes += bytes as u64;
        match &mut self.model {
            Model::Constant(latency) => Some(now.saturating_add(*latency)),
            Model::Queued(wire) => {
                let arrival = wire.carry(now, bytes);
                wire.traffic.lost += u64::from(arrival.is_none());
                arrival
            }
        }
    }

    pub fn traffic(&self) -> Traffic {
        let Self { messages, bytes, ref model } = *self;
        let rest = match model {
            Model::Constant(latency) => {
                Traffic { flight: u128::from(*latency) * u128::from(messages), ..Traffic::default() }
            }
            Model::Queued(wire) => wire.traffic,
        };
        Traffic { messages, bytes, ..rest }
    }
}

impl QueuedLink {
    fn carry(&mut self, now: Nanos, bytes: usize) -> Option<Nanos> {
        // Drawn for every message, so that a change to the loss or to a fault leaves later delays as they were.
        let (delay, chance) = (self.delay.draw(&mut self.random), self.random.random::<f64>());
        let wait = self.free_at.saturating_sub(now);
        let duration = (bytes as f64 * self.nanos_per_byte + 0.5) as Nanos;
        self.traffic.demand += u128::from(duration);
        let departure = (now + wait).saturating_add(duration);
        let arrival = departure.saturating_add(delay).max(self.last_arrival);
        if wait > self.buffer || overlaps(&self.outages.sender_down, now, departure) {
            return None;
        }
        self.free_at = departure;
        self.traffic.queued += u128::from(wait);
        self.traffic.longest_queue = self.traffic.longest_queue.max(wait);
        if chance < self.loss
            || overlaps(&self.outages.partitions, now + wait, arrival)
            || overlaps(&self.outages.receiver_down, arrival, arrival)
        {
            return None;
        }
        self.last_arrival = arrival;
        self.traffic.flight += u128::from(arrival - now - wait);
        Some(arrival)
    }
}

#[inline]
fn overlaps(windows: &[Range<Nanos>], first: Nanos, last: Nanos) -> bool {
    windows.iter().any(|window| window.start <= last && first < window.end)
}
