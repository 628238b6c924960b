//! The ways to write that there is no value.

use super::names::{is_in, words};

const MARKS: &[&str] = &[
    "",
    "-",
    "--",
    "---",
    "?",
    "nan",
    "-nan",
    "na",
    "n/a",
    "n.a.",
    "<na>",
    "nat",
    "null",
    "none",
    "nil",
    "missing",
    "\\n",
    "inf",
    "-inf",
    "+inf",
    "infinity",
    "-infinity",
    "#n/a",
    "#div/0!",
    "#name?",
];
/// Loggers' and historians' abbreviations, without their punctuation.
const CODES: &str = "m mm nd nv nr ka na nc ol ovr ovf over under ind qnan nan nodata novalue noresult nosample blank empty \
                     void ptcreated scanoff intfshut configure nocomm";
/// A cell that has one of these words and no digit reports the state of a sensor, not a value.
const STATUS_WORDS: &str = "unavailable unknown undefined invalid missing error err fail failed failure fault timeout \
                            offline disconnected shutdown range overrange underrange overflow overload burnout no not";

/// Whether a cell is missing wherever it stands, in a header too.
pub(crate) fn is_missing(cell: &[u8]) -> bool {
    is_spreadsheet_error(cell) || MARKS.iter().any(|word| cell.eq_ignore_ascii_case(word.as_bytes()))
}

/// Whether a cell among numbers stands for a missing one: `unavailable`, `I/O Timeout`, `MM`, `***`. In a header these
/// could be names.
pub(crate) fn is_status(cell: &[u8]) -> bool {
    let text = String::from_utf8_lossy(cell);
    let words = words(&text);
    // A lone "no" is the other half of "yes", and every bad quality code of OPC starts with "Bad".
    let is_phrase = words != ["no"] && words.iter().any(|word| is_in(STATUS_WORDS, word));
    let is_code = words.is_empty() || is_in(CODES, &words.concat()) || text.starts_with("Bad") || text == "BAD";
    !text.contains(char::is_numeric) && (is_phrase || is_code)
}

/// A spreadsheet's `#SPILL!` and the like, or the `#####` of a column that was too narrow.
fn is_spreadsheet_error(cell: &[u8]) -> bool {
    match cell {
        [b'#', name @ .., b'!'] => !name.is_empty() && name.iter().all(u8::is_ascii_alphabetic),
        _ => cell.len() >= 4 && cell.iter().all(|&byte| byte == b'#'),
    }
}
