use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};
use std::time::Duration;

const POLL: Duration = Duration::from_millis(50);

/// A file that is being written. At its end, a read waits for more.
pub(super) struct Tail {
    file: File,
    path: PathBuf,
}

impl Tail {
    pub fn open(path: &Path) -> io::Result<Self> {
        Ok(Self { file: File::open(path)?, path: path.into() })
    }

    /// Whether nothing more can come: a pipe has been closed, or the file has been cut or replaced by another.
    fn is_abandoned(&mut self) -> io::Result<bool> {
        let open = self.file.metadata()?;
        let is_replaced = self.path.metadata().is_ok_and(|named| named.created().ok() != open.created().ok());
        Ok(!open.is_file() || is_replaced || open.len() < self.file.stream_position()?)
    }
}

impl Read for Tail {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            match self.file.read(buffer)? {
                0 if !buffer.is_empty() && !self.is_abandoned()? => std::thread::sleep(POLL),
                0 => return self.file.read(buffer),
                length => return Ok(length),
            }
        }
    }
}
