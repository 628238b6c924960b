//! Turns a trace into text, or into the formats of other tools.

mod events;
mod explanation_text;
mod otlp;
mod perfetto;
mod protobuf;
mod statistics_text;

pub use perfetto::Exported;
