//! The graph with its traffic. Neighbours in a crowded layer are drawn as one.

use std::collections::BTreeMap;

use destin::topology::Graph;
use destin::trace::Statistics;
use serde::Serialize;
use serde_json::{Value, json};

use super::clip;

const WIDEST_LAYER: usize = 40;

#[derive(Default, Serialize)]
struct Group {
    name: String,
    layer: usize,
    nodes: usize,
    states: usize,
    busy_ns: u64,
}

/// The links between two groups.
#[derive(Default, Serialize)]
struct Bundle {
    lower: usize,
    upper: usize,
    up: u64,
    down: u64,
    frames: u64,
    lost: u64,
    missed: u64,
    /// The worst of the links' figures.
    p99_ns: u64,
}

pub fn to_json(graph: &Graph, traffic: &Statistics) -> Value {
    let (mut groups, mut group_of) = (Vec::new(), vec![0; graph.nodes().len()]);
    for layer in 0..graph.layers() {
        let members: Vec<usize> = (0..graph.nodes().len()).filter(|&node| graph.layer(node) == layer).collect();
        // A power of two keeps the children of one parent together in the usual trees.
        for chunk in members.chunks(members.len().div_ceil(WIDEST_LAYER).next_power_of_two()) {
            chunk.iter().for_each(|&node| group_of[node] = groups.len());
            let (first, nodes) = (&graph.nodes()[chunk[0]], chunk.len());
            groups.push(Group { name: clip(&first.name), layer, nodes, states: first.model.states, busy_ns: 0 });
        }
    }
    group_of.push(groups.len());
    groups.push(Group { name: "output".into(), layer: graph.layers(), nodes: 1, ..Group::default() });
    for node in &traffic.nodes {
        groups[group_of[node.task as usize]].busy_ns += node.busy_ns;
    }

    let mut bundles = BTreeMap::<_, Bundle>::new();
    for edge in traffic.edges.iter().filter(|edge| matches!(edge.cargo, "beliefs" | "advice")) {
        let [from, to] = [edge.tasks.0, edge.tasks.1].map(|task| group_of[task as usize]);
        let (lower, upper) = (from.min(to), from.max(to));
        let bundle = bundles.entry((lower, upper)).or_insert(Bundle { lower, upper, ..Bundle::default() });
        if from == lower {
            (bundle.up, bundle.frames) = (bundle.up + edge.messages, bundle.frames + edge.frames);
        } else {
            bundle.down += edge.messages;
        }
        (bundle.lost, bundle.missed) = (bundle.lost + edge.lost, bundle.missed + edge.missed);
        bundle.p99_ns = bundle.p99_ns.max(edge.latency_ns.p99);
    }
    let bundles: Vec<_> = bundles.into_values().collect();
    json!({ "nodes": graph.nodes().len(), "frames": traffic.frames, "groups": groups, "bundles": bundles })
}
