//! Names, numbers and JSON in the form in which the page holds them.

use serde::Serialize;

const LONGEST_NAME: usize = 200;

/// A name from the input, at a length that keeps the page small. One that is cut keeps its ends, and a checksum in place of
/// the rest tells it from others.
pub(super) fn clip(name: &str) -> String {
    if name.len() <= LONGEST_NAME {
        return name.into();
    }
    let boundary = |from: usize| (from..).find(|&at| name.is_char_boundary(at)).unwrap_or(from);
    let (head, tail) = (&name[..boundary(LONGEST_NAME / 2)], &name[boundary(name.len() - LONGEST_NAME / 3)..]);
    format!("{head}…{:08x}…{tail}", crc32fast::hash(name.as_bytes()))
}

/// A number at five significant digits, which is all that a plot can show. JSON makes null of NaN.
pub(super) fn short(number: f64) -> f64 {
    format!("{number:.4e}").parse().unwrap_or(f64::NAN)
}

/// Inside a script element only `<` means anything to HTML, and inside JSON it can only be in a string.
pub fn embeddable(data: &impl Serialize) -> String {
    serde_json::to_string(data).unwrap_or_default().replace('<', "\\u003c")
}
