//! The tables of a scenario file.

use std::num::NonZeroUsize;
use std::ops::Range;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::units::{Bandwidth, Drift, Interval, Joules, Offset, Watts};
use crate::graph::{Each, HostGroup};
use crate::runtime::Nanos;

/// `[hosts.NAME]`: one host, or a group of identical ones.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[must_use]
pub struct Host {
    pub(crate) nodes: Vec<String>,
    /// The channels that are measured here, wherever their leaves are.
    pub(crate) sensors: Vec<String>,
    /// Results are made here, and not beside the root.
    pub(crate) output: bool,
    pub(crate) each: Option<Each>,
    /// Makes this many hosts, each with a run of neighbouring nodes.
    pub(crate) count: Option<NonZeroUsize>,
    pub(crate) update: Interval,
    pub(crate) cores: Option<NonZeroUsize>,
    pub(crate) offset: Offset,
    pub(crate) drift: Drift,
    pub(crate) energy: Option<Energy>,
    /// How long it keeps what it has for other hosts, to send it together.
    pub(crate) hold: Interval,
}

/// `[hosts.NAME.energy]`: what a host consumes, and what it has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Energy {
    /// For each byte.
    pub send: Joules,
    pub receive: Joules,
    /// For one node and frame.
    pub update: Joules,
    /// At all times.
    pub idle: Watts,
    pub battery: Option<Joules>,
}

impl Host {
    pub(crate) fn group(&self) -> HostGroup<'_> {
        let Self { ref nodes, ref sensors, output, each, count, .. } = *self;
        HostGroup { nodes, sensors, output, each, count }
    }

    pub(crate) fn problem(&self) -> Option<&'static str> {
        if self.each.is_some() && self.count.is_some() {
            Some("give either each or count, not both")
        } else if !self.sensors.is_empty() && (self.count.is_some() || self.each == Some(Each::Node)) {
            Some("sensors go with a single host or with each = \"channel\" or \"group\"")
        } else if self.output && (self.count.is_some() || self.each.is_some()) {
            Some("the output goes with a single host")
        } else {
            None
        }
    }
}

/// `[[links]]`: the link in each direction between any two hosts that it names.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[must_use]
pub struct Link {
    pub(crate) between: [String; 2],
    pub(crate) latency: Option<Interval>,
    pub(crate) jitter: Option<Interval>,
    pub(crate) distribution: Option<Distribution>,
    /// Measured latencies to draw from.
    pub(crate) samples: Option<Vec<Interval>>,
    /// The samples are taken in order, and not at random.
    #[serde(default)]
    pub(crate) replay: bool,
    /// Samples to replay, one on each line.
    pub(crate) latency_file: Option<PathBuf>,
    #[serde(default)]
    pub(crate) loss: f64,
    pub(crate) bandwidth: Option<Bandwidth>,
    /// The longest that a message may queue. One that would wait longer is dropped.
    pub(crate) buffer: Option<Interval>,
    /// From the second of `between` to the first.
    pub(crate) return_bandwidth: Option<Bandwidth>,
    /// All of these links take turns on one channel.
    #[serde(default)]
    pub(crate) shared: bool,
    /// The share of the time for which each host may send.
    pub(crate) duty_cycle: Option<f64>,
    /// The bytes added to each transmission.
    #[serde(default)]
    pub(crate) overhead: u16,
    #[serde(default)]
    pub(crate) retries: u8,
    /// The mean number of transmissions that are lost in a row.
    pub(crate) burst: Option<f64>,
}

/// How latency varies around its mean.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Distribution {
    /// Up to the jitter to either side.
    #[default]
    Uniform,
    /// With the jitter as its standard deviation.
    Normal,
    /// With the jitter as its standard deviation, and a long tail.
    LogNormal,
}

impl Link {
    /// The probability of a loss after a transmission that arrived, and after one that was lost: Gilbert's model.
    pub(crate) fn loss_rates(&self) -> [f64; 2] {
        self.burst.map_or([self.loss; 2], |burst| [self.loss / (1.0 - self.loss) / burst, 1.0 - 1.0 / burst])
    }

    pub(crate) fn problem(&self) -> Option<&'static str> {
        let (latency, jitter) = (self.latency.unwrap_or_default().0, self.jitter.unwrap_or_default().0);
        match &self.samples {
            _ if !(0.0..=1.0).contains(&self.loss) => Some("loss is a probability, from 0 to 1"),
            _ if self.latency_file.is_some() && (self.samples.is_some() || self.latency.or(self.jitter).is_some()) => {
                Some("a latency_file takes the place of samples, latency and jitter")
            }
            None if self.replay && self.latency_file.is_none() => Some("replay needs samples"),
            Some(samples) if samples.is_empty() => Some("samples is empty"),
            Some(_) if self.latency.or(self.jitter).is_some() || self.distribution.is_some() => {
                Some("samples take the place of latency, jitter and distribution")
            }
            _ if self.distribution.is_some() && self.jitter.is_none() => Some("a distribution needs a jitter"),
            _ if self.distribution == Some(Distribution::LogNormal) && latency == 0 && jitter > 0 => {
                Some("a log-normal latency must be above zero")
            }
            _ if self.buffer.is_some() && self.bandwidth.is_none() => Some("a buffer needs a bandwidth"),
            _ if self.shared && self.bandwidth.is_none() => Some("a shared channel needs a bandwidth"),
            _ if self.duty_cycle.is_some() && self.bandwidth.is_none() => Some("a duty_cycle needs a bandwidth"),
            _ if self.duty_cycle.is_some_and(|duty| !(1e-6..=1.0).contains(&duty)) => {
                Some("duty_cycle is the share of time for sending, from 0.000001 to 1; at 0 nothing could be sent")
            }
            _ if self.burst.is_some_and(|burst| !(1.0..=1e9).contains(&burst)) => {
                Some("burst must be from 1 to a billion")
            }
            _ if self.loss_rates()[0] > 1.0 => {
                Some("bursts this short cannot add up to this loss: raise burst or lower loss")
            }
            _ => None,
        }
    }
}

/// `[[faults]]`: something that goes wrong at a set time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[must_use]
pub struct Fault {
    pub(super) at: Interval,
    #[serde(rename = "for")]
    pub(super) lasting: Option<Interval>,
    pub(crate) partition: Option<[String; 2]>,
    pub(crate) crash: Option<String>,
    pub(crate) slow: Option<String>,
    /// How many times longer a slow host takes.
    pub(crate) factor: Option<f64>,
}

impl Fault {
    /// When it holds. One that lasts no time, as the first case of a sweep may, never does.
    pub(crate) fn window(&self) -> Option<Range<Nanos>> {
        let end = self.lasting.map_or(Nanos::MAX, |lasting| self.at.0 + lasting.0);
        (end > self.at.0).then_some(self.at.0..end)
    }

    pub(crate) fn problem(&self) -> Option<&'static str> {
        let kinds = [self.partition.is_some(), self.crash.is_some(), self.slow.is_some()];
        if kinds.into_iter().filter(|&given| given).count() != 1 {
            Some("give exactly one of partition, crash and slow")
        } else if self.slow.is_some() != self.factor.is_some() {
            Some("slow and factor go together")
        } else if self.factor.is_some_and(|factor| !(1.0..=1e9).contains(&factor)) {
            Some("factor must be from 1 to a billion")
        } else {
            None
        }
    }
}
