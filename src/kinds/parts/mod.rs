//! Building blocks that several kinds, or the readout, use.

mod forecast;
mod pool;
mod startup;
mod trend;

pub(crate) use forecast::Forecaster;
pub(crate) use pool::Pool;
pub(crate) use startup::StartupFilter;
pub(crate) use trend::{Stride, Trend};
