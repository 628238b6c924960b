//! The process that has the input and the results.

mod coordinator;
mod deployment;

pub use deployment::Deployment;
