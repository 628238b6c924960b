//! The body of a checkpoint in format 2. The order of fields and variants here is the file format.
//!
//! It holds only text, numbers and [`Record`]s, so a part of the network can change what it saves without a new format.

use std::collections::HashMap;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

use super::snapshot::{NodeRecord, Snapshot};
use crate::config::Config;
use crate::error::{Problem, Result};
use crate::graph::{Graph, NodeId, NodeSpec};
use crate::kinds::View;
use crate::model::Settings;
use crate::readout::Readout;
use crate::record::{Record, to_postcard};
use crate::stream::{Channels, StreamState};

#[derive(Serialize, Deserialize)]
pub(crate) struct Body {
    /// In TOML.
    pub config: String,
    pub graph: GraphRecord,
    pub stream: Record,
    pub readout: Vec<Record>,
    pub shared_layers: Vec<(NodeId, Record)>,
    pub nodes: Vec<Option<NodeRecord>>,
}

/// The graph as it was built, so that a change to a builder leaves saved models alone.
#[derive(Serialize, Deserialize)]
pub(crate) struct GraphRecord {
    channels: ChannelsRecord,
    /// The distinct pairs of a view's name and a node's settings in TOML, where a later release can add keys.
    designs: Vec<(String, String)>,
    nodes: Vec<SpecRecord>,
}

#[derive(Serialize, Deserialize)]
struct SpecRecord {
    name: String,
    channels: Vec<usize>,
    children: Vec<NodeId>,
    /// A position in `designs`.
    design: usize,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum ChannelsRecord {
    Named(Vec<String>),
    Pixels { width: usize, height: usize, depth: usize },
}

impl Body {
    pub fn of(snapshot: &Snapshot) -> Result<Self, Problem> {
        let mut graph = GraphBuilder::new(snapshot.graph.channels().into());
        for NodeSpec { name, channels, children, view, model } in snapshot.graph.nodes() {
            graph.push(name.clone(), channels.clone(), children.clone(), view.name(), model)?;
        }
        Ok(Self {
            config: toml::to_string(&snapshot.config).map_err(Problem::contents)?,
            graph: graph.finish(),
            stream: StreamState::RECORD.write(&snapshot.stream),
            readout: snapshot.readout.save(),
            shared_layers: snapshot.shared_layers.to_vec(),
            nodes: snapshot.nodes.clone(),
        })
    }

    pub fn into_snapshot(self) -> Result<Snapshot, Problem> {
        let snapshot = Snapshot {
            graph: Arc::new(self.graph.into_graph()?),
            config: Config::from_stored(&self.config).map_err(Problem::contents)?,
            stream: StreamState::RECORD.read(&self.stream).map_err(Problem::contents)?,
            readout: Readout::load(&self.readout).map_err(Problem::contents)?,
            shared_layers: self.shared_layers.into(),
            nodes: self.nodes,
        };
        if snapshot.is_consistent() { Ok(snapshot) } else { Err(Problem::Damaged) }
    }
}

/// Writes each distinct design once, since the thousands of nodes over an image have only a few.
pub(crate) struct GraphBuilder {
    graph: GraphRecord,
    designs: HashMap<(&'static str, Vec<u8>), usize>,
}

impl GraphBuilder {
    pub fn new(channels: ChannelsRecord) -> Self {
        Self { graph: GraphRecord { channels, designs: Vec::new(), nodes: Vec::new() }, designs: HashMap::new() }
    }

    pub fn push(
        &mut self,
        name: String,
        channels: Vec<usize>,
        children: Vec<NodeId>,
        view: &'static str,
        settings: &impl Serialize,
    ) -> Result<(), Problem> {
        let next = self.graph.designs.len();
        let design = *self.designs.entry((view, to_postcard(settings))).or_insert(next);
        if design == next {
            self.graph.designs.push((view.into(), toml::to_string(settings).map_err(Problem::contents)?));
        }
        self.graph.nodes.push(SpecRecord { name, channels, children, design });
        Ok(())
    }

    pub fn finish(self) -> GraphRecord {
        self.graph
    }
}

impl GraphRecord {
    fn into_graph(self) -> Result<Graph, Problem> {
        let parse = |(view, settings): &(String, String)| {
            Ok((view.parse().map_err(Problem::Contents)?, toml::from_str(settings).map_err(|_| Problem::Damaged)?))
        };
        let designs: Vec<(View, Settings)> = self.designs.iter().map(parse).collect::<Result<_, Problem>>()?;
        let spec = |SpecRecord { name, channels, children, design }| {
            let (view, model) = designs.get(design).cloned()?;
            Some(NodeSpec { name, channels, children, view, model })
        };
        let nodes = self.nodes.into_iter().map(spec).collect::<Option<_>>().ok_or(Problem::Damaged)?;
        Graph::new(self.channels.into(), nodes).map_err(Problem::contents)
    }
}

impl From<&Channels> for ChannelsRecord {
    fn from(channels: &Channels) -> Self {
        match *channels {
            Channels::Named(ref names) => Self::Named(names.clone()),
            Channels::Pixels { width, height, depth } => Self::Pixels { width, height, depth },
        }
    }
}

impl From<ChannelsRecord> for Channels {
    fn from(record: ChannelsRecord) -> Self {
        match record {
            ChannelsRecord::Named(names) => Self::Named(names),
            ChannelsRecord::Pixels { width, height, depth } => Self::Pixels { width, height, depth },
        }
    }
}

/// For sending to the same release. Only [`Snapshot::to_bytes`] is versioned.
impl Serialize for Snapshot {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Body::of(self).map_err(ser::Error::custom)?.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Snapshot {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Body::deserialize(deserializer)?.into_snapshot().map_err(de::Error::custom)
    }
}
