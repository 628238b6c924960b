//! Snapshots on disk: eight bytes of magic, then in little-endian the format (4 bytes), the length of the body (8) and
//! its CRC-32 (4), then the body in postcard.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Error, Result, Snapshot};

const MAGIC: &[u8; 8] = b"DESTINCP";
const HEADER: usize = 24;

/// Why a checkpoint cannot be read or written.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum CheckpointError {
    #[error("{0}")]
    Io(Arc<io::Error>),
    #[error("not a destin checkpoint")]
    Foreign,
    #[error("it has format {0}, and this release reads up to {latest}: upgrade destin", latest = Snapshot::FORMAT)]
    Newer(u32),
    #[error("truncated after {0} bytes")]
    Truncated(usize),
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

impl Snapshot {
    /// The version of the checkpoint format that this release writes.
    pub const FORMAT: u32 = 1;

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
        let mut bytes = postcard::to_extend(self, vec![0; HEADER]).map_err(CheckpointError::Encoding)?;
        let (header, body) = bytes.split_at_mut(HEADER);
        let (length, checksum) = (body.len() as u64, crc32fast::hash(body));
        let fields: [&[u8]; 4] = [MAGIC, &Self::FORMAT.to_le_bytes(), &length.to_le_bytes(), &checksum.to_le_bytes()];
        header.copy_from_slice(&fields.concat());
        Ok(bytes)
    }

    /// Reads the contents of a checkpoint file, and nothing beyond them.
    pub fn read(mut reader: impl Read) -> Result<Self, CheckpointError> {
        let mut take = |count: u64| {
            let mut bytes = Vec::new();
            reader.by_ref().take(count).read_to_end(&mut bytes).map(|_| bytes)
        };
        let header = take(HEADER as u64)?;
        if !header.iter().zip(MAGIC).all(|(found, expected)| found == expected) {
            return Err(CheckpointError::Foreign);
        } else if header.len() < HEADER {
            return Err(CheckpointError::Truncated(header.len()));
        }
        let number = |bytes: &[u8]| bytes.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte));
        let (format, length, checksum) =
            (number(&header[8..12]) as u32, number(&header[12..20]), number(&header[20..]));
        match format {
            0 => return Err(CheckpointError::Damaged("there is no format 0")),
            Self::FORMAT => {}
            newer => return Err(CheckpointError::Newer(newer)),
        }
        let body = take(length)?;
        if (body.len() as u64) < length {
            return Err(CheckpointError::Truncated(HEADER + body.len()));
        } else if u64::from(crc32fast::hash(&body)) != checksum {
            return Err(CheckpointError::Damaged("the checksum does not match"));
        }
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
