//! Single readings, and the rows that they make.

pub mod channels;
pub mod long;
pub mod rows;
