//! Building blocks that several kinds, or the readout, use.

mod blend;
mod bounds;
mod forecast;
mod pool;
mod regression;
mod signal;
mod signals;
mod startup;
mod trend;

pub(crate) use blend::{Blend, Lesson, dot};
pub(crate) use bounds::Bounds;
pub(crate) use forecast::Forecaster;
pub(crate) use pool::Pool;
pub(crate) use regression::Regression;
pub(crate) use signal::{Sample, Signal};
pub(crate) use signals::{Samples, Signals};
pub(crate) use startup::StartupFilter;
pub(crate) use trend::{Stride, Trend};
