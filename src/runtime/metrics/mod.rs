//! A stream's figures, through the `metrics` facade.

mod handles;
mod results;

pub use handles::Metrics;
pub(super) use handles::{counter, gauge};
