//! The graph of nodes: its builders, its growth from a saved one, and its placement on hosts.

mod channels;
mod custom;
mod dag;
mod error;
mod grid;
mod growth;
mod layers;
mod overrides;
mod placement;
mod region;
mod sensors;

pub use custom::CustomNode;
pub use dag::{Graph, NodeId, NodeSpec};
pub use grid::Grid;
pub use layers::Layers;
pub use overrides::SettingValue;
pub use region::Region;

pub(crate) use dag::Edge;
pub(crate) use error::GraphError;
pub(crate) use growth::Blueprint;
pub(crate) use placement::{Each, HostGroup, Placement, PlacementError, matching_names};
pub(crate) use sensors::FaultParts;
