//! Messages as bytes, for links between hosts.
//!
//! Both ends hold the same [`Plan`], so a message names its edge and leaves out all that follows from it. One function
//! writes each kind, either into a buffer or into a counter, so a simulated size is the true one.
//! Frames that repeat the one before are only counted, so a node takes no bytes for those at which it is not due.

mod columns;
mod layout;
mod read;
#[cfg(test)]
mod tests;
mod write;

pub(crate) use columns::ColumnSubset;
pub(crate) use read::{Malformed, Received, decode};
pub(crate) use write::{encode, encode_feed, feed_size, readings_size, size};
