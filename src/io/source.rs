use super::{Block, Result};

/// One format's rows.
pub(crate) trait Source: Send {
    /// Adds a row to `block`, leaving `rows` to the caller. False at the end of the input or, unless `wait`, when the
    /// next row has not arrived.
    fn next(&mut self, block: &mut Block, wait: bool) -> Result<bool>;
}
