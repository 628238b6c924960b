use super::{Error, Result};
use crate::topology::Channels;

/// What was made of an input's columns.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Columns {
    /// The time column.
    pub time: Option<String>,
    /// The channels, in the order of a block's values. Images have none.
    pub channels: Vec<String>,
    /// The other columns, each with the reason why it is left out.
    pub ignored: Vec<(String, &'static str)>,
    /// Whether the rows are images whose values are not bytes, and so have no known range.
    #[doc(hidden)]
    pub raw_pixels: bool,
    pub(crate) image: Option<Channels>,
}

impl Columns {
    pub(crate) fn of_image(width: usize, height: usize, depth: usize, is_bytes: bool) -> Result<Self> {
        let image = Channels::Pixels { width, height, depth };
        image.validate().map_err(|error| Error::Input(format!("{image} are too large: {error}")))?;
        Ok(Self { image: Some(image), raw_pixels: !is_bytes, ..Self::default() })
    }
}
