//! The container of traces and recordings: eight bytes of magic and the version (4 bytes), then chunks, each with its
//! length (8), the CRC-32 of its body (4), the CRC-32 of those twelve bytes (4) and a body in postcard. Numbers are
//! little-endian. A length of all ones ends the file.

use std::fs::File;
use std::io::{self, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;

const END: u64 = u64::MAX;
/// Both the start of a file and that of a chunk have a long number and a short one.
const PAIR: usize = 12;
const PREFIX: usize = PAIR + 4;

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

/// One kind of file.
pub(crate) struct Format {
    pub name: &'static str,
    pub magic: &'static [u8; 8],
    pub version: u32,
}

pub(crate) struct ChunkWriter {
    file: File,
    /// Room for the prefix, and then the body so far.
    chunk: Vec<u8>,
}

impl ChunkWriter {
    /// Starts a file whose first chunk is `header`.
    pub fn create(path: &Path, format: &Format, header: &impl Serialize) -> io::Result<Self> {
        let mut writer = Self { file: File::create(path)?, chunk: vec![0; PREFIX] };
        writer.file.write_all(&[&format.magic[..], &format.version.to_le_bytes()].concat())?;
        writer.push(header)?;
        writer.flush()?;
        Ok(writer)
    }

    #[inline]
    pub fn push(&mut self, item: &impl Serialize) -> io::Result<()> {
        postcard::serialize_with_flavor(item, Append(&mut self.chunk)).map_err(io::Error::other)
    }

    /// Writes what has been pushed as one chunk.
    pub fn flush(&mut self) -> io::Result<()> {
        let (room, body) = self.chunk.split_at_mut(PREFIX);
        if !body.is_empty() {
            room.copy_from_slice(&prefix(body.len() as u64, crc32fast::hash(body)));
            self.file.write_all(&self.chunk)?;
            self.chunk.truncate(PREFIX);
        }
        Ok(())
    }

    /// Marks the file as whole.
    pub fn end(&mut self) -> io::Result<()> {
        self.flush()?;
        self.file.write_all(&prefix(END, 0))
    }
}

/// It has a checksum of its own, or a damaged length would pass for a file that was cut short.
fn prefix(length: u64, checksum: u32) -> Vec<u8> {
    let mut prefix = [&length.to_le_bytes()[..], &checksum.to_le_bytes()].concat();
    prefix.extend(crc32fast::hash(&prefix).to_le_bytes());
    prefix
}

/// Serialises onto the end of a buffer that stays with its owner.
pub(crate) struct Append<'a>(pub &'a mut Vec<u8>);

impl postcard::ser_flavors::Flavor for Append<'_> {
    type Output = ();

    #[inline]
    fn try_push(&mut self, byte: u8) -> postcard::Result<()> {
        self.0.push(byte);
        Ok(())
    }

    #[inline]
    fn try_extend(&mut self, bytes: &[u8]) -> postcard::Result<()> {
        // Most are short integers, and a copy of known length needs no call. That halves the time to write an event.
        match *bytes {
            [a] => self.0.push(a),
            [a, b] => self.0.extend_from_slice(&[a, b]),
            [a, b, c] => self.0.extend_from_slice(&[a, b, c]),
            _ => self.0.extend_from_slice(bytes),
        }
        Ok(())
    }

    fn finalize(self) -> postcard::Result<()> {
        Ok(())
    }
}

pub(crate) struct ChunkReader {
    file: BufReader<File>,
    body: Vec<u8>,
    offset: usize,
    /// The file stops inside the present chunk.
    cut: bool,
}

impl ChunkReader {
    /// Opens a file and reads its header.
    pub fn open<H: DeserializeOwned>(path: &Path, format: &Format) -> Result<(Self, H), Problem> {
        let mut reader = Self { file: BufReader::new(File::open(path)?), body: Vec::new(), offset: 0, cut: false };
        reader.fill(PAIR as u64)?;
        if !reader.body.iter().zip(format.magic).all(|(found, expected)| found == expected) {
            return Err(Problem::Foreign(format.name));
        }
        match reader.pair(PAIR)?.1 {
            0 => return Err(Problem::Damaged),
            found if found > format.version => return Err(Problem::Newer { found, latest: format.version }),
            _ => reader.offset = PAIR,
        }
        let header = reader.item()?.ok_or(Problem::Damaged)?;
        Ok((reader, header))
    }

    /// The next item, or `None` at the mark that ends the file. Every whole item before a cut is read.
    #[inline]
    pub fn item<T: DeserializeOwned>(&mut self) -> Result<Option<T>, Problem> {
        if self.offset == self.body.len() && !self.chunk()? {
            return Ok(None);
        }
        let failure = |_| if self.cut { Problem::Incomplete } else { Problem::Damaged };
        let (item, rest) = postcard::take_from_bytes(&self.body[self.offset..]).map_err(failure)?;
        self.offset = self.body.len() - rest.len();
        Ok(Some(item))
    }

    /// Moves on to the next chunk, unless the file ends.
    pub fn chunk(&mut self) -> Result<bool, Problem> {
        self.fill(PREFIX as u64)?;
        let (length, checksum) = self.pair(PREFIX)?;
        if self.body != prefix(length, checksum) {
            return Err(Problem::Damaged);
        } else if length == END {
            return Ok(false);
        }
        self.fill(length)?;
        self.cut = (self.body.len() as u64) < length;
        if !self.cut && crc32fast::hash(&self.body) != checksum { Err(Problem::Damaged) } else { Ok(true) }
    }

    /// The two numbers at the start of what was last read, if that is all `length` bytes long.
    fn pair(&self, length: usize) -> Result<(u64, u32), Problem> {
        let pair = self.body.get(..PAIR).filter(|_| self.body.len() == length).unwrap_or_default();
        let parts = pair.first_chunk().zip(pair.last_chunk());
        parts.map(|(long, short)| (u64::from_le_bytes(*long), u32::from_le_bytes(*short))).ok_or(Problem::Incomplete)
    }

    fn fill(&mut self, length: u64) -> io::Result<()> {
        self.body.clear();
        self.offset = 0;
        self.file.by_ref().take(length).read_to_end(&mut self.body).map(drop)
    }
}
