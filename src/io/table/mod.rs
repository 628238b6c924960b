//! Text with one record on each line: CSV and its dialects, and JSON Lines.

mod decimals;
mod delimited;
mod header;
pub mod json;
pub mod layout;
mod lines;
pub mod open;
pub mod record;
pub mod stamps;
pub mod wide;
