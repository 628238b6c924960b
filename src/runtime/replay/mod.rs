//! Runs a recording again.

mod free;
mod player;

pub use player::{Difference, Replay};
