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
    let channels: Vec<usize> = channels.collect();
    let mut nodes: Vec<NodeSpec> = if classic {
        channels.iter().map(|&channel| leaf(names, "level", View::RAW, vec![channel])).collect()
    } else {
        even_groups(&channels, group).map(|group| group_leaf(View::REGIMES, group.to_vec())).collect()
    };
    if classic || nodes.len() > 1 {
        add_upper_layers(&mut nodes, if classic { View::BELIEFS } else { View::POOLED });
    }
    nodes
}

/// The nodes that look for faults on `channels`: some for each group, which the `context` channels all join, and a tower for each.
pub(super) fn fault_nodes(names: &[String], channels: &[usize], context: &[usize], parts: FaultParts) -> Vec<NodeSpec> {
    let mut nodes = Vec::new();
    for group in even_groups(channels, parts.group) {
        let views = [(View::RESIDUALS, true), (View::MODES, parts.modes), (View::CLOCK, parts.clock)];
        for (view, _) in views.into_iter().filter(|&(_, is_wanted)| is_wanted) {
            let read = if view == View::CLOCK { group.to_vec() } else { [group, context].concat() };
            nodes.push(group_leaf(view, read));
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

/// The leaves that a classifier gains: two for each channel, and one for each pair of neighbours in a ring. Only the
/// `uncharacterised` channels lack the first.
pub(super) fn classifier_leaves(names: &[String], uncharacterised: &[usize]) -> Vec<NodeSpec> {
    let channels: Vec<usize> = (0..names.len()).collect();
    let pairs = channels.iter().zip(channels.iter().cycle().skip(1));
    let pairs = pairs.take(if channels.len() > 2 { channels.len() } else { channels.len().saturating_sub(1) });
    let characters = uncharacterised.iter().map(|&channel| leaf(names, "character", View::CHARACTER, vec![channel]));
    let places = channels.iter().map(|&channel| leaf(names, "place", View::MOTION, vec![channel]));
    characters
        .chain(places)
        .chain(pairs.map(|(&first, &second)| leaf(names, "lead", View::MOTION, vec![first, second])))
        .collect()
}

/// A leaf that is named after its first channel.
fn leaf(names: &[String], suffix: &str, view: View, channels: Vec<usize>) -> NodeSpec {
    NodeSpec::leaf(format!("{}/{suffix}", name_key(&names[channels[0]])), channels, view)
}

/// A leaf that is named after its kind and the number of its first channel.
fn group_leaf(view: View, channels: Vec<usize>) -> NodeSpec {
    NodeSpec::leaf(format!("{}/{}", view.name(), channels[0]), channels, view)
}

/// Adds layers above the leaves in `nodes`, up to one root.
fn add_upper_layers(nodes: &mut Vec<NodeSpec>, view: View) {
    let (mut below, start): (Vec<NodeId>, _) = ((0..nodes.len()).collect(), nodes[0].channels[0]);
    for layer in 1.. {
        let first = nodes.len();
        for (number, members) in (start..).zip(even_groups(&below, FAN_IN)) {
            nodes.push(NodeSpec::parent(format!("layer{layer}/{number}"), members.to_vec(), view));
        }
        below = (first..nodes.len()).collect();
        if below.len() == 1 {
            break;
        }
    }
}

/// As few groups of at most `largest` items as can be, of about the same size.
fn even_groups<T>(items: &[T], largest: usize) -> impl Iterator<Item = &[T]> {
    items.chunks(items.len().div_ceil(items.len().div_ceil(largest).max(1)).max(1))
}
