use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::dag::{Graph, NodeId};
use super::error::GraphError;
use super::overrides::{Overrides, SettingValue};
use crate::kinds::View;

/// Changes to the model's [`Settings`](crate::model::Settings), layer by layer: the `[layers.NAME]` tables of the configuration.
///
/// A name is `all`, `leaves`, `upper` or a layer's number, from 0 for the leaves, or else a view. The more specific name wins.
/// The views `shape`, `residuals`, `modes` and `clock` have states of another sort, and go by their own names only.
/// A `regimes` node reads channels and gives `state`, so it goes by the names of both a leaf and its parent.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Layers(BTreeMap<String, Overrides>);

impl Layers {
    /// Sets one key for the layers that `name` stands for.
    pub fn set(&mut self, name: &str, key: &str, value: impl Into<SettingValue>) {
        self.0.entry(name.into()).or_default().set(key, value.into());
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Refuses a name that stands for no layer of `graph`.
    pub(crate) fn check(&self, graph: &Graph) -> Result<(), GraphError> {
        let known = |name: &String| {
            name == "upper"
                || name.parse::<View>().is_ok()
                || (0..graph.nodes().len()).any(|node| names(graph, node).contains(name))
        };
        match self.0.keys().find(|name| !known(name)) {
            Some(name) => Err(GraphError::Settings {
                place: format!("layers.{name}"),
                problem: format!("expected all, leaves, upper, a view or a number below {}", numbered(graph)),
            }),
            None => Ok(()),
        }
    }

    pub(crate) fn apply(&self, graph: Graph) -> Result<Graph, GraphError> {
        if self.is_empty() {
            return Ok(graph);
        }
        let names: Vec<_> = (0..graph.nodes().len()).map(|node| names(&graph, node)).collect();
        let (channels, mut nodes) = graph.into_parts();
        for (node, names) in nodes.iter_mut().zip(names) {
            for (name, changes) in names.iter().filter_map(|name| self.0.get_key_value(name)) {
                node.model = changes
                    .apply(&node.model)
                    .map_err(|problem| GraphError::Settings { place: format!("layers.{name}"), problem })?;
            }
        }
        Graph::new(channels, nodes)
    }
}

/// The names that stand for a node, from general to specific.
fn names(graph: &Graph, node: NodeId) -> Vec<String> {
    let (layer, view) = (graph.layer(node), graph.nodes()[node].view.name().into());
    if graph.nodes()[node].view == View::REGIMES {
        return ["all", "leaves", "0", "upper", "1", "regimes"].map(String::from).into();
    } else if graph.layout(node).own_states {
        return vec![view];
    }
    vec!["all".into(), if layer == 0 { "leaves" } else { "upper" }.into(), layer.to_string(), view]
}

/// How many layers go by their number.
fn numbered(graph: &Graph) -> usize {
    let numbers = (0..graph.nodes().len()).flat_map(|node| names(graph, node)).filter_map(|name| name.parse().ok());
    numbers.max().map_or(0, |highest: usize| highest + 1)
}
