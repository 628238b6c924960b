use std::collections::VecDeque;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::config::Config;
use crate::error::{Error, Result};
use crate::graph::{Graph, NodeId, NodeSpec};
use crate::model::State;
use crate::readout::{Forecast, Incident, Readout, Regime, Verdict};
use crate::record::Record;
use crate::stream::{FrameError, StreamState, Time};

/// A little before warm-up ends.
const SIBLING_ACCEPTS_AT: u64 = 128;

/// The whole state of a network between two frames. A network restored from it gives the bits of one that never stopped.
#[derive(Clone, Debug)]
pub struct Snapshot {
    pub(crate) config: Config,
    pub(crate) graph: Arc<Graph>,
    pub(crate) stream: StreamState,
    pub(crate) readout: Readout,
    pub(crate) shared_layers: SharedLayers,
    /// A node without an entry has learned nothing yet.
    pub(crate) nodes: Vec<Option<NodeRecord>>,
}

/// For each layer that shares its states, from the leaves up, the node that learned them and its model.
pub(crate) type SharedLayers = Arc<[(NodeId, Record)]>;

/// All that one node saves. The order of the fields is part of the formats of checkpoints and recordings.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct NodeRecord {
    /// Its states, transitions and belief.
    pub model: Record,
    /// What its kind saves.
    pub kind: Record,
    /// Its scorer and forecasters. A part without a record starts afresh, and a record without a part is ignored.
    pub parts: Vec<Record>,
    /// A child reaches a snapshot before its parent has computed the advice in flight, so the parent keeps that advice.
    pub history: Vec<State>,
    pub unadvised: usize,
}

impl NodeRecord {
    /// The last `lag` states of a node. Those of a new node are never used.
    pub fn history(saved: Option<&Self>, lag: usize) -> VecDeque<State> {
        let saved = saved.map_or(&[][..], |saved| &saved.history);
        saved.iter().copied().chain(std::iter::repeat(0)).take(lag).collect()
    }
}

impl Snapshot {
    /// The number of frames seen, which is the row of the next.
    pub fn rows(&self) -> u64 {
        self.stream.rows
    }

    /// The time of the first frame that had one.
    #[doc(hidden)]
    pub fn first_time(&self) -> Option<Time> {
        self.stream.first_time
    }

    /// The time of the last frame that had one.
    pub fn time(&self) -> Option<Time> {
        self.stream.time_step.last()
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

    /// Whether any layer had been frozen through a [`Control`](crate::Control).
    pub fn is_frozen(&self) -> bool {
        self.stream.frozen != 0
    }

    /// The channels that were paused.
    pub fn paused(&self) -> impl Iterator<Item = &str> {
        self.stream.paused.iter().filter_map(|&channel| self.graph.channels().names().get(channel)).map(String::as_str)
    }

    /// The open incidents and the last 1,000 that closed, each with what has been said about it.
    pub fn incidents(&self) -> impl Iterator<Item = (&Incident, Option<&Verdict>)> {
        self.readout.incidents.list()
    }

    /// The regimes so far, the commonest first. Their readings are in the order of the [`graph`](Self::graph)'s channels.
    pub fn regimes(&self) -> Vec<Regime> {
        self.readout.regimes.describe()
    }

    /// Each channel with its [wear](crate::Outcome::wear).
    pub fn wear(&self) -> impl Iterator<Item = (&str, f32)> {
        self.graph.channels().names().iter().enumerate().map(|(at, name)| (name.as_str(), self.readout.wear.of(at)))
    }

    /// A channel's forecasts for each row from the next to the horizon. Empty if the network had no horizon.
    pub fn forecast(&self, channel: &str) -> Result<Vec<Forecast>> {
        let known = self.graph.channels().index().get(channel);
        Ok(self.readout.forecasts.path(known.ok_or_else(|| FrameError::UnknownChannel(channel.into()))?))
    }

    /// See [`Control::feedback`](crate::Control::feedback).
    pub fn feedback(&mut self, incident: u64, verdict: Verdict) -> Result<()> {
        self.readout.incidents.judge(incident, &verdict).then_some(()).ok_or(Error::UnknownIncident(incident))
    }

    /// What the nodes have learned, for another machine of the same kind to start from. Its rows, times and incidents are
    /// its own, and what is different about it by the end of warm-up is taken as normal.
    pub(crate) fn for_sibling(self) -> Self {
        let stream = StreamState { accepts_at: Some(SIBLING_ACCEPTS_AT), ..StreamState::default() };
        Self { stream, readout: self.readout.for_sibling(), ..self }
    }

    pub(crate) fn node(&self, id: NodeId) -> Option<&NodeRecord> {
        self.nodes.get(id)?.as_ref()
    }

    /// Whether the parts agree with the graph, as far as the nodes do not check that themselves.
    pub(crate) fn is_consistent(&self) -> bool {
        let valid = |(saved, spec): (&Option<NodeRecord>, &NodeSpec)| {
            saved.iter().flat_map(|saved| &saved.history).all(|&state| usize::from(state) < spec.model.states)
        };
        let channels = self.graph.channels().names().len();
        self.nodes.len() <= self.graph.nodes().len()
            && self.nodes.iter().zip(self.graph.nodes()).all(valid)
            && self.stream.paused.iter().all(|&channel| channel < channels)
            && self.rows() < 1 << 62
    }
}
