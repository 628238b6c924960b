use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::layers::overlay;
use super::{Channels, NodeSpec, TopologyError, View, key};
use crate::model::Settings;

/// One node of a graph that is written out in full: a `[[nodes]]` entry of the configuration.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CustomNode {
    /// Unique in its graph.
    pub name: String,
    /// For a leaf, the names of the channels that it reads.
    #[serde(default)]
    pub channels: Vec<String>,
    /// For any other node, the names of its children.
    #[serde(default)]
    pub children: Vec<String>,
    /// How its inputs become an observation. By default a leaf sees raw values and a parent plain beliefs.
    pub view: Option<View>,
    /// Any keys of the model's [`Settings`].
    #[serde(default)]
    pub model: toml::Table,
}

impl CustomNode {
    /// A node that reads channels.
    pub fn leaf(name: impl Into<String>, channels: impl IntoIterator<Item: Into<String>>) -> Self {
        Self { name: name.into(), channels: channels.into_iter().map(Into::into).collect(), ..Self::default() }
    }

    /// A node that observes other nodes.
    pub fn parent(name: impl Into<String>, children: impl IntoIterator<Item: Into<String>>) -> Self {
        Self { name: name.into(), children: children.into_iter().map(Into::into).collect(), ..Self::default() }
    }

    /// Sets the number of states.
    pub fn states(mut self, states: u16) -> Self {
        self.model.insert("states".into(), i64::from(states).into());
        self
    }
}

pub(crate) fn custom(nodes: &[CustomNode], channels: &Channels) -> Result<Vec<NodeSpec>, TopologyError> {
    let channels = channels.index();
    let ids: HashMap<&str, usize> = nodes.iter().enumerate().map(|(id, node)| (node.name.as_str(), id)).collect();
    let spec = |node: &CustomNode| {
        let resolve = |what, names: &[String], find: &dyn Fn(&str) -> Option<usize>| {
            let unknown = |name: &String| TopologyError::Unknown { node: node.name.clone(), what, name: name.clone() };
            names.iter().map(|name| find(name).ok_or_else(|| unknown(name))).collect::<Result<Vec<_>, _>>()
        };
        Ok(NodeSpec {
            name: node.name.clone(),
            channels: resolve("channels", &node.channels, &|name| channels.get(&key(name)).copied())?,
            children: resolve("nodes", &node.children, &|name| ids.get(name).copied())?,
            view: node.view.unwrap_or(if node.children.is_empty() { View::Raw } else { View::Beliefs }),
            model: overlay(&Settings::default(), &node.model)
                .map_err(|problem| TopologyError::Settings { place: format!("node {:?}", node.name), problem })?,
        })
    };
    nodes.iter().map(spec).collect()
}
