//! Words for the person at the terminal.

use std::fmt::Display;
use std::io::Write;

pub use crate::text::{count, duration, list, shown, table};

/// Writes a line to standard error. Control characters, which may come from the input, are spelled out.
pub fn say(line: impl Display) {
    // With standard error closed there is nobody to tell.
    std::io::stderr().write_all((printable(&line.to_string()) + "\n").as_bytes()).ok();
}

/// Lines of text with their control characters written as escapes.
pub fn printable(text: &str) -> String {
    text.split('\n').map(shown).collect::<Vec<_>>().join("\n")
}
