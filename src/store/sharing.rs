//! Shared states, as in Uniform DeSTIN: one node's states, once learned, are read by every node of its layer.

use std::sync::Arc;

use super::snapshot::Snapshot;
use crate::error::{Error, Result};
use crate::graph::{Graph, NodeId};
use crate::kinds::load_model;
use crate::model::{Node, Shape, Shared, State};
use crate::readout::Readout;
use crate::record::Record;

impl Snapshot {
    /// The states of each layer that shares them.
    pub(crate) fn shared_states(&self) -> Result<Vec<Shared>> {
        let graph = &self.graph;
        let states = |(layer, &(id, ref saved)): (usize, &(NodeId, Record))| {
            let node =
                (id < graph.nodes().len() && is_uniform(graph, layer, id)).then(|| load_node(graph, id, None, saved));
            let unfit = || Error::Mismatch(format!("the nodes of layer {layer} differ, so they cannot share states"));
            node.flatten().and_then(|node| node.shared()).ok_or_else(unfit)
        };
        self.shared_layers.iter().enumerate().map(states).collect()
    }

    /// How many layers, from the leaves up, share their states.
    #[doc(hidden)]
    pub fn shared_layers(&self) -> usize {
        self.shared_layers.len()
    }

    /// Gives the lowest layer that does not share yet the most varied states among its nodes. What was learned about
    /// the old states means nothing now, so that layer's transitions and everything above it start afresh.
    pub(crate) fn share_next_layer(&mut self) -> Result<()> {
        let (graph, layer) = (Arc::clone(&self.graph), self.shared_layers());
        graph.check_layer(layer)?;
        let candidates = (0..graph.nodes().len()).filter(|&id| graph.layer(id) == layer).filter_map(|id| {
            let saved = &self.node(id)?.model;
            Some((spread(&load_node(&graph, id, None, saved)?, graph.dimensions(id)), id, saved))
        });
        let best = candidates.max_by(|one, other| one.0.total_cmp(&other.0)).filter(|&(spread, ..)| spread > 0.0);
        let (_, id, saved) =
            best.ok_or_else(|| Error::Mismatch(format!("layer {layer} has learned no states to share")))?;
        self.shared_layers = self.shared_layers.iter().cloned().chain([(id, saved.clone())]).collect();
        self.readout = Readout::default();
        self.nodes
            .iter_mut()
            .enumerate()
            .filter(|&(id, _)| graph.layer(id) >= layer)
            .for_each(|(_, node)| *node = None);
        Ok(())
    }
}

/// A node with the default learners, as it was saved.
pub(crate) fn load_node(graph: &Graph, id: NodeId, shared: Option<&Shared>, saved: &Record) -> Option<Node> {
    let mut node = new_node(graph, id, &graph.shape(id, 0), shared);
    load_model(&mut node, saved).ok().map(|()| node)
}

/// A node that has learned nothing but the states that it shares.
pub(crate) fn new_node(graph: &Graph, id: NodeId, shape: &Shape, shared: Option<&Shared>) -> Node {
    let settings = &graph.nodes()[id].model;
    if graph.layout(id).own_states {
        return Node::given_likelihoods(settings, shape);
    }
    let node = Node::new(settings, shape);
    match shared {
        Some(shared) => node.with_shared(shared.clone()),
        None => node,
    }
}

/// Whether every node of a layer sees the same kind of observation as `like`, and has as many states.
fn is_uniform(graph: &Graph, layer: usize, like: NodeId) -> bool {
    let kind = |id: NodeId| (graph.nodes()[id].view, graph.nodes()[id].model.states, graph.dimensions(id));
    (0..graph.nodes().len()).all(|id| graph.layer(id) != layer || kind(id) == kind(like))
}

/// The sum of the squared distances of a node's states from their centre.
fn spread(node: &Node, dimensions: usize) -> f32 {
    let states = node.belief().len();
    let along = |dimension| {
        let means = (0..states as State).map(|state| node.mean(state, dimension));
        let centre = means.clone().sum::<f32>() / states as f32;
        means.map(|mean| (mean - centre) * (mean - centre)).sum::<f32>()
    };
    (0..dimensions).map(along).sum()
}
