//! Bytes into lines: byte-order marks, and every kind of line end.

use std::io::{ErrorKind, Read};

use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::io::foreign::JSON_DOCUMENT;
use crate::io::{Error, MAX_LINE, Result};

const CHUNK: usize = 64 << 10;

pub(crate) struct Lines {
    input: Box<dyn Read + Send>,
    buffer: Vec<u8>,
    /// `buffer[start..end]` is unread, and `buffer[start..searched]` holds no line end.
    start: usize,
    searched: usize,
    end: usize,
    after_carriage_return: bool,
    exhausted: bool,
    /// The number of the line last returned.
    pub number: u64,
}

impl Lines {
    pub fn new(bytes: impl Read + Send + 'static, encoding: Option<&'static Encoding>) -> Self {
        let mut decoder = DecodeReaderBytesBuilder::new();
        decoder.encoding(encoding).bom_override(true).utf8_passthru(true).strip_bom(true);
        Self {
            input: Box::new(decoder.build(bytes)),
            buffer: vec![0; CHUNK],
            start: 0,
            searched: 0,
            end: 0,
            after_carriage_return: false,
            exhausted: false,
            number: 0,
        }
    }

    /// The next line without its end. `None` at the end of the input or, unless `wait`, if it would have to be read.
    pub fn next(&mut self, wait: bool) -> Result<Option<&[u8]>> {
        let length = loop {
            if self.after_carriage_return && self.start < self.end {
                self.after_carriage_return = false;
                self.start += usize::from(self.buffer[self.start] == b'\n');
                self.searched = self.start;
            }
            let found = memchr::memchr2(b'\n', b'\r', &self.buffer[self.searched..self.end]);
            self.searched = found.map_or(self.end, |offset| self.searched + offset);
            let length = self.searched - self.start;
            if length > MAX_LINE {
                let is_json = self.number == 0 && b"[{".contains(&self.buffer[self.start]);
                let what = if is_json { JSON_DOCUMENT } else { "the line cannot be read" };
                return Err(Error::at(
                    self.number + 1,
                    format!("longer than the limit of {} MiB: {what}", MAX_LINE >> 20),
                ));
            } else if found.is_some() {
                self.after_carriage_return = self.buffer[self.searched] == b'\r';
                self.searched += 1;
                break length;
            } else if self.exhausted && length > 0 {
                break length;
            } else if self.exhausted || !wait {
                return Ok(None);
            }
            self.fill()?;
        };
        self.number += 1;
        let start = std::mem::replace(&mut self.start, self.searched);
        Ok(Some(&self.buffer[start..start + length]))
    }

    fn fill(&mut self) -> Result<()> {
        if self.start > 0 {
            self.buffer.copy_within(self.start..self.end, 0);
            (self.start, self.searched, self.end) = (0, self.searched - self.start, self.end - self.start);
        }
        if self.end == self.buffer.len() {
            self.buffer.resize(2 * self.end, 0);
        }
        match self.input.read(&mut self.buffer[self.end..]) {
            Ok(0) => self.exhausted = true,
            Ok(count) => self.end += count,
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => return Err(Error::at(self.number + 1, format!("cannot be read: {error}"))),
        }
        Ok(())
    }
}
