//! What can go wrong in the model.

use serde::de::DeserializeOwned;

use crate::record::from_postcard;

/// Settings or saved bytes that a node cannot use.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ModelError {
    /// A setting is outside its range.
    #[error("`{name}` must be {allowed}")]
    Setting {
        /// The setting's key.
        name: &'static str,
        /// The values that it can take.
        allowed: &'static str,
    },
    /// Saved bytes are damaged, or come from a node of another shape. The text names the part.
    #[error("the saved {0} cannot be loaded: damaged, or from a node of another shape")]
    Damaged(&'static str),
}

/// Reads all of `bytes` as a value that passes `fits`.
pub(crate) fn load_part<T: DeserializeOwned>(
    part: &'static str,
    bytes: &[u8],
    fits: impl FnOnce(&T) -> bool,
) -> Result<T, ModelError> {
    from_postcard(bytes).filter(fits).ok_or(ModelError::Damaged(part))
}
