//! How much work a tower does, which falls as the towers of a network grow in number.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Pace {
    /// How many of its samples pass between two updates of a node.
    pub stride: u32,
    /// How many of its child's samples make one of a parent.
    pub factor: u32,
    /// The layers that it then takes to see 256 rows back.
    pub layers: usize,
}

impl Pace {
    /// The pace in a network of so many channels.
    pub fn of(channels: usize) -> Self {
        match channels {
            ..=4 => Self { stride: 1, factor: 2, layers: 5 },
            5..=12 => Self { stride: 2, factor: 2, layers: 5 },
            _ => Self { stride: 4, factor: 4, layers: 3 },
        }
    }

    /// Whether a pace that was loaded can be kept.
    pub fn is_valid(self) -> bool {
        [1, 2, 4].contains(&self.stride) && [2, 4].contains(&self.factor)
    }
}
