//! One DeSTIN node: clustering, transitions and the belief update. Nothing here touches a clock, a task or a file.
//!
//! ```
//! use destin::model::{Node, Settings, Shape};
//!
//! let shape = Shape { states: 4, dimensions: 1, advice: vec![], seed: 0 };
//! let mut node = Node::new(&Settings::default(), &shape);
//! for value in [-1.0, 1.0].repeat(200) {
//!     node.observe(&[value], &[]);
//!     node.learn(&[value], 1.0);
//! }
//! assert!((node.predict(&[], 0) + 1.0).abs() < 0.1);
//! ```

mod advice;
mod centroids;
mod clustering;

mod error;
mod frame;

mod node;
mod parts;
mod recurrent;
mod settings;
mod table;
mod traits;

pub use crate::numeric::math::{exp, ln};
pub use error::ModelError;
pub use node::{Node, Step};
pub use parts::Shared;
pub use settings::{Predictor, Settings, Shape};
pub use traits::{Advice, Clustering, Transitions};

pub(crate) use crate::numeric::math::ln_in_range;
pub(crate) use node::Rescale;

/// The index of one of a node's states.
pub type State = u16;

/// The most states that a node can have.
pub const MAX_STATES: usize = 1024;
