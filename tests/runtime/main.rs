//! The actor runtime, through its public handles.

mod blocking;
mod checkpoints;
mod configuration;
mod control;
mod equivalence;
mod faults;
mod overflow;
mod readings;
mod support;
mod wakeups;
