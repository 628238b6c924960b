//! The default network over named channels.

use std::ops::Range;

use super::dag::{NodeId, NodeSpec};
use crate::kinds::{Pace, View};
use crate::stream::name_key;

/// The most channels under a node of the first layer, and the most children of any higher one.
const FAN_IN: usize = 16;

/// Which nodes look for faults beside the `residuals` leaves.
#[derive(Clone, Copy)]
pub(crate) struct FaultParts {
    /// The layers of each tower, unless its pace is to decide.
    pub tower: Option<usize>,
    pub modes: bool,
    pub clock: bool,
    /// The most channels of a group.
    pub group: usize,
}

impl FaultParts {
    /// The cost of a group grows as the square of its channels.
    pub const MAX_GROUP: usize = 48;
}

/// The tree that gives `state` for some of the channels in `names`, which come sorted by [`name_key`]. Under the classic
/// preset it is the whole network.
///
/// Here and below, children are positions in the list that is returned, and no node is named like one over other channels.
pub(super) fn regime_nodes(names: &[String], channels: Range<usize>, classic: bool, group: usize) -> Vec<NodeSpec> {
    let (suffix, leaves, parents) =
        if classic { ("level", View::RAW, View::BELIEFS) } else { ("character", View::CHARACTER, View::POOLED) };
    let mut nodes = channels.clone().map(|channel| leaf(names, suffix, leaves, vec![channel])).collect();
    add_upper_layers(&mut nodes, channels, parents, group);
    nodes
}

/// The nodes that look for faults on `channels`: some for each group, which the `context` channels all join, and a tower for each.
pub(super) fn fault_nodes(names: &[String], channels: &[usize], context: &[usize], parts: FaultParts) -> Vec<NodeSpec> {
    let mut nodes = Vec::new();
    for group in even_groups(channels, parts.group) {
        let views = [(View::RESIDUALS, true), (View::MODES, parts.modes), (View::CLOCK, parts.clock)];
        for (view, _) in views.into_iter().filter(|&(_, is_wanted)| is_wanted) {
            let read = if view == View::CLOCK { group.to_vec() } else { [group, context].concat() };
            nodes.push(NodeSpec::leaf(format!("{}/{}", view.name(), group[0]), read, view));
        }
    }
    let layers = parts.tower.unwrap_or(Pace::of(names.len()).layers);
    for &channel in channels {
        nodes.extend((layers > 0).then(|| leaf(names, "shape0", View::SHAPE, vec![channel])));
        for layer in 1..layers {
            let name = format!("{}/shape{layer}", name_key(&names[channel]));
            nodes.push(NodeSpec::parent(name, vec![nodes.len() - 1], View::SHAPE));
        }
    }
    nodes
}

/// The leaves that forecast `channels`.
pub(super) fn forecast_leaves(names: &[String], channels: &[usize]) -> Vec<NodeSpec> {
    channels.iter().map(|&channel| leaf(names, "forecast", View::FORECAST, vec![channel])).collect()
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
fn add_upper_layers(nodes: &mut Vec<NodeSpec>, channels: Range<usize>, view: View, group: usize) {
    let mut below: Vec<Vec<NodeId>> = vec![Vec::new(); channels.len()];
    for (id, leaf) in nodes.iter().enumerate() {
        below[leaf.channels[0] - channels.start].push(id);
    }
    for layer in 1.. {
        // A board that has a small group can then run the parent of its leaves too.
        let (first, fan_in) = (nodes.len(), if layer == 1 { FAN_IN.min(group) } else { FAN_IN });
        for (number, members) in (channels.start..).zip(even_groups(&below, fan_in)) {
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
    items.chunks(items.len().div_ceil(items.len().div_ceil(largest).max(1)).max(1))
}
