//! The container of traces and recordings, which are written as they grow: after the opening come chunks, each with a
//! header, the CRC-32 of that header and a body in postcard. A length of all ones ends the file.

use std::fs::File;
use std::io::{self, BufReader, Read, Write};
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::framing::{BodyHeader, Format, read_array};
use crate::error::{Problem, Result};

const END: BodyHeader = BodyHeader { length: u64::MAX, checksum: 0 };
const PREFIX: usize = BodyHeader::SIZE + size_of::<u32>();

/// A header has a checksum of its own, or a damaged length would pass for a file that was cut short.
fn guard(header: BodyHeader) -> [u8; 4] {
    crc32fast::hash(&header.to_bytes()).to_le_bytes()
}

fn prefix(header: BodyHeader) -> Vec<u8> {
    [&header.to_bytes()[..], &guard(header)].concat()
}

pub(crate) struct ChunkWriter {
    file: File,
    /// Room for the prefix, and then the body so far.
    chunk: Vec<u8>,
}

impl ChunkWriter {
    /// Starts a file whose first chunk is `first`.
    pub fn create(path: &Path, format: &Format, first: &impl Serialize) -> io::Result<Self> {
        let mut writer = Self { file: File::create(path)?, chunk: vec![0; PREFIX] };
        writer.file.write_all(&format.opening())?;
        writer.push(first)?;
        writer.flush()?;
        Ok(writer)
    }

    pub fn push(&mut self, item: &impl Serialize) -> io::Result<()> {
        postcard::to_extend(item, &mut self.chunk).map_err(io::Error::other)
    }

    /// The buffer to append items to that are already in postcard.
    pub fn body(&mut self) -> &mut Vec<u8> {
        &mut self.chunk
    }

    /// Writes what has been pushed as one chunk.
    pub fn flush(&mut self) -> io::Result<()> {
        let (room, body) = self.chunk.split_at_mut(PREFIX);
        if !body.is_empty() {
            room.copy_from_slice(&prefix(BodyHeader::of(body)));
            self.file.write_all(&self.chunk)?;
            self.chunk.truncate(PREFIX);
        }
        Ok(())
    }

    /// Marks the file as whole.
    pub fn end(&mut self) -> io::Result<()> {
        self.flush()?;
        self.file.write_all(&prefix(END))
    }
}

pub(crate) struct ChunkReader {
    /// The version of the file's format.
    pub version: u32,
    file: BufReader<Box<dyn Read + Send + Sync>>,
    body: Vec<u8>,
    offset: usize,
    /// The file stops inside the present chunk.
    cut: bool,
}

impl ChunkReader {
    /// Opens a file and reads its first chunk.
    pub fn open<H: DeserializeOwned>(path: &Path, format: &Format) -> Result<(Self, H), Problem> {
        Self::new(Box::new(File::open(path)?), format)
    }

    /// [`open`](Self::open) for any source.
    pub fn new<H: DeserializeOwned>(file: Box<dyn Read + Send + Sync>, format: &Format) -> Result<(Self, H), Problem> {
        let mut file = BufReader::new(file);
        let mut reader = Self { version: format.open(&mut file)?, file, body: Vec::new(), offset: 0, cut: false };
        let first = reader.item()?.ok_or(Problem::Damaged)?;
        Ok((reader, first))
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

    /// Whether the next item needs another read.
    pub fn is_drained(&self) -> bool {
        self.offset == self.body.len()
    }

    /// Moves on to the next chunk, unless the file ends.
    pub fn chunk(&mut self) -> Result<bool, Problem> {
        let header = BodyHeader::read(&mut self.file)?;
        if read_array(&mut self.file)? != guard(header) {
            return Err(Problem::Damaged);
        } else if header == END {
            return Ok(false);
        }
        self.offset = 0;
        match header.open(&mut self.file, &mut self.body) {
            Err(Problem::Incomplete) => self.cut = true,
            opened => opened?,
        }
        Ok(true)
    }
}
