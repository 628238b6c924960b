//! Opens an input of any format and reads it in blocks.

use std::fs::File;
use std::io::{BufReader, Cursor, Read};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::bytes::{Counted, FileCursor, standard_input, unpacked};
use super::media::array::{self, Array};
use super::media::video::{self, Video};
use super::pipe::Pipe;
use super::source::{Opened, Source};
use super::table::open::Reopen;
use super::{Block, Columns, Error, Options, Result, foreign, text};
use crate::Frames;
use crate::topology::Channels;

const BLOCK_ROWS: usize = 4096;
/// A block ends at the first size if its rows make whole messages, and at the second in any case.
const BLOCK_BYTES: (usize, usize) = (256 << 10, 4 << 20);
const MESSAGE_ROWS: usize = 32;

/// An open input. As an iterator it yields [`Frames`] that a network takes as they are.
pub struct Reader {
    columns: Columns,
    source: Box<dyn Source>,
    failure: Option<Error>,
    ended: bool,
    /// For the first block.
    notes: Vec<String>,
    /// How many values the last block had.
    room: usize,
    /// A file's length, and how much of it has been read.
    progress: Option<(u64, Arc<AtomicU64>)>,
}

impl Reader {
    /// Opens a file, or standard input for `-`, and waits for its first row.
    pub fn open(path: impl AsRef<Path>, options: &Options) -> Result<Self> {
        let path = path.as_ref();
        let failed = |source| Error::Open { path: path.to_owned(), source };
        let file = match path == Path::new("-") {
            true => standard_input(),
            false => File::open(path),
        };
        let file = file.map_err(failed)?;
        let metadata = file.metadata().map_err(failed)?;
        if metadata.is_dir() {
            return Err(failed(std::io::ErrorKind::IsADirectory.into()));
        }
        if metadata.is_file() {
            Self::of_file(FileCursor::new(file).map_err(failed)?, options)
        } else {
            Self::new(file, options)
        }
    }

    /// Reads CSV, JSON Lines, Y4M or `.npy`, gzipped or not, from a stream, and waits for its first row.
    ///
    /// If its start can be read only as a file, as when the newest row comes first, it is copied to a temporary one.
    pub fn new(input: impl Read + Send + 'static, options: &Options) -> Result<Self> {
        let pipe = Pipe::new(unpacked(input)?);
        let opened = Self::open_bytes(pipe.clone(), None, options);
        let is_readable = |reader: Result<Self>| {
            reader.is_ok_and(|mut reader| std::iter::from_fn(|| reader.read().transpose()).all(|block| block.is_ok()))
        };
        let needs_file = |start: &[u8]| {
            let start: Arc<[u8]> = start.into();
            let again = || unpacked(Cursor::new(Arc::clone(&start)));
            let as_pipe = Self::open_bytes(Cursor::new(Arc::clone(&start)), None, options).map(Self::of);
            !is_readable(as_pipe) && is_readable(again().and_then(|input| Self::rereading(input, &again, options)))
        };
        match pipe.into_file(opened.as_ref().map_or(usize::MAX, |opened| opened.lines_in_doubt), needs_file) {
            Some(file) => Self::of_file(FileCursor::new(file).map_err(Error::unreadable)?, options),
            None => opened.map(Self::of),
        }
    }

    fn of_file(file: FileCursor, options: &Options) -> Result<Self> {
        let (length, position) = (file.length().map_err(Error::unreadable)?, Arc::new(AtomicU64::new(0)));
        let reader = Self::rereading(Counted(file.clone(), position.clone()), &|| unpacked(file.clone()), options)?;
        Ok(Self { progress: Some((length, position)), ..reader })
    }

    /// For an input that can be opened `again`. All its channels are found before its first row.
    fn rereading(
        input: impl Read + Send + 'static,
        again: &dyn Fn() -> Result<Box<dyn Read + Send>>,
        options: &Options,
    ) -> Result<Self> {
        Self::open_bytes(input, Some(again), &Options { growing: false, ..options.clone() }).map(Self::of)
    }

    fn open_bytes(input: impl Read + Send + 'static, reopen: Reopen, options: &Options) -> Result<Opened> {
        let (mut input, mut start) = (unpacked(input)?, Vec::new());
        let magics = || foreign::BINARY.iter().map(|format| format.0).chain([video::MAGIC, array::MAGIC]);
        // Byte by byte, so that a short first line of text never waits for more.
        while magics().any(|magic| magic.len() > start.len() && magic.starts_with(&start))
            && input.by_ref().take(1).read_to_end(&mut start).map_err(Error::unreadable)? == 1
        {}
        if let Some((_, name, fix)) = foreign::BINARY.iter().find(|format| format.0 == start) {
            return Err(Error::Input(format!("the input is {name}, which is not read as it is; {fix}")));
        }
        let input = BufReader::new(Cursor::new(start.clone()).chain(input));
        match start.as_slice() {
            video::MAGIC | array::MAGIC if options.names_columns() => {
                Err(Error::Input("a video or an array has no named columns to choose from or to ignore".into()))
            }
            video::MAGIC => Video::open(input).map(|(columns, rows)| Opened::new(columns, rows)),
            array::MAGIC => Array::open(input).map(|(columns, rows)| Opened::new(columns, rows)),
            _ => text::open(input, reopen, options),
        }
    }

    pub(crate) fn of(Opened { columns, source, notes, .. }: Opened) -> Self {
        Self { columns, source, notes, failure: None, ended: false, room: 0, progress: None }
    }

    /// What was made of the input's columns.
    pub fn columns(&self) -> &Columns {
        &self.columns
    }

    /// The input of a network for these rows.
    pub fn channels(&self) -> Channels {
        self.columns.image.clone().unwrap_or_else(|| Channels::Named(self.columns.channels.clone()))
    }

    /// For a file: how many of its bytes have been read, and how many there are.
    #[doc(hidden)]
    pub fn progress(&self) -> Option<(u64, u64)> {
        self.progress.as_ref().map(|(length, position)| (position.load(Ordering::Relaxed), *length))
    }

    /// Waits for one row, and returns it with those that have arrived behind it. `None` is the end of the input.
    /// An error comes after every row before it, and ends the input.
    pub fn read(&mut self) -> Result<Option<Block>> {
        let (notes, values) = (std::mem::take(&mut self.notes), Vec::with_capacity(self.room));
        let mut block = Block { notes, values, ..Block::default() };
        while !self.ended && !is_full(&block) {
            // A file has all arrived.
            let wait = block.rows == 0 || self.progress.is_some();
            let whole = block.values.len();
            match self.source.next(&mut block, wait) {
                Ok(true) => block.rows += 1,
                Ok(false) if !wait => break,
                Ok(false) => self.ended = true,
                Err(error) => {
                    block.values.truncate(whole);
                    (self.ended, self.failure) = (true, Some(error));
                }
            }
        }
        self.room = block.values.len();
        self.columns.channels.extend(block.joined.iter().map(|(name, _)| name.clone()));
        if block.rows > 0 { Ok(Some(block)) } else { self.failure.take().map_or(Ok(None), Err) }
    }
}

impl Iterator for Reader {
    type Item = Result<Frames>;

    fn next(&mut self) -> Option<Self::Item> {
        let frames = |block: Block| match block.assets.is_empty() {
            true => Ok(block.into()),
            false => Err(Error::Input("the rows of several assets make no frames: read them as blocks".into())),
        };
        Some(self.read().transpose()?.and_then(frames))
    }
}

fn is_full(Block { rows, values, bytes, .. }: &Block) -> bool {
    let most = if rows.is_multiple_of(MESSAGE_ROWS) { BLOCK_BYTES.0 } else { BLOCK_BYTES.1 };
    *rows == BLOCK_ROWS || size_of_val(&values[..]) + bytes.len() >= most
}
