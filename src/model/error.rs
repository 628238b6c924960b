//! What can go wrong in the model, and the saved form of its parts.

use serde::{Serialize, de::DeserializeOwned};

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

pub(super) fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(value).expect("numbers and sequences of known length always encode")
}

/// Reads all of `bytes` as a value that passes `fits`.
pub(super) fn decode<T: DeserializeOwned>(
    part: &'static str,
    bytes: &[u8],
    fits: impl FnOnce(&T) -> bool,
) -> Result<T, ModelError> {
    match postcard::take_from_bytes(bytes) {
        Ok((value, [])) if fits(&value) => Ok(value),
        _ => Err(ModelError::Damaged(part)),
    }
}
