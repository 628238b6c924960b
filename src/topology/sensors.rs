use super::{NodeId, NodeSpec, View, key};
use crate::model::Settings;

const FAN_IN: usize = 8;

/// The default network over some of the channels in `names`, which come sorted by [`key`]. `raw` asks for classic leaves.
///
/// Children are positions in the list that is returned, and no node is named like one over other channels.
pub(crate) fn sensors(names: &[String], channels: std::ops::Range<usize>, raw: bool) -> Vec<NodeSpec> {
    let view = if raw { View::Raw } else { View::Level };
    let leaf = |channel: usize| {
        NodeSpec::leaf(format!("{}/level", key(&names[channel])), vec![channel], view, Settings::default())
    };
    let mut nodes: Vec<NodeSpec> = channels.clone().map(leaf).collect();
    let mut below: Vec<NodeId> = (0..nodes.len()).collect();
    for layer in 1.. {
        let first = nodes.len();
        for (group, children) in below.chunks(below.len().div_ceil(below.len().div_ceil(FAN_IN))).enumerate() {
            let name = format!("layer{layer}/{}", channels.start + group);
            nodes.push(NodeSpec::parent(name, children.to_vec(), View::Beliefs, Settings::default()));
        }
        below = (first..nodes.len()).collect();
        if below.len() == 1 {
            break;
        }
    }
    nodes
}
