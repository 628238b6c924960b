//! Sensors on workers. A worker reads its own host's input, and the run joins the rows of all hosts into its own.

mod gatherer;
mod join;
mod sender;

pub(super) use gatherer::gather;
pub(super) use sender::send_input;
