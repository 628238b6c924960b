//! Text with one record on each line: CSV and its dialects, and JSON Lines.

mod date_parts;
mod decimals;
mod delimited;
mod header;
pub mod json;
mod json_lines;
pub mod layout;
mod lines;
pub mod open;
pub mod order;
pub mod ramps;
pub mod record;
pub mod text_columns;
pub mod times;
pub mod wide;
