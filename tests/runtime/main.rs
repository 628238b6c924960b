//! The actor runtime, through its public handles.

mod blocking;
mod checkpoints;
mod configuration;
mod control;
mod equivalence;
mod faults;
mod formats;
mod kinds;
mod overflow;
mod readings;
mod sequential;
mod support;
mod wakeups;
