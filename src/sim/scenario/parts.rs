//! The tables of a scenario file.

use std::num::NonZeroUsize;
use std::ops::Range;

use serde::Deserialize;

use super::units::{Bandwidth, Drift, Offset, Span};
use crate::graph::{Each, HostGroup};
use crate::runtime::Nanos;

/// `[hosts.NAME]`: one host, or a group of like ones.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct HostSpec {
    pub nodes: Vec<String>,
    /// The channels that are measured here, wherever their leaves are.
    pub sensors: Vec<String>,
    /// Results are made here, and not beside the root.
    pub output: bool,
    pub each: Option<Each>,
    /// Makes so many hosts, each with a run of neighbouring nodes.
    pub count: Option<NonZeroUsize>,
    pub update: Span,
    pub cores: Option<NonZeroUsize>,
    pub offset: Offset,
    pub drift: Drift,
}

impl HostSpec {
    pub fn group(&self) -> HostGroup<'_> {
        let Self { ref nodes, ref sensors, output, each, count, .. } = *self;
        HostGroup { nodes, sensors, output, each, count }
    }

    pub fn problem(&self) -> Option<&'static str> {
        if self.each.is_some() && self.count.is_some() {
            Some("give either each or count, not both")
        } else if !self.sensors.is_empty() && (self.count.is_some() || self.each == Some(Each::Node)) {
            Some("sensors go with a single host or with each = \"channel\"")
        } else if self.output && (self.count.is_some() || self.each.is_some()) {
            Some("the output goes with a single host")
        } else {
            None
        }
    }
}

/// `[[links]]`: what holds in either direction between any two hosts that it names.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct LinkSpec {
    pub between: [String; 2],
    pub latency: Option<Span>,
    pub jitter: Option<Span>,
    pub distribution: Option<Distribution>,
    /// Measured latencies to draw from.
    pub samples: Option<Vec<Span>>,
    #[serde(default)]
    pub loss: f64,
    pub bandwidth: Option<Bandwidth>,
    /// The longest that a message may queue. One that would wait longer is dropped.
    pub buffer: Option<Span>,
}

/// How latency varies around its mean.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Distribution {
    #[default]
    Uniform,
    Normal,
    LogNormal,
}

impl LinkSpec {
    pub fn problem(&self) -> Option<&'static str> {
        let (latency, jitter) = (self.latency.unwrap_or_default().0, self.jitter.unwrap_or_default().0);
        match &self.samples {
            _ if !(0.0..=1.0).contains(&self.loss) => Some("loss is a probability, from 0 to 1"),
            Some(samples) if samples.is_empty() => Some("samples is empty"),
            Some(_) if self.latency.or(self.jitter).is_some() || self.distribution.is_some() => {
                Some("samples take the place of latency, jitter and distribution")
            }
            _ if self.distribution.is_some() && self.jitter.is_none() => Some("a distribution needs a jitter"),
            _ if self.distribution == Some(Distribution::LogNormal) && latency == 0 && jitter > 0 => {
                Some("a log-normal latency must be above zero")
            }
            _ if self.buffer.is_some() && self.bandwidth.is_none() => Some("a buffer needs a bandwidth"),
            _ => None,
        }
    }
}

/// `[[faults]]`: something that goes wrong at a set time.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct FaultSpec {
    at: Span,
    #[serde(rename = "for")]
    lasting: Option<Span>,
    pub partition: Option<[String; 2]>,
    pub crash: Option<String>,
    pub slow: Option<String>,
    /// How many times longer a slow host takes.
    pub factor: Option<f64>,
}

impl FaultSpec {
    /// When it holds. One that lasts no time, as the first case of a sweep may, never does.
    pub fn window(&self) -> Option<Range<Nanos>> {
        let end = self.lasting.map_or(Nanos::MAX, |lasting| self.at.0 + lasting.0);
        (end > self.at.0).then_some(self.at.0..end)
    }

    pub fn problem(&self) -> Option<&'static str> {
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
