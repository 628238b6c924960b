//! Single readings, and the rows that they make.

pub mod assets;
pub mod census;
pub mod channels;
pub mod keyed;
pub mod rows;
pub mod series;
pub mod survey;
pub mod watched;
