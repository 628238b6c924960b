use std::ops::Range;

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

use super::delay::Delay;
use super::medium::Medium;
use crate::runtime::Nanos;
use crate::scenario::Link;
use smallvec::SmallVec;

/// One direction between two hosts.
///
/// Faults are known beforehand, so whether and when a message arrives is computed as it is sent.
pub(crate) struct LinkState {
    messages: u64,
    /// Those of a constant link. The others count their own.
    bytes: u64,
    model: Model,
}

/// A large network has thousands of links, so one that needs no state takes no room for it.
enum Model {
    /// Every message arrives, after this time.
    Constant(Nanos),
    Queued(Box<QueuedLink>),
}

/// The media that a link sends on, each with the nanoseconds for which one byte takes it. Its bandwidth comes first.
pub(crate) type Usage = SmallVec<(usize, f64), 2>;

/// A queue, the media that carry one message at a time, and a delay.
struct QueuedLink {
    delay: Delay,
    /// The probability of a loss after a transmission that arrived, and after one that was lost.
    loss: [f64; 2],
    was_lost: bool,
    retries: u8,
    overhead: u64,
    usage: Usage,
    buffer: Nanos,
    random: Pcg64Mcg,
    outages: Outages,
    /// When the last message has been sent for the first time.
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
    pub retries: u64,
    /// The bytes that left the sender, and those that reached the receiver.
    pub sent_bytes: u64,
    pub received_bytes: u64,
    pub queued: u128,
    pub longest_queue: Nanos,
    /// The delays of the messages that arrived, without their time in the queue.
    pub flight: u128,
}

impl LinkState {
    /// The random stream follows from the seed and the link's `name` alone.
    pub fn new(spec: &Link, delay: &Delay, usage: Usage, outages: Outages, seed: u64, name: &str) -> Self {
        let fnv = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01B3);
        let stream = seed.to_le_bytes().into_iter().chain(name.bytes()).fold(0xCBF2_9CE4_8422_2325, fnv);
        let is_ideal = spec.loss == 0.0 && spec.overhead == 0 && usage.is_empty() && outages == Outages::default();
        let model = match *delay {
            Delay::Constant(latency) if is_ideal => Model::Constant(latency),
            _ => Model::Queued(Box::new(QueuedLink {
                delay: delay.clone(),
                loss: spec.loss_rates(),
                was_lost: false,
                retries: spec.retries,
                overhead: spec.overhead.into(),
                usage,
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
    pub fn transmit(&mut self, now: Nanos, bytes: usize, media: &mut [Medium]) -> Option<Nanos> {
        self.messages += 1;
        match &mut self.model {
            Model::Constant(latency) => {
                self.bytes += bytes as u64;
                Some(now.saturating_add(*latency))
            }
            Model::Queued(link) => {
                let arrival = link.carry(now, bytes as u64 + link.overhead, media);
                link.traffic.lost += u64::from(arrival.is_none());
                arrival
            }
        }
    }

    pub fn traffic(&self) -> Traffic {
        let Self { messages, bytes, ref model } = *self;
        match model {
            Model::Constant(latency) => {
                let flight = u128::from(*latency) * u128::from(messages);
                Traffic { messages, bytes, sent_bytes: bytes, received_bytes: bytes, flight, ..Traffic::default() }
            }
            Model::Queued(link) => Traffic { messages, ..link.traffic },
        }
    }

    /// The media that it sends on.
    pub fn media(&self) -> impl Iterator<Item = usize> {
        let usage = if let Model::Queued(link) = &self.model { &link.usage[..] } else { &[] };
        usage.iter().map(|&(medium, _)| medium)
    }
}

impl QueuedLink {
    fn carry(&mut self, now: Nanos, bytes: u64, media: &mut [Medium]) -> Option<Nanos> {
        let duration =
            |&(medium, nanos_per_byte): &(usize, f64)| (medium, (bytes as f64 * nanos_per_byte + 0.5) as Nanos);
        let durations: SmallVec<(usize, Nanos), 2> = self.usage.iter().map(duration).collect();
        let (mut earliest, mut first_start) = (now.max(self.free_at), now);
        for attempt in 0..=self.retries {
            // Drawn for every transmission, so that a change to the loss or to a fault leaves later delays as they were.
            let (delay, chance) = (self.delay.draw(&mut self.random), self.random.random::<f64>());
            let start = first_common_gap(media, &durations, earliest);
            let departure = start.saturating_add(durations.first().map_or(0, |&(_, airtime)| airtime));
            durations.iter().for_each(|&(medium, duration)| media[medium].demand += u128::from(duration));
            self.traffic.bytes += bytes;
            if attempt == 0 && start - now > self.buffer || overlaps(&self.outages.sender_down, now, departure) {
                return None;
            }
            durations.iter().for_each(|&(medium, duration)| media[medium].reserve(now, start, duration));
            self.traffic.sent_bytes += bytes;
            if attempt == 0 {
                (self.free_at, first_start) = (departure, start);
                self.traffic.queued += u128::from(start - now);
                self.traffic.longest_queue = self.traffic.longest_queue.max(start - now);
            } else {
                self.traffic.retries += 1;
            }
            let arrival = departure.saturating_add(delay).max(self.last_arrival);
            self.was_lost = chance < self.loss[usize::from(self.was_lost)];
            let is_cut_off = overlaps(&self.outages.partitions, start, arrival)
                || overlaps(&self.outages.receiver_down, arrival, arrival);
            if !self.was_lost && !is_cut_off {
                self.last_arrival = arrival;
                self.traffic.flight += u128::from(arrival - first_start);
                self.traffic.received_bytes += bytes;
                return Some(arrival);
            }
            // The sender waits for as long as an acknowledgement would have taken.
            earliest = departure.saturating_add(delay.saturating_mul(2));
        }
        None
    }
}

/// The first time from `start` on at which each medium is free for its duration.
fn first_common_gap(media: &[Medium], durations: &[(usize, Nanos)], mut start: Nanos) -> Nanos {
    loop {
        match durations.iter().fold(start, |start, &(medium, duration)| media[medium].first_gap(start, duration)) {
            later if later > start => start = later,
            _ => return start,
        }
    }
}

/// Whether a window holds any time from `first` to `last`.
#[inline]
pub(super) fn overlaps(windows: &[Range<Nanos>], first: Nanos, last: Nanos) -> bool {
    windows.iter().any(|window| window.start <= last && first < window.end)
}
