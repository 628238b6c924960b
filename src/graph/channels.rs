//! The limits on the input of a network.

use super::error::GraphError;
use crate::stream::Channels;

const MAX_CHANNELS: usize = 100_000;
const MAX_PIXEL_VALUES: usize = 1 << 26;

impl Channels {
    pub(crate) fn validate(&self) -> Result<(), GraphError> {
        match self {
            _ if self.count() == 0 => return Err(GraphError::Empty),
            Self::Named(names) => GraphError::check_limit("channels", names.len(), MAX_CHANNELS)?,
            Self::Pixels { .. } => GraphError::check_limit("pixel values", self.count(), MAX_PIXEL_VALUES)?,
        }
        let index = self.index();
        match self.names().iter().enumerate().find(|(position, name)| index.get(name) != Some(*position)) {
            Some((_, name)) => Err(GraphError::Duplicate { what: "channels", name: name.clone() }),
            None => Ok(()),
        }
    }
}
