//! The graph with its traffic. Neighbours of one kind in a crowded layer are drawn as one.

use std::collections::{BTreeMap, HashMap};

use destin::topology::Graph;
use destin::trace::Statistics;
use destin::{NodeActivity, NodeReading};
use serde::{Deserialize, Serialize};

use super::embed::clip;

/// The most groups that one kind of node has in one layer.
const WIDEST: usize = 24;

#[derive(Clone, Serialize)]
pub struct Hierarchy {
    nodes: usize,
    /// The rows that a trace has, if the traffic comes from one.
    frames: Option<u64>,
    /// The output comes last.
    groups: Vec<Group>,
    bundles: Vec<Bundle>,
    /// By node, and then for the output.
    #[serde(skip)]
    group_of: Vec<usize>,
}

#[derive(Clone, Default, Serialize)]
struct Group {
    name: String,
    layer: usize,
    nodes: usize,
    states: usize,
    busy_ns: u64,
    /// While it runs: the longest queue, and the node whose surprise is furthest above its usual one.
    queued: u64,
    latest: Option<Latest>,
}

#[derive(Clone, Serialize)]
struct Latest {
    node: String,
    parents: Vec<String>,
    #[serde(flatten)]
    reading: NodeReading,
}

/// The links between two groups.
#[derive(Clone, Default, Serialize)]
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

impl Hierarchy {
    /// Without any traffic.
    pub fn new(graph: &Graph) -> Self {
        let (nodes, mut groups) = (graph.nodes().len(), Vec::new());
        let mut group_of = vec![0; nodes];
        let mut kinds: Vec<(_, Vec<usize>)> = Vec::new();
        for (node, spec) in graph.nodes().iter().enumerate() {
            let kind = (graph.layer(node), &spec.view);
            match kinds.iter_mut().find(|(other, _)| *other == kind) {
                Some((_, members)) => members.push(node),
                None => kinds.push((kind, vec![node])),
            }
        }
        kinds.sort_by_key(|&((layer, _), _)| layer);
        for ((layer, _), members) in kinds {
            // A power of two keeps the children of one parent together in the usual trees.
            for chunk in members.chunks(members.len().div_ceil(WIDEST).next_power_of_two()) {
                chunk.iter().for_each(|&node| group_of[node] = groups.len());
                let (first, nodes) = (&graph.nodes()[chunk[0]], chunk.len());
                groups.push(Group {
                    name: clip(&first.name),
                    layer,
                    nodes,
                    states: first.model.states,
                    ..Group::default()
                });
            }
        }
        group_of.push(groups.len());
        groups.push(Group { name: "output".into(), layer: graph.layers(), nodes: 1, ..Group::default() });
        let bundles: BTreeMap<_, _> =
            links(graph).map(|(lower, upper)| ((group_of[lower], group_of[upper]), ())).collect();
        let bundles = bundles.into_keys().map(|(lower, upper)| Bundle { lower, upper, ..Bundle::default() }).collect();
        Self { nodes, frames: None, groups, bundles, group_of }
    }

    fn bundle(&mut self, lower: usize, upper: usize) -> Option<&mut Bundle> {
        let groups = (self.group_of[lower], self.group_of[upper]);
        let at = self.bundles.binary_search_by_key(&groups, |bundle| (bundle.lower, bundle.upper)).ok()?;
        Some(&mut self.bundles[at])
    }

    /// With the traffic of a run that has ended.
    pub fn traced(graph: &Graph, statistics: &Statistics) -> serde_json::Result<Self> {
        let traffic: Traffic = serde_json::from_slice(&serde_json::to_vec(statistics)?)?;
        let mut hierarchy = Self { frames: Some(traffic.frames), ..Self::new(graph) };
        let ids: HashMap<_, _> = graph.nodes().iter().enumerate().map(|(id, node)| (&*node.name, id)).collect();
        let id = |name: &str| ids.get(name).copied().unwrap_or(graph.nodes().len());
        for node in &traffic.nodes {
            hierarchy.groups[hierarchy.group_of[id(&node.node)]].busy_ns += node.busy_ns;
        }
        for edge in traffic.edges.iter().filter(|edge| matches!(&*edge.cargo, "beliefs" | "advice")) {
            let [from, to] = [id(&edge.from), id(&edge.to)];
            let Some(bundle) = hierarchy.bundle(from.min(to), from.max(to)) else { continue };
            if from < to {
                (bundle.up, bundle.frames) = (bundle.up + edge.messages, bundle.frames + edge.frames);
            } else {
                bundle.down += edge.messages;
            }
            (bundle.lost, bundle.missed) = (bundle.lost + edge.lost, bundle.missed + edge.missed);
            bundle.p99_ns = bundle.p99_ns.max(edge.latency_ns.p99);
        }
        Ok(hierarchy)
    }

    /// With what the nodes of a running network are doing.
    pub fn live(graph: &Graph, activity: Vec<NodeActivity>) -> Self {
        let (mut hierarchy, output) = (Self::new(graph), graph.nodes().len());
        let (mut sent, mut parents) = (vec![(0, 0); output + 1], vec![Vec::new(); output]);
        activity.iter().for_each(|node| sent[node.node] = (node.beliefs_sent, node.advice_sent));
        links(graph).for_each(|(lower, upper)| parents[lower].push(upper));
        for (lower, upper) in links(graph) {
            let Some(bundle) = hierarchy.bundle(lower, upper) else { continue };
            bundle.up += sent[lower].0 / parents[lower].len() as u64;
            bundle.down += graph.nodes().get(upper).map_or(0, |parent| sent[upper].1 / parent.children.len() as u64);
        }
        let excess = |reading: &NodeReading| reading.surprise - reading.usual_surprise;
        let name = |&node: &usize| graph.nodes().get(node).map(|node| clip(&node.name));
        for NodeActivity { node, queued, latest, .. } in activity {
            let group = &mut hierarchy.groups[hierarchy.group_of[node]];
            group.queued = group.queued.max(queued);
            if let Some(reading) =
                latest.filter(|new| group.latest.as_ref().is_none_or(|old| excess(new) > excess(&old.reading)))
            {
                let (node, parents) =
                    (name(&node).unwrap_or_default(), parents[node].iter().filter_map(name).collect());
                group.latest = Some(Latest { node, parents, reading });
            }
        }
        hierarchy
    }
}

/// Each child with each of its parents, and each root with the output.
fn links(graph: &Graph) -> impl Iterator<Item = (usize, usize)> {
    let below = graph.nodes().iter().map(|node| &node.children[..]).chain([graph.roots()]);
    below.enumerate().flat_map(|(upper, children)| children.iter().map(move |&lower| (lower, upper)))
}
