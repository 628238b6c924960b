//! Hosts, links and faults, as a file or a program describes them to the simulator and to workers.

mod builder;
mod description;
mod error;
mod settings;
mod tables;
mod units;

pub use description::Scenario;
pub use error::ScenarioError;
pub use tables::{Fault, Host, Link};

pub(crate) use description::Transport;
pub(crate) use settings::NetworkSettings;
pub(crate) use tables::{Distribution, Energy};
pub(crate) use units::{Interval, Rate};
