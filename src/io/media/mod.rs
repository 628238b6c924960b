//! Binary inputs: arrays and video.

pub mod array;
pub mod video;
