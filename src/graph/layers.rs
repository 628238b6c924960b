use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::dag::Graph;
use super::error::GraphError;
use super::overrides::{Overrides, SettingValue};

/// Changes to the model's [`Settings`](crate::model::Settings), layer by layer: the `[layers.NAME]` tables of the configuration.
///
/// A name is `all`, `leaves`, `upper` or a layer's number, from 0 for the leaves. The more specific name wins.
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
        let known = |name: &String| name == "upper" || (0..graph.layers()).any(|layer| names(layer).contains(name));
        match self.0.keys().find(|name| !known(name)) {
            Some(name) => Err(GraphError::Settings {
                place: format!("layers.{name}"),
                problem: format!("expected all, leaves, upper or a number below {}", graph.layers()),
            }),
            None => Ok(()),
        }
    }

    pub(crate) fn apply(&self, graph: Graph) -> Result<Graph, GraphError> {
        if self.is_empty() {
            return Ok(graph);
        }
        let layers: Vec<usize> = (0..graph.nodes().len()).map(|node| graph.layer(node)).collect();
        let (channels, mut nodes) = graph.into_parts();
        for (node, layer) in nodes.iter_mut().zip(layers) {
            for (name, changes) in names(layer).iter().filter_map(|name| self.0.get_key_value(name)) {
                node.model = changes
                    .apply(&node.model)
                    .map_err(|problem| GraphError::Settings { place: format!("layers.{name}"), problem })?;
            }
        }
        Graph::new(channels, nodes)
    }
}

/// The names that stand for a layer, from general to specific.
fn names(layer: usize) -> [String; 3] {
    ["all".into(), if layer == 0 { "leaves" } else { "upper" }.into(), layer.to_string()]
}
