//! Formats names, numbers and tables for a terminal. The command compiles this file too.

use std::fmt::Display;

use thousands::Separable;

/// A name from the input, which can neither start a line nor steer the terminal.
pub fn shown(name: impl Display) -> String {
    let is_control =
        |symbol: char| symbol.is_control() || matches!(symbol, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let escape = |symbol: char| if is_control(symbol) { symbol.escape_default().to_string() } else { symbol.into() };
    name.to_string().chars().map(escape).collect()
}

/// Up to a screenful of items, and how many more there are.
pub fn list(items: impl IntoIterator<Item: Display>) -> String {
    let mut items = items.into_iter();
    let first: Vec<_> = items.by_ref().take(50).map(shown).collect();
    match items.count() {
        0 if first.is_empty() => "none".into(),
        0 => first.join(", "),
        more => format!("{} and {more} more", first.join(", ")),
    }
}

/// "1 row", "2 rows".
pub fn count(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", number.separate_with_commas(), if number == 1 { "" } else { "s" })
}

/// Nanoseconds to three figures: "850 ns", "40.0 ms".
pub fn duration(ns: u64) -> String {
    let (size, unit) = [(1e9, "s"), (1e6, "ms"), (1e3, "us")].into_iter().find(|unit| ns as f64 >= unit.0).unzip();
    let value = ns as f64 / size.unwrap_or(1.0);
    let digits = if unit.is_some() { usize::from(value < 100.0) + usize::from(value < 10.0) } else { 0 };
    format!("{value:.digits$} {}", unit.unwrap_or("ns"))
}

/// Lines up rows under their heads: the first `words` columns to the left, and the others to the right.
pub fn table(heads: &[&str], words: usize, rows: impl Iterator<Item = Vec<String>>) -> String {
    let rows = rows.map(|row| row.iter().map(shown).collect());
    let rows: Vec<Vec<String>> = [heads.iter().map(|&head| head.into()).collect()].into_iter().chain(rows).collect();
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths: Vec<usize> = (0..heads.len()).map(width).collect();
    let cell = |(column, (cell, &width)): (usize, (&String, &usize))| match column < words {
        true => format!("{cell:<width$}  "),
        false => format!("{cell:>width$}  "),
    };
    let line = |row: &Vec<String>| row.iter().zip(&widths).enumerate().map(cell).collect::<String>();
    rows.iter().map(|row| line(row).trim_end().to_owned()).collect::<Vec<_>>().join("\n")
}
