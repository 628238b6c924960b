//! What the states of a node over an image look like.

use std::collections::BTreeMap;

use ndarray::{Array2, Array4, Axis, s};

use super::sharing::load_node;
use super::snapshot::Snapshot;
use crate::graph::NodeId;
use crate::kinds::{View, WHITE};
use crate::model::{Shared, State};
use crate::stream::Channels;

impl Snapshot {
    /// A picture of each state of a node, as large as the node's [region](crate::topology::Graph::region). The axes
    /// are states, rows, columns and colours.
    ///
    /// A leaf's picture is the state's mean. A parent's is its children's pictures, each weighted by the belief that the
    /// state expects of it. Unless leaves see plain brightness, the values are stretched from black to white.
    ///
    /// `None` if the network does not read images, or has learners of the user's own.
    pub fn pictures(&self, node: NodeId) -> Option<Array4<u8>> {
        let &Channels::Pixels { depth, .. } = self.graph.channels() else { return None };
        let shared = self.shared_states().ok()?;
        let mut painter = Painter { snapshot: self, shared, depth, painted: BTreeMap::new() };
        painter.paint(node)?;
        let pictures = painter.painted.remove(&node)?;
        let (black, white) = match self.graph.nodes()[0].view {
            view if view == View::PIXELS => (0.0, WHITE),
            _ => pictures.fold((f32::MAX, f32::MIN), |(least, most), &value| (least.min(value), most.max(value))),
        };
        Some(pictures.mapv(|value| ((value - black) / (white - black) * 255.0 + 0.5) as u8))
    }
}

struct Painter<'a> {
    snapshot: &'a Snapshot,
    shared: Vec<Shared>,
    depth: usize,
    /// Kept, because overlapping fields reach a node by many ways.
    painted: BTreeMap<NodeId, Array4<f32>>,
}

impl Painter<'_> {
    fn paint(&mut self, id: NodeId) -> Option<()> {
        if self.painted.contains_key(&id) {
            return Some(());
        }
        let graph = self.snapshot.graph();
        let (region, spec) = (graph.region(id)?, &graph.nodes()[id]);
        let node = load_node(graph, id, self.shared.get(graph.layer(id)), &self.snapshot.node(id)?.model)?;
        let shape = (spec.model.states, region.height, region.width, self.depth);
        let mut pictures = Array4::from_shape_fn(shape, |(state, y, x, colour)| match spec.children.len() {
            0 => node.mean(state as State, (y * region.width + x) * self.depth + colour),
            _ => 0.0,
        });
        let (mut cover, mut first) = (Array2::<f32>::zeros((region.height, region.width)), 0);
        for &child in &spec.children {
            self.paint(child)?;
            let (parts, place) = (&self.painted[&child], graph.region(child)?);
            let (x, y) = (place.x.checked_sub(region.x)?, place.y.checked_sub(region.y)?);
            let (rows, columns) = (y..y + place.height, x..x + place.width);
            for (state, mut picture) in (0..).zip(pictures.outer_iter_mut()) {
                let weights = (first..first + parts.len_of(Axis(0))).map(|entry| node.mean(state, entry));
                let total: f32 = weights.clone().sum();
                let mut area = picture.slice_mut(s![rows.clone(), columns.clone(), ..]);
                for (weight, part) in weights.zip(parts.outer_iter()).filter(|&(weight, _)| weight > 0.0) {
                    area.scaled_add(weight / total, &part);
                }
            }
            cover.slice_mut(s![rows, columns]).mapv_inplace(|count| count + 1.0);
            first += parts.len_of(Axis(0));
        }
        pictures /= &cover.mapv(|count| count.max(1.0)).insert_axis(Axis(2));
        self.painted.insert(id, pictures);
        Some(())
    }
}
