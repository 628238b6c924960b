use std::path::PathBuf;

use super::CheckpointError;
use crate::topology::{FrameError, TopologyError};
use crate::trace::FileError;

/// As the public alias, which has no second parameter so that `destin::Result::Ok(())` settles the type of an async block.
pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a network did not start, refused a call or stopped.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum Error {
    #[error("configuration: {0}")]
    Config(String),
    #[error(transparent)]
    Topology(#[from] TopologyError),
    #[error(transparent)]
    Frame(#[from] FrameError),
    #[error("checkpoint {}: {cause}", path.display())]
    Checkpoint { path: PathBuf, cause: CheckpointError },
    #[error(transparent)]
    File(#[from] FileError),
    #[error("the saved model does not fit this network: {0}")]
    Mismatch(String),
    #[error("the label of row {row} is one class too many: the limit is {limit}")]
    TooManyClasses { row: u64, limit: usize },
    #[error("node {node} panicked at row {row}: {message}")]
    Panicked { node: String, row: u64, message: String },
    #[error("a message from {from} to {to} was lost at row {row}")]
    Lost { from: String, to: String, row: u64 },
    #[error("NATS server {address}: {problem}")]
    Server { address: String, problem: String },
    #[error("no worker answered for {}; start `destin worker` with each name as its --host", hosts.join(", "))]
    NoWorker { hosts: Vec<String> },
    #[error("host {host} has fallen silent: its worker has stopped or cannot reach the server")]
    Silent { host: String },
    #[error("host {host}: {problem}")]
    Host { host: String, problem: String },
    #[error("a network needs a tokio runtime to run on; without one, use `Network::spawn_blocking`")]
    NoRuntime,
    #[error("cannot start the network's thread: {0}")]
    Thread(std::sync::Arc<std::io::Error>),
    #[error("the network has ended")]
    Ended,
    #[error(
        "the network's tasks were stopped before they finished: its runtime was shut down, or lacks the timers it needs"
    )]
    Stopped,
}
