//! For images: where in the frame the surprise was, and what the states have learned.

use destin::topology::Channels;
use destin::{Outcome, Snapshot};
use ndarray::Axis;
use serde_json::{Value, json};

use super::embed::short;

const FRAME_SIDE: usize = 256;
const MAP_SIDE: usize = 128;
const STATE_SIDE: usize = 32;
const STATES_SHOWN: usize = 32;
const LAYERS_SHOWN: usize = 8;

/// Each node's usual surprise, and the frame with the highest score, or the last if warm-up never ended.
#[derive(Default)]
pub struct Heat {
    sums: Vec<f64>,
    frames: f64,
    peak: Option<Outcome>,
}

impl Heat {
    pub fn new(channels: &Channels) -> Option<Self> {
        matches!(channels, Channels::Pixels { .. }).then(Self::default)
    }

    pub fn add(&mut self, result: &Outcome) {
        if !result.complete {
            return;
        }
        self.sums.resize(result.surprises().len(), 0.0);
        self.sums.iter_mut().zip(result.surprises()).for_each(|(sum, &surprise)| *sum += f64::from(surprise));
        self.frames += 1.0;
        if self.peak.as_ref().is_none_or(|peak| !peak.warm || result.score > peak.score) {
            self.peak = Some(result.clone());
        }
    }

    pub fn to_json(&self) -> Option<Value> {
        let peak = self.peak.as_ref()?;
        // A large image has been shrunk to the graph's size by the time a result holds it.
        let &Channels::Pixels { width, height, depth } = peak.graph().channels() else { return None };
        let usual = |node: usize| self.sums[node] / self.frames;
        Some(json!({
            "row": peak.row,
            "warm": peak.warm,
            "frame": picture([width, height, depth], FRAME_SIDE, |x, y, colour| peak.value((y * width + x) * depth + colour) as u8),
            "peak": map(peak, |node| f64::from(peak.surprises()[node]) - usual(node)),
            "usual": map(peak, usual),
        }))
    }
}

/// A value for each leaf, laid over the frame. Where leaves share a cell, the highest shows.
fn map(result: &Outcome, value: impl Fn(usize) -> f64) -> Option<Value> {
    let graph = result.graph();
    let &Channels::Pixels { width, height, .. } = graph.channels() else { return None };
    let step = width.max(height).div_ceil(MAP_SIDE);
    let (columns, rows) = (width.div_ceil(step), height.div_ceil(step));
    let mut cells = vec![f64::NAN; columns * rows];
    for leaf in (0..graph.nodes().len()).filter(|&node| graph.layer(node) == 0) {
        let (region, value) = (graph.region(leaf)?, short(value(leaf)));
        for y in region.y / step..(region.y + region.height).div_ceil(step) {
            let row = &mut cells[y * columns..][region.x / step..(region.x + region.width).div_ceil(step)];
            row.iter_mut().for_each(|cell| *cell = cell.max(value));
        }
    }
    Some(json!({ "width": columns, "height": rows, "values": cells }))
}

/// The states of the node in the middle of each layer.
pub fn states(snapshot: &Snapshot) -> Value {
    let graph = snapshot.graph();
    let layer = |layer: usize| {
        let &Channels::Pixels { width, height, .. } = graph.channels() else { return None };
        let distance = |&node: &usize| {
            graph.region(node).map(|at| (2 * at.x + at.width).abs_diff(width) + (2 * at.y + at.height).abs_diff(height))
        };
        let node = (0..graph.nodes().len()).filter(|&node| graph.layer(node) == layer).min_by_key(distance)?;
        let pictures = snapshot.pictures(node)?;
        let (states, height, width, depth) = pictures.dim();
        let state = |state| picture([width, height, depth], STATE_SIDE, |x, y, colour| pictures[(state, y, x, colour)]);
        // A state that has learned nothing is black.
        let is_used = |&state: &usize| pictures.index_axis(Axis(0), state).iter().any(|&sample| sample > 0);
        let shown: Value = (0..states).filter(is_used).take(STATES_SHOWN).map(state).collect();
        Some(
            json!({ "layer": layer, "node": super::embed::clip(&graph.nodes()[node].name), "states": states, "pictures": shown }),
        )
    };
    (0..graph.layers().min(LAYERS_SHOWN)).filter_map(layer).collect()
}

/// An image in grey or in three colours, in hexadecimal, with no side longer than `side`.
fn picture([width, height, depth]: [usize; 3], side: usize, sample: impl Fn(usize, usize, usize) -> u8) -> Value {
    let (step, colours) = (width.max(height).div_ceil(side), if depth >= 3 { 3 } else { 1 });
    let pixels = (0..height).step_by(step).flat_map(|y| (0..width).step_by(step).map(move |x| (x, y)));
    let samples = pixels.flat_map(|(x, y)| (0..colours).map(move |colour| (x, y, colour)));
    let hex: String = samples.map(|(x, y, colour)| format!("{:02x}", sample(x, y, colour))).collect();
    json!({ "width": width.div_ceil(step), "height": height.div_ceil(step), "colours": colours, "hex": hex })
}
