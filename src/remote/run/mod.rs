//! The process that has the input and the results.

mod coordinator;
mod deployment;
mod progress;

pub use deployment::Deployment;
