//! The part of the sensor network that finds regimes: a slow leaf for each channel, and the layers above all leaves.

use std::ops::Range;

use super::{NodeId, NodeSpec, View, key};
use crate::model::Settings;

/// Adds the slow leaves and the upper layers to `nodes`, the leaves over `channels`. Each of those joins the parent of
/// its first channel. `raw` asks for classic parents and no further leaves.
pub(super) fn crown(mut nodes: Vec<NodeSpec>, names: &[String], channels: Range<usize>, raw: bool) -> Vec<NodeSpec> {
    if !raw {
        nodes.extend(channels.clone().map(|channel| character(&names[channel], channel)));
    }
    let mut below: Vec<Vec<NodeId>> = vec![Vec::new(); channels.len()];
    for (id, leaf) in nodes.iter().enumerate() {
        below[leaf.channels[0] - channels.start].push(id);
    }
    for layer in 1.. {
        let first = nodes.len();
        let groups = below.chunks(below.len().div_ceil(below.len().div_ceil(FAN_IN)));
        for (group, members) in groups.enumerate() {
            let (view, model) =
                if raw { (View::Beliefs, Settings::default()) } else { (View::Pooled, regimes(members.len())) };
            nodes.push(NodeSpec::parent(
                format!("layer{layer}/{}", channels.start + group),
                members.concat(),
                view,
                model,
            ));
        }
        below = (first..nodes.len()).map(|id| vec![id]).collect();
        if below.len() == 1 {
            break;
        }
    }
    nodes
}

/// The most channels under a node of the first layer, and the most children of any higher one.
const FAN_IN: usize = 16;

fn character(name: &str, channel: usize) -> NodeSpec {
    let model = Settings { resolution: 0.3, novelty: 2.5, split: false, ..Settings::default() };
    NodeSpec::leaf(format!("{}/character", key(name)), vec![channel], View::Character, model)
}

/// The settings of a node that pools `members` others. It starts a state when one of them has all but swapped its own.
fn regimes(members: usize) -> Settings {
    let distance = 2.0 * members as f32 / (members + 1) as f32;
    let dimensions = members * Settings::default().states;
    Settings {
        resolution: (distance / dimensions as f32).sqrt(),
        novelty: 1.0,
        split: false,
        memory: 500.0,
        ..Settings::default()
    }
}

/// The leaves that a classifier gains over `channels`: one for each, and one for each pair of neighbours in a ring.
pub(crate) fn motions(names: &[String], channels: &[usize]) -> Vec<NodeSpec> {
    let leaf = |kind: &str, view, read: Vec<usize>| {
        // Places overlap widely, so that nearby levels look alike to the classifier.
        let (resolution, novelty) = if view == View::Place { (0.5, 1.0) } else { (0.12, 2.0) };
        let model = Settings { resolution, novelty, split: false, memory: 1e6, ..Settings::default() };
        NodeSpec::leaf(format!("{}/{kind}", key(&names[read[0]])), read, view, model)
    };
    let pairs = channels.iter().zip(channels.iter().cycle().skip(1));
    let pairs = pairs.take(if channels.len() > 2 { channels.len() } else { channels.len().saturating_sub(1) });
    let places = channels.iter().map(|&channel| leaf("place", View::Place, vec![channel]));
    places.chain(pairs.map(|(&first, &second)| leaf("lead", View::Lead, vec![first, second]))).collect()
}
