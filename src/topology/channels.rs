use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::TopologyError;

/// The most named channels that a network can have.
pub const MAX_CHANNELS: usize = 100_000;
const MAX_PIXEL_VALUES: usize = 1 << 26;

/// What the values of a frame stand for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Channels {
    /// One value per sensor.
    Named(Vec<String>),
    /// An image, row by row, with the colours of a pixel side by side.
    Pixels {
        /// Pixels in a row.
        width: usize,
        /// Rows.
        height: usize,
        /// Values in a pixel.
        depth: usize,
    },
}

/// The form in which channel names are compared and ordered.
pub(crate) fn key(name: &str) -> String {
    name.trim().to_lowercase()
}

impl Channels {
    /// The number of values in a frame.
    pub fn count(&self) -> usize {
        match *self {
            Self::Named(ref names) => names.len(),
            Self::Pixels { width, height, depth } => width.saturating_mul(height).saturating_mul(depth),
        }
    }

    /// The channels' names. Pixels have none.
    pub fn names(&self) -> &[String] {
        match self {
            Self::Named(names) => names,
            Self::Pixels { .. } => &[],
        }
    }

    /// The position of each name, by its [`key`].
    pub(crate) fn index(&self) -> HashMap<String, usize> {
        self.names().iter().enumerate().map(|(position, name)| (key(name), position)).collect()
    }

    pub(crate) fn validate(&self) -> Result<(), TopologyError> {
        match self {
            _ if self.count() == 0 => return Err(TopologyError::Empty),
            Self::Named(names) => TopologyError::check_limit("channels", names.len(), MAX_CHANNELS)?,
            Self::Pixels { .. } => TopologyError::check_limit("pixel values", self.count(), MAX_PIXEL_VALUES)?,
        }
        let index = self.index();
        match self.names().iter().enumerate().find(|(position, name)| index[&key(name)] != *position) {
            Some((_, name)) => Err(TopologyError::Duplicate { what: "channels", name: name.clone() }),
            None => Ok(()),
        }
    }
}

impl std::fmt::Display for Channels {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Named(names) => write!(formatter, "{} named channels", names.len()),
            Self::Pixels { width, height, depth } => write!(formatter, "images of {width}x{height}x{depth}"),
        }
    }
}
