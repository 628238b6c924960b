use super::{Error, Result};
use crate::topology::Channels;

/// The shape of an input whose rows are images.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Image {
    /// Pixels in a row.
    pub width: usize,
    /// Rows of pixels.
    pub height: usize,
    /// Values in a pixel.
    pub depth: usize,
    /// Whether the values come in [`Block::bytes`](super::Block::bytes), and not as numbers of unknown range.
    pub is_bytes: bool,
}

impl Image {
    pub(super) fn new(width: usize, height: usize, depth: usize, is_bytes: bool) -> Result<Self> {
        let image = Self { width, height, depth, is_bytes };
        let channels = image.channels();
        channels.validate().map_err(|error| Error::Input(format!("{channels} are too large: {error}")))?;
        Ok(image)
    }

    /// The input of a network that takes these images.
    pub fn channels(self) -> Channels {
        Channels::Pixels { width: self.width, height: self.height, depth: self.depth }
    }
}
