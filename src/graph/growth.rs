//! Builds the graph of a run, anew or from a saved one.

use std::collections::HashSet;

use super::custom::{CustomNode, custom_graph};
use super::dag::{Graph, NodeSpec};
use super::error::GraphError;
use super::grid::Grid;
use super::layers::Layers;
use super::sensors::{classifier_leaves, sensor_nodes};
use crate::kinds::View;
use crate::stream::{Channels, name_key};

/// The settings that decide which nodes a network has.
pub(crate) struct Blueprint<'a> {
    pub classic: bool,
    pub classify: bool,
    pub layers: &'a Layers,
    pub grid: Option<&'a Grid>,
    pub nodes: &'a [CustomNode],
}

impl Blueprint<'_> {
    /// The graph for `input`.
    ///
    /// A `saved` graph stays as it is, so that no node loses what it learned. New channels get a tree of their own beside it.
    /// So do the leaves for a classifier, which therefore changes no other result.
    pub fn graph(&self, saved: Option<&Graph>, input: &Channels) -> Result<Graph, GraphError> {
        let graph = saved.map_or_else(|| self.build(input), |saved| self.add_channels(saved, input))?;
        let of_kind = |view| graph.nodes().iter().filter(move |node| node.view == view);
        let channels: Vec<usize> = of_kind(View::CHARACTER).map(|node| node.channels[0]).collect();
        if !self.classify || !self.nodes.is_empty() || channels.is_empty() || of_kind(View::MOTION).next().is_some() {
            return Ok(graph);
        }
        let added = classifier_leaves(graph.channels().names(), &channels);
        self.append(graph.channels().clone(), graph.nodes(), &added)
    }

    fn build(&self, input: &Channels) -> Result<Graph, GraphError> {
        let named = Channels::Named(sorted(input));
        let graph = match self.grid {
            _ if !self.nodes.is_empty() => custom_graph(self.nodes, named)?,
            Some(grid) => grid.nodes().and_then(|(nodes, channels)| Graph::new(channels, nodes))?,
            None => Graph::with_defaults(
                named.clone(),
                &named_apart(&[], &sensor_nodes(named.names(), 0..named.count(), self.classic)),
            )?,
        };
        self.layers.check(&graph)?;
        self.layers.apply(graph)
    }

    fn add_channels(&self, saved: &Graph, input: &Channels) -> Result<Graph, GraphError> {
        // A grid has been checked against the input already.
        if saved.channels() == input || self.grid.is_some() {
            return Ok(saved.clone());
        } else if input.names().is_empty() || saved.channels().names().is_empty() {
            return Err(GraphError::Mismatch(format!("it takes {}, and the input has {input}", saved.channels())));
        }
        let (mut names, input_names) = (saved.channels().names().to_vec(), sorted(input));
        let known = saved.channels().positions(&input_names);
        names.extend(input_names.into_iter().zip(known).filter_map(|(name, known)| known.is_none().then_some(name)));
        let new = saved.channels().count()..names.len();
        if new.len() == input.count() {
            return Err(GraphError::Mismatch(format!("the input has none of its channels, such as {:?}", names[0])));
        } else if new.is_empty() || !self.nodes.is_empty() {
            return Graph::new(Channels::Named(names), saved.nodes().to_vec());
        }
        let added = sensor_nodes(&names, new, self.classic);
        self.append(Channels::Named(names), saved.nodes(), &added)
    }

    /// The graph of the `kept` nodes and, after them, the `added` ones, whose children are positions in `added`.
    fn append(&self, channels: Channels, kept: &[NodeSpec], added: &[NodeSpec]) -> Result<Graph, GraphError> {
        let (channels, mut added) =
            self.layers.apply(Graph::with_defaults(channels, &named_apart(kept, added))?)?.into_parts();
        added.iter_mut().flat_map(|node| &mut node.children).for_each(|child| *child += kept.len());
        Graph::new(channels, [kept, &added].concat())
    }
}

/// Nodes are named after channels in lower case, so those of `P` and `p` become `p/level` and `p/level~2`.
fn named_apart(kept: &[NodeSpec], added: &[NodeSpec]) -> Vec<NodeSpec> {
    let (mut taken, mut added): (HashSet<_>, _) = (kept.iter().map(|node| node.name.clone()).collect(), added.to_vec());
    for node in &mut added {
        let (base, mut copy) = (node.name.clone(), 1);
        while !taken.insert(node.name.clone()) {
            copy += 1;
            node.name = format!("{base}~{copy}");
        }
    }
    added
}

fn sorted(input: &Channels) -> Vec<String> {
    let mut names = input.names().to_vec();
    names.sort_by_cached_key(|name| (name_key(name), name.clone()));
    names
}
