//! Turns a trace into text or into a file for Perfetto.

mod explanation_text;
mod perfetto;
mod protobuf;
mod statistics_text;

pub use perfetto::Exported;
