//! The actor runtime, through its public handles.

mod equivalence;
mod support;
