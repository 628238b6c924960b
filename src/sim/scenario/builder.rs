//! Builds a scenario in a program. Each method sets the key of its name, and values are checked when the scenario runs.

use std::num::NonZeroUsize;
use std::time::Duration;

use super::description::Scenario;
use super::tables::{Distribution, Fault, Host, Link};
use super::units::{Bandwidth, Drift, Joules, Offset, Rate, Watts};
use crate::graph::Each;

impl Scenario {
    /// Frames per second, in place of the input's own times. Infinity feeds them as fast as the network takes them.
    pub fn rate(mut self, hertz: f64) -> Self {
        self.spec.rate = Some(if hertz == f64::INFINITY { Rate::Max } else { Rate::Hertz(hertz) });
        self
    }

    /// Seeds the links' random streams.
    pub fn seeded(mut self, seed: u64) -> Self {
        self.spec.seed = seed;
        self
    }

    /// How often nodes save the state that they restart from.
    pub fn checkpoint(mut self, every: Duration) -> Self {
        self.spec.checkpoint = Some(every.into());
        self
    }

    /// Adds a host or a group, in place of any of that name.
    pub fn host(mut self, name: impl Into<String>, host: Host) -> Self {
        self.spec.hosts.insert(name.into(), host);
        self
    }

    /// Adds links. Where two entries name the same hosts, the later one holds.
    pub fn link(mut self, link: Link) -> Self {
        self.spec.links.push(link);
        self
    }

    /// Adds a fault.
    pub fn fault(mut self, fault: Fault) -> Self {
        self.spec.faults.push(fault);
        self
    }
}

impl Host {
    /// The nodes that run here: names, patterns, or words such as `leaves` and `rest`.
    pub fn nodes(self, words: impl IntoIterator<Item: Into<String>>) -> Self {
        Self { nodes: words.into_iter().map(Into::into).collect(), ..self }
    }

    /// The channels that are measured here: names, patterns or `all`.
    pub fn sensors(self, words: impl IntoIterator<Item: Into<String>>) -> Self {
        Self { sensors: words.into_iter().map(Into::into).collect(), ..self }
    }

    /// Makes the results here.
    pub fn output(self) -> Self {
        Self { output: true, ..self }
    }

    /// Makes a host for each channel.
    pub fn each_channel(self) -> Self {
        Self { each: Some(Each::Channel), ..self }
    }

    /// Makes a host for each node.
    pub fn each_node(self) -> Self {
        Self { each: Some(Each::Node), ..self }
    }

    /// Makes this many hosts, each with a run of neighbouring nodes.
    pub fn count(self, hosts: NonZeroUsize) -> Self {
        Self { count: Some(hosts), ..self }
    }

    /// The compute time of one node for one frame.
    pub fn update(self, time: Duration) -> Self {
        Self { update: time.into(), ..self }
    }

    /// How many nodes can compute at a time.
    pub fn cores(self, cores: NonZeroUsize) -> Self {
        Self { cores: Some(cores), ..self }
    }

    /// How far its clock is ahead, and how much faster it runs in parts per billion.
    pub fn clock(self, offset_ns: i64, drift_ppb: i64) -> Self {
        Self { offset: Offset(offset_ns), drift: Drift(drift_ppb), ..self }
    }

    /// The joules that it takes to send a byte, to receive one, and to update one node for one frame.
    pub fn energy(mut self, send: f64, receive: f64, update: f64) -> Self {
        let energy = self.energy.get_or_insert_default();
        (energy.send, energy.receive, energy.update) = (Joules(send), Joules(receive), Joules(update));
        self
    }

    /// The joules in its battery, and the watts that it draws at all times.
    pub fn battery(mut self, joules: f64, idle_watts: f64) -> Self {
        let energy = self.energy.get_or_insert_default();
        (energy.battery, energy.idle) = (Some(Joules(joules)), Watts(idle_watts));
        self
    }
}

impl Link {
    /// Links without cost between two hosts, groups or patterns.
    pub fn between(one: impl Into<String>, other: impl Into<String>) -> Self {
        Self { between: [one.into(), other.into()], ..Self::default() }
    }

    /// The mean delay, one way.
    pub fn latency(self, mean: Duration) -> Self {
        Self { latency: Some(mean.into()), ..self }
    }

    /// How the delay varies.
    pub fn jitter(self, jitter: Duration, distribution: Distribution) -> Self {
        Self { jitter: Some(jitter.into()), distribution: Some(distribution), ..self }
    }

    /// Measured delays to draw from, in place of latency and jitter.
    pub fn samples(self, delays: impl IntoIterator<Item = Duration>) -> Self {
        Self { samples: Some(delays.into_iter().map(Into::into).collect()), ..self }
    }

    /// Takes the samples in order, and starts again after the last.
    pub fn replay(self) -> Self {
        Self { replay: true, ..self }
    }

    /// The probability that a message is lost.
    pub fn loss(self, loss: f64) -> Self {
        Self { loss, ..self }
    }

    /// Makes messages queue, each for the time of its encoded size.
    pub fn bandwidth(self, bits_per_second: f64) -> Self {
        Self { bandwidth: Some(Bandwidth(bits_per_second)), ..self }
    }

    /// Another bandwidth from the second of its two ends to the first.
    pub fn return_bandwidth(self, bits_per_second: f64) -> Self {
        Self { return_bandwidth: Some(Bandwidth(bits_per_second)), ..self }
    }

    /// Makes all of these links take turns on one channel.
    pub fn shared(self) -> Self {
        Self { shared: true, ..self }
    }

    /// The share of the time for which each host may send.
    pub fn duty_cycle(self, share: f64) -> Self {
        Self { duty_cycle: Some(share), ..self }
    }

    /// The bytes that are added to each transmission.
    pub fn overhead(self, bytes: u16) -> Self {
        Self { overhead: bytes, ..self }
    }

    /// How many more times a lost message is sent.
    pub fn retries(self, retries: u8) -> Self {
        Self { retries, ..self }
    }

    /// The mean number of transmissions that are lost in a row.
    pub fn burst(self, mean: f64) -> Self {
        Self { burst: Some(mean), ..self }
    }

    /// Drops a message that would queue for longer.
    pub fn buffer(self, longest: Duration) -> Self {
        Self { buffer: Some(longest.into()), ..self }
    }
}

impl Fault {
    fn starting(at: Duration) -> Self {
        Self { at: at.into(), lasting: None, partition: None, crash: None, slow: None, factor: None }
    }

    /// From `at` on, every message between two hosts, groups or patterns is lost.
    pub fn partition(at: Duration, one: impl Into<String>, other: impl Into<String>) -> Self {
        Self { partition: Some([one.into(), other.into()]), ..Self::starting(at) }
    }

    /// From `at` on, a host is down.
    pub fn crash(at: Duration, host: impl Into<String>) -> Self {
        Self { crash: Some(host.into()), ..Self::starting(at) }
    }

    /// From `at` on, a host's updates take longer by `factor`.
    pub fn slow(at: Duration, host: impl Into<String>, factor: f64) -> Self {
        Self { slow: Some(host.into()), factor: Some(factor), ..Self::starting(at) }
    }

    /// Ends the fault after this time. Otherwise it lasts to the end of the run.
    pub fn lasting(self, time: Duration) -> Self {
        Self { lasting: Some(time.into()), ..self }
    }
}
