//! What an input's bytes pass through before a format reads them.

use std::io::{BufRead, BufReader, Read};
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
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        self.0.read(buffer).inspect(|&count| _ = self.1.fetch_add(count as u64, Ordering::Relaxed))
    }
}
