//! What an input's bytes pass through before a format reads them.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use flate2::bufread::MultiGzDecoder;

use super::{Error, Result};

/// The bytes of an input that may be gzipped.
pub(super) fn unpacked(input: impl Read + Send + 'static) -> Result<Box<dyn Read + Send>> {
    let mut input = BufReader::new(input);
    // No text starts with this control character, and a pipe may not have more than one byte yet.
    let gzip = input.fill_buf().map_err(|error| Error::at(1, error))?.first() == Some(&0x1f);
    Ok(if gzip { Box::new(MultiGzDecoder::new(input)) } else { Box::new(input) })
}

/// Counts the bytes that are read through it.
pub(super) struct Counted<R>(pub R, pub Arc<AtomicU64>);

impl<R: Read> Read for Counted<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|&count| _ = self.1.fetch_add(count as u64, Ordering::Relaxed))
    }
}

/// Standard input, which may be a file as well as a pipe.
pub(super) fn standard_input() -> io::Result<File> {
    #[cfg(unix)]
    let handle = std::os::fd::AsFd::as_fd(&io::stdin()).try_clone_to_owned();
    #[cfg(windows)]
    let handle = std::os::windows::io::AsHandle::as_handle(&io::stdin()).try_clone_to_owned();
    handle.map(File::from)
}

/// A place in a file. Clones read the same open file, each from its own place, but not at the same time.
#[derive(Clone)]
pub(super) struct FileCursor {
    file: Arc<File>,
    position: u64,
}

impl FileCursor {
    pub fn new(mut file: File) -> io::Result<Self> {
        Ok(Self { position: file.stream_position()?, file: Arc::new(file) })
    }

    pub fn length(&self) -> io::Result<u64> {
        Ok(self.file.metadata()?.len())
    }
}

impl Read for FileCursor {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.file.seek(SeekFrom::Start(self.position))?;
        self.file.read(buffer).inspect(|&count| self.position += count as u64)
    }
}
