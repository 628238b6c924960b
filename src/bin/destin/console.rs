//! Words for the person at the terminal.

use std::fmt::Display;
use std::io::Write;

/// Writes a line to standard error. Control characters, which may come from the input, are spelled out.
pub fn say(line: impl Display) {
    // With standard error closed there is nobody to tell.
    std::io::stderr().write_all((printable(&line.to_string()) + "\n").as_bytes()).ok();
}

pub fn printable(text: &str) -> String {
    let spelled = |symbol: char| symbol.is_control() && symbol != '\n';
    text.chars()
        .map(|symbol| if spelled(symbol) { symbol.escape_default().to_string() } else { symbol.into() })
        .collect()
}

/// Up to a screenful of items, and how many more there are.
pub fn list(items: impl IntoIterator<Item: Display>) -> String {
    let mut items = items.into_iter();
    let shown: Vec<_> = items.by_ref().take(50).map(|item| item.to_string()).collect();
    match items.count() {
        0 if shown.is_empty() => "none".into(),
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// "1 row", "2 rows".
pub fn count(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", indicatif::HumanCount(number), if number == 1 { "" } else { "s" })
}
