//! The container of traces and recordings, which are written as they grow: after the opening come chunks, each with a
//! seal, the CRC-32 of that seal and a body in postcard. A length of all ones ends the file.

use std::fs::File;
use std::io::{self, BufReader, Write};
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Problem;
use super::framing::{Format, Seal, take};

const END: Seal = Seal { length: u64::MAX, checksum: 0 };
const PREFIX: usize = Seal::SIZE + size_of::<u32>();

/// A seal has a checksum of its own, or a damaged length would pass for a file that was cut short.
fn guard(seal: Seal) -> [u8; 4] {
    crc32fast::hash(&seal.to_bytes()).to_le_bytes()
}

fn prefix(seal: Seal) -> Vec<u8> {
    [&seal.to_bytes()[..], &guard(seal)].concat()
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
        writer.file.write_all(&format.opening())?;
        writer.push(header)?;
        writer.flush()?;
        Ok(writer)
    }

    pub fn push(&mut self, item: &impl Serialize) -> io::Result<()> {
        postcard::to_io(item, &mut self.chunk).map(drop).map_err(io::Error::other)
    }

    /// The buffer to append items to that are already in postcard.
    pub fn body(&mut self) -> &mut Vec<u8> {
        &mut self.chunk
    }

    /// Writes what has been pushed as one chunk.
    pub fn flush(&mut self) -> io::Result<()> {
        let (room, body) = self.chunk.split_at_mut(PREFIX);
        if !body.is_empty() {
            room.copy_from_slice(&prefix(Seal::of(body)));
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
        format.open(&mut reader.file)?;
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
        let seal = Seal::read(&mut self.file)?;
        if take(&mut self.file)? != guard(seal) {
            return Err(Problem::Damaged);
        } else if seal == END {
            return Ok(false);
        }
        self.offset = 0;
        match seal.open(&mut self.file, &mut self.body) {
            Err(Problem::Incomplete) => self.cut = true,
            opened => opened?,
        }
        Ok(true)
    }
}
