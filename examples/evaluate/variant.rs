//! The networks that the ablation compares.

use destin::Network;
use destin::topology::{CustomNode, NodeSpec};

use crate::Result;

/// Each of the first four adds one part to the one before.
#[derive(Clone, Copy, PartialEq)]
pub enum Variant {
    Clustering,
    Transitions,
    Hierarchy,
    Default,
    Recurrent,
}

impl Variant {
    pub const ALL: [Self; 5] = [Self::Clustering, Self::Transitions, Self::Hierarchy, Self::Default, Self::Recurrent];

    pub fn title(self) -> &'static str {
        match self {
            Self::Clustering => "clustering only",
            Self::Transitions => "+ transitions",
            Self::Hierarchy => "+ hierarchy",
            Self::Default => "+ advice (default)",
            Self::Recurrent => "recurrent",
        }
    }

    /// This variant of the default `network`.
    pub fn of(self, network: Network) -> Result<Network> {
        let transitions =
            |network: Network, kind| network.configure(|config| config.layers.set("all", "transitions", kind));
        Ok(match self {
            Self::Clustering => transitions(leaves_of(network)?, "none"),
            Self::Transitions => leaves_of(network)?,
            Self::Hierarchy => network.configure(|config| config.advice = Some(false)),
            Self::Default => network,
            Self::Recurrent => transitions(network, "recurrent"),
        })
    }
}

/// The same leaves with nothing above them. The regime is then the state of the first.
fn leaves_of(network: Network) -> Result<Network> {
    let whole = network.clone().sequential()?;
    let names = whole.graph().channels().names();
    let copy = |leaf: &NodeSpec| {
        let plain = CustomNode::leaf(&leaf.name, leaf.channels.iter().map(|&channel| &names[channel]));
        plain.view(leaf.view).settings(&leaf.model)
    };
    let leaves = whole.graph().nodes().iter().filter(|node| node.children.is_empty());
    Ok(network.custom(leaves.map(copy)))
}
