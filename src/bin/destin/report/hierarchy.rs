//! The graph with its traffic. Neighbours in a crowded layer are drawn as one.

use std::collections::{BTreeMap, HashMap};

use destin::topology::Graph;
use destin::trace::Statistics;
use serde::{Deserialize, Serialize};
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

/// The part of a trace's statistics that is drawn.
#[derive(Deserialize)]
struct Traffic {
    frames: u64,
    nodes: Vec<NodeTraffic>,
    edges: Vec<EdgeTraffic>,
}

#[derive(Deserialize)]
struct NodeTraffic {
    node: String,
    busy_ns: u64,
}

#[derive(Deserialize)]
struct EdgeTraffic {
    from: String,
    to: String,
    cargo: String,
    messages: u64,
    frames: u64,
    lost: u64,
    missed: u64,
    latency_ns: Latency,
}

#[derive(Deserialize)]
struct Latency {
    p99: u64,
}

pub fn to_json(graph: &Graph, statistics: &Statistics) -> serde_json::Result<Value> {
    let traffic: Traffic = serde_json::from_slice(&serde_json::to_vec(statistics)?)?;
    let (mut groups, mut group_of) = (Vec::new(), HashMap::new());
    for layer in 0..graph.layers() {
        let members: Vec<usize> = (0..graph.nodes().len()).filter(|&node| graph.layer(node) == layer).collect();
        // A power of two keeps the children of one parent together in the usual trees.
        for chunk in members.chunks(members.len().div_ceil(WIDEST_LAYER).next_power_of_two()) {
            group_of.extend(chunk.iter().map(|&node| (&*graph.nodes()[node].name, groups.len())));
            let (first, nodes) = (&graph.nodes()[chunk[0]], chunk.len());
            groups.push(Group { name: clip(&first.name), layer, nodes, states: first.model.states, busy_ns: 0 });
        }
    }
    let output = groups.len();
    let group = |name: &str| group_of.get(name).copied().unwrap_or(output);
    groups.push(Group { name: "output".into(), layer: graph.layers(), nodes: 1, ..Group::default() });
    for node in &traffic.nodes {
        groups[group(&node.node)].busy_ns += node.busy_ns;
    }

    let mut bundles = BTreeMap::<_, Bundle>::new();
    for edge in traffic.edges.iter().filter(|edge| matches!(&*edge.cargo, "beliefs" | "advice")) {
        let [from, to] = [group(&edge.from), group(&edge.to)];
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
    Ok(json!({ "nodes": graph.nodes().len(), "frames": traffic.frames, "groups": groups, "bundles": bundles }))
}
