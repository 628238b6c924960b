//! Builds a scenario in a program. Each method sets the key of its name, and [`Scenario::with`] sets any other.

use std::time::Duration;

use super::description::Scenario;
use super::tables::{Fault, Host, Link};
use super::units::{Bandwidth, Rate};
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

    /// The compute time of one node for one frame.
    pub fn update(self, time: Duration) -> Self {
        Self { update: time.into(), ..self }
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

    /// How far the delay varies to either side.
    pub fn jitter(self, jitter: Duration) -> Self {
        Self { jitter: Some(jitter.into()), ..self }
    }

    /// The probability that a message is lost.
    pub fn loss(self, loss: f64) -> Self {
        Self { loss, ..self }
    }

    /// Makes messages queue, each for the time of its encoded size.
    pub fn bandwidth(self, bits_per_second: f64) -> Self {
        Self { bandwidth: Some(Bandwidth(bits_per_second)), ..self }
    }

    /// Makes all of these links take turns on one channel.
    pub fn shared(self) -> Self {
        Self { shared: true, ..self }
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
