//! A deterministic simulator of a network that is spread over hosts and links.

mod error;
mod placement;
mod scenario;
mod selector;

pub use error::ScenarioError;
pub use placement::Placement;
pub use scenario::Scenario;
