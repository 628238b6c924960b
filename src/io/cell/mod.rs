//! What one cell or column name means.

pub mod names;
pub mod number;
pub mod time;
