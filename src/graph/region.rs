use std::fmt;

use super::dag::{Graph, NodeId};
use crate::stream::Channels;

/// A rectangle of pixels. It displays as the columns and rows that it covers, such as `x8-11 y0-3`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Region {
    /// The first column, from 0 at the left.
    pub x: usize,
    /// The first row, from 0 at the top.
    pub y: usize,
    /// The number of columns.
    pub width: usize,
    /// The number of rows.
    pub height: usize,
}

impl Region {
    /// The positions of its pixels in an image that is `width` wide, row by row.
    pub(crate) fn cells(self, width: usize) -> impl Iterator<Item = usize> {
        (self.y..self.y + self.height).flat_map(move |y| y * width + self.x..y * width + self.x + self.width)
    }

    /// From this region's top left corner to the bottom right corner of `last`.
    pub(super) fn up_to(self, last: Self) -> Self {
        let (right, bottom) = (last.x + last.width, last.y + last.height);
        Self { width: right.saturating_sub(self.x), height: bottom.saturating_sub(self.y), ..self }
    }

    /// The same place in an image of `width` by `height` that is `factor` times as large.
    pub(super) fn enlarged(self, factor: usize, width: usize, height: usize) -> Self {
        let (x, y) = (self.x * factor, self.y * factor);
        Self { x, y, width: (self.width * factor).min(width - x), height: (self.height * factor).min(height - y) }
    }
}

impl fmt::Display for Region {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "x{}-{} y{}-{}", self.x, self.x + self.width - 1, self.y, self.y + self.height - 1)
    }
}

impl Graph {
    /// The pixels that a node covers, if the graph reads images. They are those of [`channels`](Self::channels),
    /// which is the image after any shrinking. A node's name gives its place in the input.
    pub fn region(&self, node: NodeId) -> Option<Region> {
        let (&Channels::Pixels { width, depth, .. }, spec) = (self.channels(), self.nodes().get(node)?) else {
            return None;
        };
        let pixel =
            |&channel: &usize| Region { x: channel / depth % width, y: channel / depth / width, width: 1, height: 1 };
        let mut parts = spec.channels.iter().map(pixel);
        match (spec.children.first(), spec.children.last()) {
            (Some(&first), Some(&last)) => Some(self.region(first)?.up_to(self.region(last)?)),
            _ => parts.next().map(|first| first.up_to(parts.next_back().unwrap_or(first))),
        }
    }
}
