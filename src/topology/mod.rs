//! The graph of nodes, the builders that make one, and what each node sees.

mod assembler;
mod channels;
mod custom;
mod error;
mod frames;
mod graph;
mod grid;
mod hierarchy;
mod layers;
mod pixels;
mod readings;
mod region;
mod scan;
mod sensors;
mod view;

pub use channels::{Channels, MAX_CHANNELS};
pub use custom::CustomNode;
pub use error::{FrameError, TopologyError};
pub use frames::{Frames, Time};
pub use graph::{Graph, MAX_LAYERS, MAX_NODES, NodeId, NodeSpec};
pub use grid::Grid;
pub use layers::Layers;
pub use readings::{Combine, Readings};
pub use region::Region;
pub use scan::Scan;
pub use view::View;

pub(crate) use assembler::{Assembler, LONG_GAP, Reading};
pub(crate) use channels::key;
pub(crate) use custom::custom;
pub(crate) use frames::Values;
pub(crate) use graph::Edge;
pub(crate) use hierarchy::motions;
pub(crate) use sensors::sensors;
pub(crate) use view::{Glimpse, Pool, Preview, Relations, Viewer, approach, follow, greater, lesser, sum_over};
