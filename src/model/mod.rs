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

mod clustering;
mod error;
mod insight;
mod last_frame;
mod node;
mod settings;
mod transitions;

pub use crate::numeric::{exp, ln};
pub use clustering::{Clustering, Shared};
pub use error::ModelError;
pub use node::{Node, Step};
pub use settings::{Predictor, Settings, Shape, State};
pub use transitions::{Advice, Transitions};

pub(crate) use insight::Insight;
pub(crate) use settings::{MAX_STATES, Rescale};
