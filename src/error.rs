use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::graph::GraphError;
use crate::stream::FrameError;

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
    Topology(TopologyError),
    #[error(transparent)]
    Frame(#[from] FrameError),
    #[error(transparent)]
    File(#[from] FileError),
    #[error("the saved model does not fit this network: {0}")]
    Mismatch(String),
    #[error("the label of row {row} is one class too many: the limit is {limit}")]
    TooManyClasses { row: u64, limit: usize },
    #[error(
        "no channel can join a network that is traced, recorded or on several machines, or has images or a graph of its own"
    )]
    FixedChannels,
    #[error("there is no asset named {0:?}")]
    UnknownAsset(String),
    #[error("there is no incident {0}, or it is too old to be remembered")]
    UnknownIncident(u64),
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
    Thread(Arc<io::Error>),
    #[error("the network has ended")]
    Ended,
    #[error(
        "the network's tasks were stopped before they finished: its runtime was shut down, or lacks the timers it needs"
    )]
    Stopped,
}

/// Why a description of a network does not make a graph.
#[derive(Clone, Debug, thiserror::Error)]
#[error(transparent)]
pub struct TopologyError(GraphError);

impl From<GraphError> for Error {
    fn from(error: GraphError) -> Self {
        match error {
            GraphError::Mismatch(problem) => Self::Mismatch(problem),
            error => Self::Topology(TopologyError(error)),
        }
    }
}

/// A checkpoint, trace or recording that cannot be read or written.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{}: {problem}", path.display())]
#[non_exhaustive]
pub struct FileError {
    /// The file.
    pub path: PathBuf,
    /// What is wrong.
    pub problem: Problem,
}

/// What is wrong with a file.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum Problem {
    #[error("{0}")]
    Io(Arc<io::Error>),
    #[error("not a destin {0}")]
    Foreign(&'static str),
    #[error("it has format {found}, and this release reads up to {latest}: upgrade destin")]
    Newer { found: u32, latest: u32 },
    #[error("incomplete: it was cut short, or its run failed or has not ended")]
    Incomplete,
    #[error("it holds a fleet, and not one network: see `--by` and `Network::fleet`")]
    Fleet,
    #[error("truncated")]
    Truncated,
    #[error("damaged: its checksum or its contents are wrong")]
    Damaged,
    #[error("{0}")]
    Contents(String),
    #[error("frame {frame} is not in this trace: {reason}")]
    NoFrame { frame: u64, reason: String },
    #[error("its run had learners of its own, which only a program that has them can replay")]
    Learners,
}

impl From<io::Error> for Problem {
    fn from(error: io::Error) -> Self {
        Self::Io(Arc::new(error))
    }
}

impl Problem {
    pub(crate) fn contents(error: impl ToString) -> Self {
        Self::Contents(error.to_string())
    }

    pub(crate) fn at(self, path: &Path) -> FileError {
        FileError { path: path.into(), problem: self }
    }
}
