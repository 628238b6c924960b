//! `RUST_LOG`: the library's `tracing` events on standard error.

use std::io::{self, Write};

use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::console::say;

/// Without the variable there is no subscriber, and so no cost.
pub fn start() {
    let Some(filter) = std::env::var("RUST_LOG").ok().filter(|filter| !filter.is_empty()) else { return };
    match filter.parse::<Targets>() {
        Ok(targets) => tracing_subscriber::registry()
            .with(tracing_subscriber::fmt::layer().with_writer(|| Console))
            .with(targets)
            .init(),
        Err(error) => say(format_args!("warning: RUST_LOG is ignored: {error}; try info or destin::fault=debug")),
    }
}

/// Takes a line at a time, and spells out the control characters in names.
struct Console;

impl Write for Console {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        say(crate::console::shown(String::from_utf8_lossy(line).trim_end()));
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
