//! Builds the graph of a run, anew or from a saved one.

use std::collections::HashSet;

use super::custom::{CustomNode, custom_graph};
use super::dag::{Graph, NodeSpec};
use super::error::GraphError;
use super::grid::Grid;
use super::layers::Layers;
use super::sensors::{FaultParts, classifier_leaves, fault_nodes, forecast_leaves, regime_nodes};
use crate::kinds::View;
use crate::stream::{Channels, name_key};

/// The settings that decide which nodes a network has.
pub(crate) struct Blueprint<'a> {
    pub classic: bool,
    pub classify: bool,
    pub forecast: bool,
    pub context: &'a [String],
    pub parts: FaultParts,
    pub layers: &'a Layers,
    pub grid: Option<&'a Grid>,
    pub nodes: &'a [CustomNode],
}

impl Blueprint<'_> {
    /// The graph for `input`.
    ///
    /// A `saved` graph stays as it is, so that no node loses what it learned. Whatever it lacks is added beside it: the nodes
    /// for new channels, those that format 1 did not have, and the leaves for forecasts and for a classifier.
    pub fn graph(&self, saved: Option<&Graph>, input: &Channels) -> Result<Graph, GraphError> {
        let mut graph = saved.map_or_else(|| self.build(input), |saved| self.add_channels(saved, input))?;
        self.check_context(graph.channels())?;
        if !self.classic && self.grid.is_none() && self.nodes.is_empty() {
            graph = self.complete(graph)?;
        }
        self.layers.check(&graph).map(|()| graph)
    }

    /// Whether each named channel is context.
    pub fn context(&self, channels: &Channels) -> Vec<bool> {
        let (index, mut context) = (channels.index(), vec![false; channels.names().len()]);
        self.context.iter().filter_map(|name| index.get(name)).for_each(|channel| context[channel] = true);
        context
    }

    fn check_context(&self, channels: &Channels) -> Result<(), GraphError> {
        let index = channels.index();
        if let Some(unknown) = self.context.iter().find(|name| index.get(name).is_none()) {
            Err(GraphError::Context(format!("there is no channel named {unknown:?}")))
        } else if !self.context.is_empty() && !self.context(channels).contains(&false) {
            Err(GraphError::Context("it names every channel, which leaves none to watch".into()))
        } else {
            Ok(())
        }
    }

    /// Adds what a default network lacks beside its regime nodes.
    fn complete(&self, mut graph: Graph) -> Result<Graph, GraphError> {
        let (channels, is_context) = (graph.channels().clone(), self.context(graph.channels()));
        let (names, context) =
            (channels.names(), (0..is_context.len()).filter(|&at| is_context[at]).collect::<Vec<_>>());
        let mut unwatched = unread(&graph, &[View::RESIDUALS]);
        unwatched.retain(|&channel| !is_context[channel]);
        let mut added = fault_nodes(names, &unwatched, &context, self.parts);
        if self.forecast {
            added.extend(forecast_leaves(names, &unread(&graph, &[View::FORECAST, View::LEVEL])));
        }
        if self.classify && graph.nodes().iter().all(|node| node.view != View::MOTION) {
            added.extend(classifier_leaves(names, &unread(&graph, &[View::CHARACTER])));
        }
        if !added.is_empty() {
            graph = self.append(channels, graph.nodes(), &added)?;
        }
        Ok(graph)
    }

    fn build(&self, input: &Channels) -> Result<Graph, GraphError> {
        let named = Channels::Named(sorted(input));
        let graph = match self.grid {
            _ if !self.nodes.is_empty() => custom_graph(self.nodes, named)?,
            Some(grid) => grid.nodes().and_then(|(nodes, channels)| Graph::new(channels, nodes))?,
            None => Graph::with_defaults(
                named.clone(),
                &named_apart(&[], &regime_nodes(named.names(), 0..named.count(), self.classic, self.parts.group)),
            )?,
        };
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
        let added = regime_nodes(&names, new, self.classic, self.parts.group);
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

/// The channels that no leaf of these kinds reads.
fn unread(graph: &Graph, views: &[View]) -> Vec<usize> {
    let mut is_read = vec![false; graph.channels().count()];
    let leaves = graph.nodes().iter().filter(|node| views.contains(&node.view));
    leaves.flat_map(|leaf| &leaf.channels).for_each(|&channel| is_read[channel] = true);
    (0..is_read.len()).filter(|&channel| !is_read[channel]).collect()
}

fn sorted(input: &Channels) -> Vec<String> {
    let mut names = input.names().to_vec();
    names.sort_by_cached_key(|name| (name_key(name), name.clone()));
    names
}
