use std::collections::VecDeque;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::sharing::Donors;
use super::source::Stream;
use super::{Config, Plan, config};
use crate::model::State;
use crate::readout::{Monitor, Readout};
use crate::topology::{Graph, NodeId, Time, Viewer};

/// The whole state of a network between two frames. A network restored from it gives the bits of one that never stopped.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Snapshot {
    #[serde(with = "config::as_text")]
    pub(crate) config: Config,
    pub(crate) graph: Arc<Graph>,
    pub(crate) stream: Stream,
    pub(crate) readout: Readout,
    pub(crate) donors: Donors,
    /// A node without an entry has learned nothing yet.
    pub(crate) nodes: Vec<Option<SavedNode>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct SavedNode {
    #[serde(with = "serde_bytes")]
    pub node: Vec<u8>,
    pub viewer: Viewer,
    pub monitor: Monitor,
    /// A child reaches a snapshot before its parent has computed the advice in flight, so the parent keeps that advice.
    pub history: Vec<State>,
    pub unadvised: usize,
}

impl SavedNode {
    /// The last `lag` states of a node. Those of a new node are never used.
    pub fn history(saved: Option<&Self>, lag: usize) -> VecDeque<State> {
        let saved = saved.map_or(&[][..], |saved| &saved.history);
        saved.iter().copied().chain(std::iter::repeat(0)).take(lag).collect()
    }
}

impl Snapshot {
    pub(crate) fn new(plan: &Plan, stream: Stream, readout: Readout, nodes: Vec<Option<SavedNode>>) -> Self {
        Self {
            config: plan.config.of_model(),
            graph: Arc::clone(&plan.graph),
            donors: plan.donors.clone(),
            stream,
            readout,
            nodes,
        }
    }

    /// The number of frames seen, which is the row of the next.
    pub fn rows(&self) -> u64 {
        self.stream.rows
    }

    /// The time of the last frame that had one.
    pub fn time(&self) -> Option<Time> {
        self.stream.pace.last()
    }

    /// The settings that shaped the model.
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// The network's channels and nodes.
    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    /// The classes that the network has seen.
    pub fn classes(&self) -> &[Arc<str>] {
        self.readout.classes()
    }

    /// Whether any layer had been frozen through a [`Control`](super::Control).
    pub fn is_frozen(&self) -> bool {
        self.stream.frozen != 0
    }

    /// The channels that were paused.
    pub fn paused(&self) -> impl Iterator<Item = &str> {
        self.stream.paused.iter().filter_map(|&channel| self.graph.channels().names().get(channel)).map(String::as_str)
    }

    pub(crate) fn node(&self, id: NodeId) -> Option<&SavedNode> {
        self.nodes.get(id)?.as_ref()
    }

    /// Whether the parts agree with the graph, as far as the nodes do not check that themselves.
    pub(crate) fn is_consistent(&self) -> bool {
        let valid = |(saved, spec): (&Option<SavedNode>, &crate::topology::NodeSpec)| {
            saved.iter().flat_map(|saved| &saved.history).all(|&state| usize::from(state) < spec.model.states)
        };
        let channels = self.graph.channels().names().len();
        self.nodes.len() <= self.graph.nodes().len()
            && self.nodes.iter().zip(self.graph.nodes()).all(valid)
            && self.stream.paused.iter().all(|&channel| channel < channels)
            && self.rows() < 1 << 62
    }
}
