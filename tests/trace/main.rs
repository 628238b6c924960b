//! Traces, recordings and diagnostics, of live and simulated runs.

mod beliefs;
mod capture;
#[cfg(feature = "cli")]
mod command;
#[cfg(feature = "cli")]
mod exports;
mod files;
mod frames;
mod json;
mod messages;
mod perfetto;
#[cfg(feature = "cli")]
#[allow(dead_code)]
#[path = "../cli/process.rs"]
mod process;
mod replay;
#[allow(dead_code)]
#[path = "../runtime/support.rs"]
mod runtime;
mod subscriber;
mod support;
