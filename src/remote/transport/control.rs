use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::runtime::packets::EndpointId;
use crate::runtime::{Holds, Learners, Nanos, Plan};
use crate::stream::Channels;
use crate::trace::Event;
use crate::{Config, Error, Result, Snapshot};

/// The run's own number among the hosts. Workers count from 1.
pub const RUN: usize = 0;

/// One item of a payload.
#[derive(Serialize, Deserialize)]
pub enum ControlMessage {
    /// A message for a task follows.
    Message,

    /// To a worker: its part of the network.
    Setup(Box<Setup>),
    /// To a worker: the number and id of a host that it has links with.
    AddPeer(usize, EndpointId),
    /// To a worker: stop, and send the remaining counts and events.
    Finish,

    /// To the run: this worker's nodes are running.
    Ready,
    /// To the run: what has happened since the last report.
    CounterReport(CounterReport),
    /// To the run: events for its trace, and how far their times may be off.
    Traced(Vec<Event>, Nanos),
    /// To the run: the worker of that number does not answer this one.
    Unreachable(usize),
    /// To the run: why this worker cannot go on.
    Failed(String),
    /// To the run: nothing follows.
    Finished,

    Sensors(SensorMessage),
}

/// Between a worker that has an input and the run that reads it.
#[derive(Serialize, Deserialize)]
pub enum SensorMessage {
    /// To the run, first of all.
    Offer(Offer),
    /// To the worker: the positions of the channels to send, and the silence that is allowed.
    Select(Vec<usize>, Duration),
    /// To the worker: there is room for this many more rows.
    Demand(u32),
    Rows(Vec<Row>),
}

/// The columns of a worker's input.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Offer {
    pub host: String,
    pub channels: Vec<String>,
    pub time: Option<String>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Row {
    /// In nanoseconds, with the offset from UTC in seconds.
    pub time: Option<(i64, i32)>,
    /// The time as the input wrote it.
    pub stamp: String,
    pub values: Vec<f64>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct CounterReport {
    pub late_frames: u64,
    pub restarts: u64,
    pub lost_packets: u64,
    pub rejected_packets: u64,
}

/// Which host has each task.
#[derive(Clone, Serialize, Deserialize)]
pub struct HostMap {
    /// The name of each host, the run's first.
    pub names: Vec<String>,
    /// The host of each node and, last, of the collector.
    pub hosts: Vec<usize>,
}

impl HostMap {
    pub fn nodes(&self, host: usize) -> impl Iterator<Item = usize> {
        (0..self.hosts.len() - 1).filter(move |&node| self.hosts[node] == host)
    }

    /// The other workers that share an edge with `host`.
    pub fn neighbours(&self, plan: &Plan, host: usize) -> Vec<usize> {
        let edges = self.nodes(host).flat_map(|node| plan.above(node).chain(plan.graph.children(node)));
        let mut hosts: Vec<usize> = edges.map(|edge| self.hosts[edge.node]).collect();
        hosts.retain(|&other| other != host && other != RUN);
        hosts.sort_unstable();
        hosts.dedup();
        hosts
    }
}

/// All that a worker needs to take part.
#[derive(Serialize, Deserialize)]
pub struct Setup {
    #[serde(with = "crate::config::as_text")]
    pub config: Config,
    pub input: Channels,
    /// With the state of this worker's nodes alone.
    pub start: Snapshot,
    pub host_map: HostMap,
    pub holds: Holds,
    pub has_learners: bool,
    /// Whether the rest of the network has been running.
    pub rejoins: bool,
    pub silence: Duration,
    /// If the run is traced, every how many frames.
    pub sample: Option<u64>,
}

impl Setup {
    /// The plan that the run has.
    pub fn plan(&self, learners: Option<Learners>) -> Result<Plan> {
        let Self { start, host_map: HostMap { names, hosts }, .. } = self;
        let is_consistent =
            hosts.len() == start.graph.nodes().len() + 1 && hosts.iter().all(|&host| host < names.len());
        if !is_consistent {
            return Err(Error::Config("the run sent parts that do not describe a network".into()));
        } else if self.has_learners && learners.is_none() {
            return Err(Error::Config("the run has learners of its own, and this worker was given none".into()));
        }
        let learners = learners.filter(|_| self.has_learners);
        let mut plan = Plan::resume(self.config.clone(), self.input.clone(), start, learners)?;
        plan.holds.clone_from(&self.holds);
        Ok(plan)
    }
}
