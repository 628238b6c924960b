//! What a simulation found. A report serialises as `destin simulate --json` prints it.

use std::fmt;

use serde::Serialize;

use super::detection::Detection;
use super::quality::Quality;
use crate::trace::nearest_rank;
use crate::{Outcome, Schedule};

/// One simulated run.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Run {
    /// The result of each frame, in order.
    pub results: Vec<Outcome>,
    /// For each result, the time since its frame was measured.
    pub latencies_ns: Vec<u64>,
    /// What the run cost.
    pub report: Report,
}

/// The timing, traffic and quality of one run.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// The seed of the links' random streams.
    pub seed: u64,
    /// The schedule that the nodes ran under.
    pub schedule: Schedule,
    /// The network's lag.
    pub lag: usize,
    /// The nodes of the network.
    pub nodes: usize,
    /// Frames that got a result. Unless the run has [`stalled`](Self::stalled), that is all of them.
    pub frames: usize,
    /// Results that some part of the network missed.
    pub incomplete: usize,
    /// Those of them that no part reached in time, and that have no score.
    pub unanswered: usize,
    /// The virtual time of the last result.
    pub duration_ns: u64,
    /// From a frame's measurement to its result.
    pub latency_ns: Percentiles,
    /// Frames measured per second, if they were paced.
    pub input_rate: Option<f64>,
    /// Results per second, if any time passed.
    pub throughput: Option<f64>,
    /// Messages sent to nodes and from them, within hosts and between.
    pub messages: u64,
    /// Frames that a node or the output computed without one of its inputs.
    pub missed_deadlines: u64,
    /// Frames that reached a node after it had moved on.
    pub late_frames: u64,
    /// Frames that a node skipped to catch up.
    pub shed_frames: u64,
    /// Times that a node went back to its last snapshot.
    pub restarts: u64,
    /// How many frames old the advice was that nodes used, if they used any.
    pub advice_age: Option<AdviceAge>,
    /// What is closest to its limit, if anything takes time.
    pub bottleneck: Option<Bottleneck>,
    /// Set if latency keeps growing under the exact schedule.
    pub behind: Option<Behind>,
    /// Set if the exact schedule got stuck.
    pub stalled: Option<Stall>,
    /// The answers against those of the undisturbed network, from [`Simulation::assess`](crate::sim::Simulation::assess).
    pub quality: Option<Quality>,
    /// The answers against known faults, if [`Simulation::judged`](crate::sim::Simulation::judged) made the simulation.
    pub truth: Option<Detection>,
    /// Every host.
    pub hosts: Vec<HostReport>,
    /// Each direction between two hosts that the network needs.
    pub links: Vec<LinkReport>,
}

/// A distribution of times, by nearest rank.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[allow(missing_docs, reason = "the names are the usual ones")]
#[non_exhaustive]
pub struct Percentiles {
    pub min: u64,
    pub mean: u64,
    pub p50: u64,
    pub p90: u64,
    pub p99: u64,
    pub max: u64,
}

impl Percentiles {
    pub(crate) fn of(mut times: Vec<u64>) -> Self {
        if times.is_empty() {
            return Self::default();
        }
        times.sort_unstable();
        let rank = |percent| times[nearest_rank(times.len() as u64, percent) as usize - 1];
        let mean = (times.iter().map(|&time| u128::from(time)).sum::<u128>() / times.len() as u128) as u64;
        Self { min: rank(0), mean, p50: rank(50), p90: rank(90), p99: rank(99), max: rank(100) }
    }
}

/// The frames between a piece of advice and its use.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct AdviceAge {
    /// Over all updates that had advice.
    pub mean: f64,
    /// The oldest.
    pub max: u64,
}

/// The resource with the highest load.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Bottleneck {
    /// The host, link or shared channel.
    pub name: String,
    /// The resource that limits it.
    pub limit: Limit,
    /// The share of that which is in use, where 1 is all.
    pub load: f64,
}

/// What can hold a network back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Limit {
    /// A host's cores.
    Compute,
    /// A link's bandwidth.
    Bandwidth,
    /// Under the exact schedule, at most `lag` frames pass while a belief goes up a link and advice comes back.
    RoundTrip,
    /// The time for which a host may send.
    DutyCycle,
}

impl fmt::Display for Limit {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Compute => "its compute time",
            Self::Bandwidth => "its bandwidth",
            Self::DutyCycle => "its duty cycle",
            Self::RoundTrip => "the round trip that the lag allows",
        })
    }
}

/// The exact schedule is slower than its input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Behind {
    /// The smallest lag that keeps up, if [`Simulation::assess`](crate::sim::Simulation::assess) found one.
    pub smallest_lag: Option<usize>,
}

/// The exact schedule stopped because of a lost message or a crash.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Stall {
    /// When that happened.
    pub at_ns: u64,
    /// The link that lost a message, or the host that crashed.
    pub place: String,
    /// What happened there, in words.
    pub cause: String,
    /// The nodes that cannot go on without it, lowest first.
    pub waiting: Vec<String>,
}

/// The work of one host.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct HostReport {
    /// Its name in the scenario, or `GROUP/MEMBER` for one of a group. A scenario without hosts has one, named `local`.
    pub name: String,
    /// The nodes that it runs.
    pub nodes: usize,
    /// The frames that they computed.
    pub updates: u64,
    /// The share of its cores' time that they took.
    pub utilisation: f64,
    /// Its mean power in watts, if the scenario gives its `energy`.
    pub power_w: Option<f64>,
    /// How long its battery lasts at that power.
    pub battery_days: Option<f64>,
}

/// The traffic in one direction between two hosts.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct LinkReport {
    /// The host that sends.
    pub from: String,
    /// The host that receives.
    pub to: String,
    /// False if no declared path joins the two hosts, so that messages between them cost nothing.
    pub declared: bool,
    /// Messages sent, lost ones included.
    pub messages: u64,
    /// Their encoded size, with overhead and retries.
    pub bytes: u64,
    /// Messages that never arrived, whatever the cause.
    pub lost: u64,
    /// Transmissions that repeated a lost one.
    pub retries: u64,
    /// The time asked of its wire, its shared channel or its sender's duty cycle, over the time there is. Above 1, the
    /// queue grows.
    pub load: f64,
    /// The mean wait behind earlier messages.
    pub mean_queue_ns: u64,
    /// The longest such wait.
    pub max_queue_ns: u64,
    /// The mean time from the end of that wait to arrival.
    pub mean_flight_ns: u64,
}
