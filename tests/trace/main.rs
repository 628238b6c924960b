//! Traces, recordings and diagnostics, of live and simulated runs.

mod capture;
#[cfg(feature = "cli")]
mod command;
mod files;
mod frames;
mod json;
mod messages;
mod perfetto;
mod replay;
#[allow(dead_code)]
#[path = "../runtime/support.rs"]
mod runtime;
mod subscriber;
mod support;
