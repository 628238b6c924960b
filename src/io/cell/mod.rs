//! What one cell or column name means.

pub mod missing;
pub mod names;
pub mod number;
pub mod patterns;
pub mod text;
pub mod time;
pub mod time_parser;
mod units;
pub mod value;
