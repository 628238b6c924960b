//! Snapshots on disk: an opening, and one body in postcard with its length and checksum.

use std::fs::File;
use std::io::{Read, Write};
use std::path::Path;

use super::atomic::SaveLock;
use super::body::Body;
use super::fleet::holds_fleet;
use super::format1::migrate_body;
use super::framing::{BodyHeader, Format, at};
use super::snapshot::Snapshot;
use crate::error::{Problem, Result};
use crate::record::from_postcard;

const FORMAT: Format = Format { name: "checkpoint", magic: b"DESTINCP", version: 2 };

impl Snapshot {
    /// Reads a checkpoint file of any released format.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        at(path.as_ref(), |path| match Self::read(File::open(path)?) {
            Err(Problem::Foreign(_)) if holds_fleet(path) => Err(Problem::Fleet),
            read => read,
        })
    }

    /// Writes a checkpoint file. Whenever the process or the power fails, `path` holds either the old file or the new.
    /// It is refused while another process holds the [`SaveLock`].
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let lock = SaveLock::acquire(&path)?;
        at(path.as_ref(), |_| lock.replace(|file| Ok(file.write_all(&self.to_bytes()?)?)))
    }

    /// The contents of a checkpoint file.
    pub fn to_bytes(&self) -> Result<Vec<u8>, Problem> {
        let mut bytes = [FORMAT.opening(), vec![0; BodyHeader::SIZE]].concat();
        let start = bytes.len();
        postcard::to_extend(&Body::of(self)?, &mut bytes).map_err(Problem::contents)?;
        let header = BodyHeader::of(&bytes[start..]);
        bytes[start - BodyHeader::SIZE..start].copy_from_slice(&header.to_bytes());
        Ok(bytes)
    }

    /// Reads the contents of a checkpoint file, and nothing beyond them.
    pub fn read(reader: impl Read) -> Result<Self, Problem> {
        let body = read_body(reader).map_err(|problem| match problem {
            Problem::Incomplete => Problem::Truncated,
            problem => problem,
        });
        body?.into_snapshot()
    }
}

fn read_body(mut reader: impl Read) -> Result<Body, Problem> {
    let (version, mut bytes) = (FORMAT.open(&mut reader)?, Vec::new());
    BodyHeader::read(&mut reader)?.open(&mut reader, &mut bytes)?;
    if version == 1 { migrate_body(&bytes) } else { from_postcard(&bytes).ok_or(Problem::Damaged) }
}
