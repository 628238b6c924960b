use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::dag::{Graph, NodeSpec};
use super::error::GraphError;
use super::overrides::{Overrides, SettingValue};
use crate::kinds::View;
use crate::model::Settings;
use crate::stream::Channels;

/// One node of a graph that is written out in full: a `[[nodes]]` entry of the configuration.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct CustomNode {
    /// Unique in its graph.
    pub name: String,
    /// For a leaf, the names of the channels that it reads.
    #[serde(default)]
    pub channels: Vec<String>,
    /// For any other node, the names of its children.
    #[serde(default)]
    pub children: Vec<String>,
    /// Its kind. By default a leaf sees raw values and a parent plain beliefs.
    pub view: Option<View>,
    /// Changes to the default settings of its kind.
    #[serde(default)]
    model: Overrides,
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

    /// Sets its kind.
    pub fn view(self, view: View) -> Self {
        Self { view: Some(view), ..self }
    }

    /// Sets the number of states.
    pub fn states(self, states: u16) -> Self {
        self.set("states", states)
    }

    /// Sets one key of the model's [`Settings`].
    pub fn set(mut self, key: &str, value: impl Into<SettingValue>) -> Self {
        self.model.set(key, value.into());
        self
    }

    /// Sets all of the model's settings.
    pub fn settings(self, settings: &Settings) -> Self {
        Self { model: Overrides::all(settings), ..self }
    }
}

pub(crate) fn custom_graph(nodes: &[CustomNode], channels: Channels) -> Result<Graph, GraphError> {
    let by_name = channels.index();
    let ids: HashMap<&str, usize> = nodes.iter().enumerate().map(|(id, node)| (node.name.as_str(), id)).collect();
    let spec = |node: &CustomNode| {
        let resolve = |what, names: &[String], find: &dyn Fn(&str) -> Option<usize>| {
            let unknown = |name: &String| GraphError::Unknown { node: node.name.clone(), what, name: name.clone() };
            names.iter().map(|name| find(name).ok_or_else(|| unknown(name))).collect::<Result<Vec<_>, _>>()
        };
        Ok(NodeSpec {
            name: node.name.clone(),
            channels: resolve("channels", &node.channels, &|name| by_name.get(name))?,
            children: resolve("nodes", &node.children, &|name| ids.get(name).copied())?,
            view: node.view.unwrap_or(if node.children.is_empty() { View::RAW } else { View::BELIEFS }),
            model: Settings::default(),
        })
    };
    let specs = nodes.iter().map(spec).collect::<Result<Vec<_>, GraphError>>()?;
    Graph::build(channels, &specs, &|index, defaults| {
        let CustomNode { name, model, .. } = &nodes[index];
        model.apply(&defaults).map_err(|problem| GraphError::Settings { place: format!("node {name:?}"), problem })
    })
}
