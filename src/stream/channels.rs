use std::collections::HashMap;

use serde::{Deserialize, Serialize};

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
pub(crate) fn name_key(name: &str) -> String {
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

    /// The position of each name, by its [`name_key`].
    pub(crate) fn index(&self) -> HashMap<String, usize> {
        self.names().iter().enumerate().map(|(position, name)| (name_key(name), position)).collect()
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
