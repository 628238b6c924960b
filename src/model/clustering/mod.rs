//! `Pr(o | s')`: the states of a node.

mod centroids;
mod custom;
mod gaussians;
mod likelihood;

pub use custom::Clustering;
pub use likelihood::Shared;

pub(crate) use centroids::{IMPOSSIBLE, Nearest};
pub(crate) use gaussians::Gaussians;
pub(crate) use likelihood::Likelihood;
