//! The default network over named channels.

use std::ops::Range;

use super::dag::{NodeId, NodeSpec};
use crate::kinds::View;
use crate::stream::name_key;

/// The most channels under a node of the first layer, and the most children of any higher one.
const FAN_IN: usize = 16;
/// The most channels of a `relations` leaf, whose cost grows as the square of their number.
const GROUP: usize = 48;

/// The default network over some of the channels in `names`, which come sorted by [`name_key`].
///
/// Children are positions in the list that is returned, and no node is named like one over other channels.
pub(super) fn sensor_nodes(names: &[String], channels: Range<usize>, classic: bool) -> Vec<NodeSpec> {
    let leaves = |suffix, view| channels.clone().map(move |channel| leaf(names, suffix, view, vec![channel]));
    let mut nodes: Vec<NodeSpec> = leaves("level", if classic { View::RAW } else { View::LEVEL }).collect();
    if !classic {
        let all: Vec<usize> = channels.clone().collect();
        let relations =
            |group: &[usize]| NodeSpec::leaf(format!("relations/{}", group[0]), group.to_vec(), View::RELATIONS);
        nodes.extend(even_groups(&all, GROUP).map(relations));
        nodes.extend(leaves("character", View::CHARACTER));
    }
    add_upper_layers(&mut nodes, channels, if classic { View::BELIEFS } else { View::POOLED });
    nodes
}

/// The leaves that a classifier gains over `channels`: one for each, and one for each pair of neighbours in a ring.
pub(super) fn classifier_leaves(names: &[String], channels: &[usize]) -> Vec<NodeSpec> {
    let pairs = channels.iter().zip(channels.iter().cycle().skip(1));
    let pairs = pairs.take(if channels.len() > 2 { channels.len() } else { channels.len().saturating_sub(1) });
    let places = channels.iter().map(|&channel| leaf(names, "place", View::MOTION, vec![channel]));
    places.chain(pairs.map(|(&first, &second)| leaf(names, "lead", View::MOTION, vec![first, second]))).collect()
}

/// A leaf that is named after its first channel.
fn leaf(names: &[String], suffix: &str, view: View, channels: Vec<usize>) -> NodeSpec {
    NodeSpec::leaf(format!("{}/{suffix}", name_key(&names[channels[0]])), channels, view)
}

/// Adds layers above `nodes`, the leaves over `channels`, up to one root. A leaf joins the parent of its first channel.
fn add_upper_layers(nodes: &mut Vec<NodeSpec>, channels: Range<usize>, view: View) {
    let mut below: Vec<Vec<NodeId>> = vec![Vec::new(); channels.len()];
    for (id, leaf) in nodes.iter().enumerate() {
        below[leaf.channels[0] - channels.start].push(id);
    }
    for layer in 1.. {
        let first = nodes.len();
        for (number, members) in (channels.start..).zip(even_groups(&below, FAN_IN)) {
            nodes.push(NodeSpec::parent(format!("layer{layer}/{number}"), members.concat(), view));
        }
        below = (first..nodes.len()).map(|id| vec![id]).collect();
        if below.len() == 1 {
            break;
        }
    }
}

/// As few groups of at most `largest` items as can be, of about the same size.
fn even_groups<T>(items: &[T], largest: usize) -> impl Iterator<Item = &[T]> {
    items.chunks(items.len().div_ceil(items.len().div_ceil(largest)))
}
