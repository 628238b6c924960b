//! What checkpoints, traces and recordings have in common: eight bytes of magic and the version (4 bytes), and before
//! each body its length (8) and its CRC-32 (4). Numbers are little-endian.

use std::io::Read;
use std::path::Path;

use crate::error::{Problem, Result};

/// One kind of file.
pub(crate) struct Format {
    pub name: &'static str,
    pub magic: &'static [u8; 8],
    pub version: u32,
}

impl Format {
    /// What a file starts with.
    pub fn opening(&self) -> Vec<u8> {
        [&self.magic[..], &self.version.to_le_bytes()].concat()
    }

    /// Reads the opening, and returns its version, which must be this one or an earlier one.
    pub fn open(&self, file: &mut impl Read) -> Result<u32, Problem> {
        let mut magic = Vec::new();
        file.take(self.magic.len() as u64).read_to_end(&mut magic)?;
        if !self.magic.starts_with(&magic) {
            return Err(Problem::Foreign(self.name));
        }
        match u32::from_le_bytes(read_array(file)?) {
            0 => Err(Problem::Foreign(self.name)),
            found if found > self.version => Err(Problem::Newer { found, latest: self.version }),
            found => Ok(found),
        }
    }
}

/// The length and checksum of a body.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct BodyHeader {
    pub length: u64,
    pub checksum: u32,
}

impl BodyHeader {
    pub const SIZE: usize = 12;

    pub fn of(body: &[u8]) -> Self {
        Self { length: body.len() as u64, checksum: crc32fast::hash(body) }
    }

    pub fn to_bytes(self) -> Vec<u8> {
        [&self.length.to_le_bytes()[..], &self.checksum.to_le_bytes()].concat()
    }

    pub fn read(file: &mut impl Read) -> Result<Self, Problem> {
        Ok(Self { length: u64::from_le_bytes(read_array(file)?), checksum: u32::from_le_bytes(read_array(file)?) })
    }

    /// Reads the body in place of what `body` held. Where the file is incomplete, that is as much as there is.
    pub fn open(self, file: &mut impl Read, body: &mut Vec<u8>) -> Result<(), Problem> {
        body.clear();
        if (file.take(self.length).read_to_end(body)? as u64) < self.length {
            Err(Problem::Incomplete)
        } else if Self::of(body) != self {
            Err(Problem::Damaged)
        } else {
            Ok(())
        }
    }
}

/// The next few bytes.
pub(crate) fn read_array<const N: usize>(file: &mut impl Read) -> Result<[u8; N], Problem> {
    let mut bytes = [0; N];
    match file.read_exact(&mut bytes) {
        Err(error) if error.kind() == std::io::ErrorKind::UnexpectedEof => Err(Problem::Incomplete),
        read => Ok(read.map(|()| bytes)?),
    }
}

/// Names `path` in any problem that `action` has with it.
pub(super) fn at<T>(path: &Path, action: impl FnOnce(&Path) -> Result<T, Problem>) -> Result<T> {
    Ok(action(path).map_err(|problem| problem.at(path))?)
}
