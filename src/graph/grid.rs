//! The pyramid of nodes over an image.

use serde::{Deserialize, Deserializer, Serialize};

use super::dag::{MAX_LAYERS, MAX_NODES, NodeSpec};
use super::error::GraphError;
use super::region::Region;
use crate::kinds::View;
use crate::model::Settings;
use crate::stream::Channels;

const LEAF_PATCH: usize = 4;
const UPPER_PATCH: usize = 2;
const STATES: usize = 32;
/// Beliefs are mostly 0 or 1, so to a narrow state any one child that differs would make a novel pattern.
const UPPER_RESOLUTION: f32 = 0.2;
/// Unless the patches are chosen, frames shrink until they have no more pixels than this: 4,096 leaves.
const DEFAULT_PIXELS: usize = 256 * 256;
const MAX_SHRINK: usize = 256;
/// Bounds the memory that heavy overlap can ask for.
const MAX_INPUTS: usize = 1 << 26;

/// A pyramid of nodes over an image: the `[grid]` table of the configuration.
///
/// The lists go from the leaves up. Layers are added until one node is left.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Grid {
    /// The side of a node's field: in pixels for a leaf, in children above. Past the list, 4 for leaves and 2 above.
    #[serde(deserialize_with = "list")]
    pub patch: Vec<usize>,
    /// The distance between neighbouring fields, which overlap where it is below `patch`. Past the list, `patch`.
    #[serde(deserialize_with = "list")]
    pub stride: Vec<usize>,
    /// The states of each node. The last entry also holds for the layers above it. By default 32.
    #[serde(deserialize_with = "list")]
    pub states: Vec<usize>,
    /// What leaves see. By default [`View::PIXELS`], or [`View::RAW`] where the pixels are named channels.
    pub view: Option<View>,
    /// Each square of this many pixels a side is averaged into one before the leaves see it. By default 1 if `patch` is
    /// given, and otherwise the least that leaves 65,536 pixels or fewer.
    pub shrink: Option<usize>,
    /// The pixels in a row, for an input whose columns are the pixels, row after row.
    pub width: Option<usize>,
    /// The rows of such an input.
    pub height: Option<usize>,
    /// The values of each pixel. By default, as many as the columns allow.
    pub depth: Option<usize>,
}

fn list<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<usize>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "expected a whole number, or a list with one for each layer")]
    enum List {
        One(usize),
        Many(Vec<usize>),
    }
    Ok(match List::deserialize(deserializer)? {
        List::One(number) => vec![number],
        List::Many(numbers) => numbers,
    })
}

fn refuse<T>(problem: impl Into<String>) -> Result<T, GraphError> {
    Err(GraphError::Grid(problem.into()))
}

impl Grid {
    /// This grid with every choice that depends on the input written out, and the input as an image.
    pub(crate) fn fit(mut self, input: &Channels) -> Result<(Self, Channels), GraphError> {
        let (width, height, depth) = match (input, self.width, self.height) {
            (&Channels::Pixels { width, height, depth }, ..) => (width, height, depth),
            (_, Some(width @ 1..), Some(height @ 1..)) => {
                self.view.get_or_insert(View::RAW);
                (width, height, self.depth.unwrap_or(input.count() / width / height).max(1))
            }
            _ => return refuse("the input is not an image; if its columns are pixels, give width and height"),
        };
        let wanted = Channels::Pixels {
            width: *self.width.get_or_insert(width),
            height: *self.height.get_or_insert(height),
            depth: *self.depth.get_or_insert(depth),
        };
        if wanted.count() != input.count() || wanted != (Channels::Pixels { width, height, depth }) {
            return refuse(format!("it takes {wanted}, and the input has {input}"));
        }
        self.view.get_or_insert(View::PIXELS);
        let suffices = |shrink: &usize| width.div_ceil(*shrink) * height.div_ceil(*shrink) <= DEFAULT_PIXELS;
        let least = if self.patch.is_empty() { (1..MAX_SHRINK).find(suffices).unwrap_or(MAX_SHRINK) } else { 1 };
        if !(1..=MAX_SHRINK).contains(self.shrink.get_or_insert(least)) {
            return refuse(format!("shrink must be from 1 to {MAX_SHRINK}"));
        }
        Ok((self, wanted))
    }

    /// The nodes of a fitted grid, and the image that its leaves read.
    pub(crate) fn nodes(&self) -> Result<(Vec<NodeSpec>, Channels), GraphError> {
        let [full_width, full_height, depth, shrink] = self.sizes();
        let (mut width, mut height) = (full_width.div_ceil(shrink), full_height.div_ceil(shrink));
        let channels = Channels::Pixels { width, height, depth };
        let (mut nodes, mut regions, mut below) = (Vec::new(), Vec::<Region>::new(), 0);
        for layer in 0..MAX_LAYERS {
            let fields = self.fields(layer, width, height)?;
            GraphError::check_limit("nodes", nodes.len() + fields.len() * fields[0].len(), MAX_NODES)?;
            let states = self.states.get(layer).or(self.states.last()).copied().unwrap_or(STATES);
            let first = nodes.len();
            for field in fields.iter().flatten() {
                let cells = field.cells(width);
                if layer == 0 {
                    let region = field.enlarged(shrink, full_width, full_height);
                    let values = cells.flat_map(|pixel| pixel * depth..(pixel + 1) * depth).collect();
                    let view = self.view.unwrap_or(View::PIXELS);
                    let model = Settings { states, ..Settings::default() };
                    nodes.push(NodeSpec { model, ..NodeSpec::leaf(region.to_string(), values, view) });
                    regions.push(region);
                } else {
                    let children: Vec<usize> = cells.map(|cell| below + cell).collect();
                    let region = regions[children[0]].up_to(regions[children[children.len() - 1]]);
                    let name = format!("layer{layer}/{region}");
                    let model = Settings { states, resolution: UPPER_RESOLUTION, ..Settings::default() };
                    nodes.push(NodeSpec { model, ..NodeSpec::parent(name, children, View::BELIEFS) });
                    regions.push(region);
                }
            }
            (below, width, height) = (first, fields[0].len(), fields.len());
            if width * height == 1 {
                return Ok((nodes, channels));
            }
        }
        refuse(format!("its strides do not lead to one node within the limit of {MAX_LAYERS} layers"))
    }

    /// Whether leaves take each value for a byte.
    pub(crate) fn reads_bytes(&self) -> bool {
        self.view.is_some_and(|view| view == View::PIXELS || view == View::CONTRAST)
    }

    /// The input's width, height and depth, and the factor by which it shrinks.
    pub(crate) fn sizes(&self) -> [usize; 4] {
        [self.width, self.height, self.depth, self.shrink].map(|size| size.unwrap_or(1))
    }

    /// A layer's fields, row by row. All have one size, so the last of a row or column moves back to fit.
    fn fields(&self, layer: usize, width: usize, height: usize) -> Result<Vec<Vec<Region>>, GraphError> {
        let patch = self.patch.get(layer).copied().unwrap_or(if layer == 0 { LEAF_PATCH } else { UPPER_PATCH });
        let stride = self.stride.get(layer).copied().unwrap_or(patch);
        if !(1..=patch).contains(&stride) {
            return refuse(format!("layer {layer} has stride {stride}, which must be from 1 to its patch, {patch}"));
        }
        let count = |length: usize| length.saturating_sub(patch).div_ceil(stride) + 1;
        let field = |column: usize, row: usize| Region {
            x: (column * stride).min(width.saturating_sub(patch)),
            y: (row * stride).min(height.saturating_sub(patch)),
            width: patch.min(width),
            height: patch.min(height),
        };
        let (columns, rows, values) = (count(width), count(height), if layer == 0 { self.sizes()[2] } else { 1 });
        GraphError::check_limit("nodes", columns * rows, MAX_NODES)?;
        let inputs = columns * rows * patch.min(width) * patch.min(height) * values;
        GraphError::check_limit("inputs in one layer", inputs, MAX_INPUTS)?;
        Ok((0..rows).map(|row| (0..columns).map(|column| field(column, row)).collect()).collect())
    }
}
