//! A process that runs the nodes of one host.

mod clock;
mod listener;
mod session;

pub use listener::Worker;
