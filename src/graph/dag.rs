use std::collections::HashSet;
use std::ops::Range;

use super::error::GraphError;
use crate::kinds::{Child, Inputs, Layout, View};
use crate::model::{Predictor, Settings, Shape};
use crate::numeric::LANES;
use crate::stream::Channels;

/// The most nodes that a network can have.
pub(crate) const MAX_NODES: usize = 1_000_000;
/// The most layers that a network can have.
pub(crate) const MAX_LAYERS: usize = 32;
/// Bounds the memory that a description can ask for, at some gigabytes.
const MAX_WEIGHTS: usize = 1 << 29;
/// The longest message that a kind can send.
const MAX_MESSAGE: usize = 1 << 16;

/// A node's position in its [`Graph`].
pub type NodeId = usize;

/// One node: what it observes and how it learns.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct NodeSpec {
    /// Unique in its graph.
    pub name: String,
    /// The channels that a leaf reads.
    pub channels: Vec<usize>,
    /// The nodes whose beliefs any other node observes.
    pub children: Vec<NodeId>,
    /// Its kind, which turns those inputs into an observation.
    pub view: View,
    /// How the node learns.
    pub model: Settings,
}

impl NodeSpec {
    pub(crate) fn leaf(name: String, channels: Vec<usize>, view: View) -> Self {
        Self { name, channels, children: Vec::new(), view, model: Settings::default() }
    }

    pub(crate) fn parent(name: String, children: Vec<NodeId>, view: View) -> Self {
        Self { name, channels: Vec::new(), children, view, model: Settings::default() }
    }
}

/// Gives the settings of the node at a position among the specs, from the defaults of its kind.
type Configure<'a> = &'a dyn Fn(usize, Settings) -> Result<Settings, GraphError>;

/// The receiving end of a link: a node, and which of its inputs the link is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Edge {
    pub node: NodeId,
    pub port: u32,
}

/// What follows from the specs about one node's place.
#[derive(Clone, Debug, PartialEq)]
struct Place {
    layer: usize,
    layout: Layout,
    parents: Vec<Edge>,
    /// The parent that takes this node's summary towards a root.
    carrier: Option<NodeId>,
    /// The lowest id in the subtree whose summaries pass through this node.
    first: NodeId,
}

/// A validated network: an acyclic graph in which a node may have several parents.
///
/// Nodes are numbered in the order in which a depth-first walk from the roots leaves them. So children come before their
/// parents, and each subtree of that walk's spanning tree is a range of ids.
#[derive(Clone, Debug, PartialEq)]
pub struct Graph {
    channels: Channels,
    nodes: Vec<NodeSpec>,
    places: Vec<Place>,
    roots: Vec<NodeId>,
    layers: usize,
}

impl Graph {
    /// A graph whose nodes have the settings in their specs.
    pub(crate) fn new(channels: Channels, specs: Vec<NodeSpec>) -> Result<Self, GraphError> {
        Self::build(channels, &specs, &|index, _| Ok(specs[index].model.clone()))
    }

    /// A graph whose nodes have the default settings of their kinds.
    pub(crate) fn with_defaults(channels: Channels, specs: &[NodeSpec]) -> Result<Self, GraphError> {
        Self::build(channels, specs, &|_, defaults| Ok(defaults))
    }

    pub(crate) fn build(channels: Channels, specs: &[NodeSpec], configure: Configure<'_>) -> Result<Self, GraphError> {
        channels.validate()?;
        validate(&channels, specs)?;
        let has_parent: HashSet<NodeId> = specs.iter().flat_map(|spec| spec.children.iter().copied()).collect();
        let mut graph =
            Self { channels, nodes: Vec::with_capacity(specs.len()), places: Vec::new(), roots: Vec::new(), layers: 0 };
        let mut ids = vec![None; specs.len()];
        for root in (0..specs.len()).filter(|index| !has_parent.contains(index)) {
            let id = graph.visit(specs, configure, root, &mut ids, 0)?;
            graph.roots.push(id);
            graph.layers = graph.layers.max(graph.layer(id) + 1);
        }
        if let Some(unreached) = ids.iter().position(Option::is_none) {
            return Err(problem(&specs[unreached], "is in or below a cycle"));
        }
        let weights = |(id, spec): (NodeId, &NodeSpec)| {
            let table = if spec.model.transitions == Predictor::None { 0 } else { spec.model.states };
            let width = if graph.layout(id).own_states { spec.channels.len().max(LANES) } else { graph.dimensions(id) };
            spec.model.states.saturating_mul(width.saturating_add(table))
        };
        let weights = graph.nodes.iter().enumerate().map(weights).fold(0, usize::saturating_add);
        GraphError::check_limit("weights", weights, MAX_WEIGHTS)?;
        Ok(graph)
    }

    fn visit(
        &mut self,
        specs: &[NodeSpec],
        configure: Configure<'_>,
        index: usize,
        ids: &mut [Option<NodeId>],
        depth: usize,
    ) -> Result<NodeId, GraphError> {
        if let Some(id) = ids[index] {
            return Ok(id);
        }
        let too_deep = || problem(&specs[index], "is in a cycle, or the network is over the limit of 32 layers");
        if depth == MAX_LAYERS {
            return Err(too_deep());
        }
        let (first, mut spec) = (self.nodes.len(), specs[index].clone());
        for child in &mut spec.children {
            *child = self.visit(specs, configure, *child, ids, depth + 1)?;
        }
        let (id, mut layer) = (self.nodes.len(), 0);
        for (port, &child) in (0..).zip(&spec.children) {
            let place = &mut self.places[child];
            place.parents.push(Edge { node: id, port });
            if child >= first {
                place.carrier.get_or_insert(id);
            }
            layer = layer.max(place.layer + 1);
        }
        if layer == MAX_LAYERS {
            return Err(too_deep());
        }
        let children: Vec<Child> = self.read_children(&spec).map(|(_, child)| child).collect();
        let inputs = self.inputs(&spec, layer, &children);
        let unsuited = |problem| GraphError::View { node: spec.name.clone(), view: spec.view.name(), problem };
        let mut layout = (spec.view.0.layout)(&inputs).map_err(unsuited)?;
        if layout.dimensions == 0 || layout.message.is_some_and(|len| !(1..=MAX_MESSAGE).contains(&len)) {
            return Err(unsuited("needs at least one dimension, and a message of 1 to 65,536 numbers"));
        }
        spec.model = configure(index, (spec.view.0.settings)(&inputs))?;
        spec.model.validate().map_err(|source| GraphError::Model { node: spec.name.clone(), source })?;
        if layout.own_states {
            layout.dimensions = spec.model.states;
        }
        self.nodes.push(spec);
        self.places.push(Place { layer, layout, first, parents: Vec::new(), carrier: None });
        ids[index] = Some(id);
        Ok(id)
    }

    /// The channels that the leaves read.
    pub fn channels(&self) -> &Channels {
        &self.channels
    }

    /// Every node, by id.
    pub fn nodes(&self) -> &[NodeSpec] {
        &self.nodes
    }

    /// The nodes without a parent. The first one gives the network's state.
    pub fn roots(&self) -> &[NodeId] {
        &self.roots
    }

    /// A node's height: 0 for a leaf, else one more than its highest child's.
    pub fn layer(&self, node: NodeId) -> usize {
        self.places[node].layer
    }

    /// The number of layers.
    pub fn layers(&self) -> usize {
        self.layers
    }

    pub(crate) fn check_layer(&self, layer: usize) -> Result<(), GraphError> {
        let layers = self.layers();
        if layer < layers { Ok(()) } else { Err(GraphError::Layer { layer, layers }) }
    }

    /// The length of a node's observation.
    pub fn dimensions(&self, node: NodeId) -> usize {
        self.layout(node).dimensions
    }

    pub(crate) fn layout(&self, node: NodeId) -> &Layout {
        &self.places[node].layout
    }

    /// The length of the message that a node sends its parents.
    pub(crate) fn message_len(&self, node: NodeId) -> usize {
        self.layout(node).message.unwrap_or(self.nodes[node].model.states)
    }

    /// Whether `parent` reads the messages of `child`, and does not only advise it.
    pub(crate) fn reads(&self, parent: &NodeSpec, child: NodeId) -> bool {
        (parent.view.0.reads)(&self.as_child(child))
    }

    /// The children whose messages `spec` reads, each with its port.
    pub(crate) fn read_children(&self, spec: &NodeSpec) -> impl Iterator<Item = (usize, Child)> {
        let children = spec.children.iter().map(|&child| self.as_child(child)).enumerate();
        children.filter(|(_, child)| (spec.view.0.reads)(child))
    }

    fn as_child(&self, node: NodeId) -> Child {
        Child {
            kind: self.nodes[node].view.name(),
            message: self.message_len(node),
            poolable: self.layout(node).poolable,
        }
    }

    /// What the kind of `spec` is told about its place.
    pub(crate) fn inputs<'a>(&self, spec: &NodeSpec, layer: usize, children: &'a [Child]) -> Inputs<'a> {
        Inputs {
            channels: spec.channels.len(),
            children,
            layer,
            network_channels: self.channels.count(),
            columns: &[],
            context: &[],
        }
    }

    /// The channels that a node is about: those of a leaf, or of the only child of a node in a tower.
    pub(crate) fn subjects(&self, node: NodeId) -> &[usize] {
        match self.nodes[node].children[..] {
            [child] if self.layout(node).own_states => self.subjects(child),
            _ => &self.nodes[node].channels,
        }
    }

    /// The root that gives `state`, or the highest one if that is a leaf.
    pub(crate) fn main_root(&self) -> NodeId {
        let (first, roots) = (self.roots()[0], self.roots().iter().rev().copied());
        roots.max_by_key(|&root| self.layer(root)).filter(|_| self.layer(first) == 0).unwrap_or(first)
    }

    /// The channels whose next value a node predicts.
    pub(crate) fn forecasts(&self, node: NodeId) -> &[usize] {
        if self.layout(node).forecasts { &self.nodes[node].channels } else { &[] }
    }

    /// A node's sizes, and its own seed in a network that has `seed`.
    pub(crate) fn shape(&self, node: NodeId, seed: u64) -> Shape {
        Shape {
            states: self.nodes[node].model.states,
            dimensions: self.dimensions(node),
            advice: self.parents(node).iter().map(|parent| self.nodes[parent.node].model.states).collect(),
            seed: seed ^ (node as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15),
        }
    }

    pub(crate) fn parents(&self, node: NodeId) -> &[Edge] {
        &self.places[node].parents
    }

    /// Where a node's advice goes.
    pub(crate) fn children(&self, node: NodeId) -> impl Iterator<Item = Edge> {
        self.nodes[node].children.iter().map(move |&child| {
            let port = self.parents(child).partition_point(|parent| parent.node < node);
            Edge { node: child, port: port as u32 }
        })
    }

    /// Whether the summary of `child` travels on its link to `parent`.
    pub(crate) fn carries(&self, parent: NodeId, child: NodeId) -> bool {
        self.places[child].carrier == Some(parent)
    }

    /// The nodes whose summaries pass through `node`, itself included.
    pub(crate) fn subtree(&self, node: NodeId) -> Range<NodeId> {
        self.places[node].first..node + 1
    }

    pub(crate) fn into_parts(self) -> (Channels, Vec<NodeSpec>) {
        (self.channels, self.nodes)
    }
}

fn problem(spec: &NodeSpec, problem: &'static str) -> GraphError {
    GraphError::Node { node: spec.name.clone(), problem }
}

fn validate(channels: &Channels, specs: &[NodeSpec]) -> Result<(), GraphError> {
    if specs.is_empty() {
        return Err(GraphError::Empty);
    }
    GraphError::check_limit("nodes", specs.len(), MAX_NODES)?;
    let mut names = HashSet::new();
    for spec in specs {
        if !names.insert(&spec.name) {
            return Err(GraphError::Duplicate { what: "nodes", name: spec.name.clone() });
        }
        let (inputs, available) =
            if spec.children.is_empty() { (&spec.channels, channels.count()) } else { (&spec.children, specs.len()) };
        if spec.channels.is_empty() == spec.children.is_empty() {
            return Err(problem(spec, "needs either channels or children"));
        } else if inputs.iter().any(|&input| input >= available) {
            return Err(problem(spec, "has an input that does not exist"));
        } else if inputs.iter().collect::<HashSet<_>>().len() != inputs.len() {
            return Err(problem(spec, "lists an input twice"));
        }
    }
    Ok(())
}
