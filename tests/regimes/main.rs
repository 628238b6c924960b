//! Regimes and labels.

mod classifier;
mod labels;
mod states;
mod support;
