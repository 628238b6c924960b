use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A trace or recording that cannot be read or written.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{}: {problem}", path.display())]
#[non_exhaustive]
pub struct FileError {
    /// The file.
    pub path: PathBuf,
    /// What is wrong.
    pub problem: Problem,
}

/// What is wrong with a trace or recording.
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
    #[error("damaged")]
    Damaged,
    #[error("frame {frame} is not in this trace: {reason}")]
    NoFrame { frame: u64, reason: String },
    #[error("its run had learners of its own, which only a program that has them can replay")]
    Learners,
    #[error("{node} computes something else at row {row} than was recorded: was it recorded by another release?")]
    Diverged { node: String, row: u64 },
}

impl From<io::Error> for Problem {
    fn from(error: io::Error) -> Self {
        Self::Io(Arc::new(error))
    }
}

impl Problem {
    pub(crate) fn at(self, path: &Path) -> FileError {
        FileError { path: path.into(), problem: self }
    }
}
