//! Hosts, links and faults, as a file or a program describes them.

mod builder;
mod description;
mod error;
mod settings;
mod tables;
mod units;

pub use description::Scenario;
pub use error::ScenarioError;
pub use tables::{Distribution, Fault, Host, Link};

pub(super) use settings::NetworkSettings;
pub(super) use tables::Energy;
pub(super) use units::{Interval, Rate};
