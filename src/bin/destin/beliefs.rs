//! The nodes whose beliefs a file has columns for.

use std::borrow::Cow;
use std::collections::HashMap;

use destin::Outcome;
use destin::topology::{Graph, NodeId};

/// A file keeps its columns when channels join and the graph changes, so nodes are known by their names and sizes.
#[derive(Clone, Default)]
pub struct BeliefColumns {
    nodes: Vec<(String, usize)>,
    /// Where each is in the present graph.
    ids: Vec<Option<NodeId>>,
}

impl BeliefColumns {
    pub fn new(graph: &Graph, ids: impl IntoIterator<Item = NodeId>) -> Self {
        let column = |id: NodeId| ((graph.nodes()[id].name.clone(), graph.nodes()[id].model.states), Some(id));
        let (nodes, ids) = ids.into_iter().map(column).unzip();
        Self { nodes, ids }
    }

    /// Each node's name and number of states.
    pub fn nodes(&self) -> &[(String, usize)] {
        &self.nodes
    }

    /// Takes the results of this graph from now on.
    pub fn follow(&mut self, graph: &Graph) {
        let ids: HashMap<_, _> = graph.nodes().iter().map(|node| (&node.name, node.model.states)).zip(0..).collect();
        self.ids = self.nodes.iter().map(|(name, states)| ids.get(&(name, *states)).copied()).collect();
    }

    /// A belief for each node, which is NaN for one that is no longer there.
    pub fn of<'a>(&self, result: &'a Outcome) -> impl Iterator<Item = Cow<'a, [f32]>> {
        self.nodes.iter().zip(&self.ids).map(move |(&(_, states), id)| {
            id.and_then(|id| result.belief(id)?.to_slice()).map_or_else(|| vec![f32::NAN; states].into(), Cow::Borrowed)
        })
    }
}
