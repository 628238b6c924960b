//! Snapshots on disk: an opening and one sealed body in postcard, written so that a crash leaves the old file whole.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Error, Result, Snapshot};
use crate::trace::Problem;
use crate::trace::framing::{Format, Seal};

const FORMAT: Format = Format { name: "checkpoint", magic: b"DESTINCP", version: 1 };

/// Why a checkpoint cannot be read or written.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum CheckpointError {
    #[error("{0}")]
    Io(Arc<io::Error>),
    #[error("not a destin checkpoint")]
    Foreign,
    #[error("it has format {0}, and this release reads up to {latest}: upgrade destin", latest = FORMAT.version)]
    Newer(u32),
    #[error("truncated")]
    Truncated,
    #[error("damaged: {0}")]
    Damaged(&'static str),
    #[error("cannot be encoded: {0}")]
    Encoding(postcard::Error),
}

impl From<io::Error> for CheckpointError {
    fn from(error: io::Error) -> Self {
        Self::Io(Arc::new(error))
    }
}

/// What a fault in the framing means for a checkpoint.
fn unframed(problem: Problem) -> CheckpointError {
    match problem {
        Problem::Io(error) => CheckpointError::Io(error),
        Problem::Foreign(_) => CheckpointError::Foreign,
        Problem::Newer { found, .. } => CheckpointError::Newer(found),
        Problem::Incomplete => CheckpointError::Truncated,
        _ => CheckpointError::Damaged("the checksum does not match"),
    }
}

impl Snapshot {
    /// Reads a checkpoint file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        at(path.as_ref(), |path| Self::read(File::open(path)?))
    }

    /// Writes a checkpoint file. Whenever the process or the power fails, `path` holds either the old file or the new.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        at(path.as_ref(), |path| {
            let bytes = self.to_bytes()?;
            let mut draft = Draft::beside(path, "unfinished")?;
            draft.file.write_all(&bytes)?;
            Ok(draft.commit()?)
        })
    }

    /// The contents of a checkpoint file.
    pub fn to_bytes(&self) -> Result<Vec<u8>, CheckpointError> {
        let header = [FORMAT.opening(), vec![0; Seal::SIZE]].concat();
        let start = header.len();
        let mut bytes = postcard::to_extend(self, header).map_err(CheckpointError::Encoding)?;
        let seal = Seal::of(&bytes[start..]);
        bytes[start - Seal::SIZE..start].copy_from_slice(&seal.to_bytes());
        Ok(bytes)
    }

    /// Reads the contents of a checkpoint file, and nothing beyond them.
    pub fn read(mut reader: impl Read) -> Result<Self, CheckpointError> {
        let mut body = Vec::new();
        let seal = FORMAT.open(&mut reader).and_then(|()| Seal::read(&mut reader));
        seal.and_then(|seal| seal.open(&mut reader, &mut body)).map_err(unframed)?;
        let snapshot = postcard::from_bytes(&body).ok().filter(Self::is_consistent);
        snapshot.ok_or(CheckpointError::Damaged("its contents do not describe a network"))
    }
}

/// Fails now if a checkpoint could not be written later. It leaves alone the draft of a process that is still saving.
pub(super) fn check_writable(path: &Path) -> Result<()> {
    at(path, |path| Ok(Draft::beside(path, "probe").map(drop)?))
}

fn at<T>(path: &Path, action: impl FnOnce(&Path) -> Result<T, CheckpointError>) -> Result<T> {
    action(path).map_err(|cause| Error::Checkpoint { path: path.into(), cause })
}

/// A file that replaces `target` once it is whole. Its name is fixed, so that crashes leave at most one behind.
struct Draft {
    file: File,
    path: PathBuf,
    target: PathBuf,
}

impl Draft {
    fn beside(target: &Path, suffix: &str) -> io::Result<Self> {
        let target = fs::canonicalize(target).or_else(|_| std::path::absolute(target))?;
        let existing = fs::metadata(&target).ok();
        let name = target.file_name().filter(|_| existing.as_ref().is_none_or(fs::Metadata::is_file));
        let name = name.ok_or_else(|| io::Error::other("not a regular file"))?;
        let path = target.with_file_name(format!(".{}.{suffix}", name.display()));
        let _ = fs::remove_file(&path);
        let draft = Self { file: File::create_new(&path)?, path, target };
        if let Some(existing) = existing {
            draft.file.set_permissions(existing.permissions())?;
        }
        Ok(draft)
    }

    fn commit(self) -> io::Result<()> {
        self.file.sync_all()?;
        fs::rename(&self.path, &self.target)?;
        match self.target.parent() {
            Some(folder) if cfg!(unix) => File::open(folder)?.sync_all(),
            _ => Ok(()),
        }
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}
