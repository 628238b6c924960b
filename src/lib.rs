//! An actor runtime for DeSTIN.

#[cfg(feature = "io")]
pub mod io;
pub mod model;
