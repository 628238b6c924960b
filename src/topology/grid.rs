use serde::{Deserialize, Serialize};

use super::{Channels, MAX_NODES, NodeSpec, TopologyError, View};
use crate::model::Settings;

/// A pyramid of nodes over an image: the `[grid]` table of the configuration.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Grid {
    /// The side of a leaf's patch, in pixels.
    pub patch: usize,
    /// The side of a parent's field, in children.
    pub fan_in: usize,
}

impl Default for Grid {
    fn default() -> Self {
        Self { patch: 4, fan_in: 2 }
    }
}

impl Grid {
    pub(crate) fn nodes(&self, channels: &Channels) -> Result<Vec<NodeSpec>, TopologyError> {
        let &Channels::Pixels { mut width, mut height, depth } = channels else {
            return Err(TopologyError::Grid("the input is not an image".into()));
        };
        if self.patch == 0 || self.fan_in < 2 {
            return Err(TopologyError::Grid("patch must be at least 1 and fan_in at least 2".into()));
        }
        TopologyError::check_limit("nodes", width.div_ceil(self.patch) * height.div_ceil(self.patch), MAX_NODES)?;
        let (mut nodes, mut below) = (Vec::new(), 0);
        let model = Settings { states: 32, ..Settings::default() };
        for layer in 0.. {
            let side = if layer == 0 { self.patch } else { self.fan_in };
            let (first, columns, rows) = (nodes.len(), width.div_ceil(side), height.div_ceil(side));
            for (row, column) in (0..rows).flat_map(|row| (0..columns).map(move |column| (row, column))) {
                let cells = (row * side..height.min((row + 1) * side))
                    .flat_map(|y| (column * side..width.min((column + 1) * side)).map(move |x| y * width + x));
                let name = format!("layer{layer}/{column},{row}");
                nodes.push(if layer == 0 {
                    let values = cells.flat_map(|pixel| pixel * depth..(pixel + 1) * depth);
                    NodeSpec::leaf(name, values.collect(), View::Pixels, model.clone())
                } else {
                    NodeSpec::parent(name, cells.map(|cell| below + cell).collect(), View::Beliefs, model.clone())
                });
            }
            (below, width, height) = (first, columns, rows);
            if columns * rows == 1 {
                break;
            }
        }
        Ok(nodes)
    }
}
