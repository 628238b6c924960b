//! Opens an input of any format and reads it in blocks.

use std::fs::File;
use std::io::{BufReader, Cursor, Read};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::bytes::{Counted, unpacked};
use super::media::array::{self, Array};
use super::media::video::{self, Video};
use super::readings::long::{Long, LongLayout};
use super::source::Source;
use super::table::layout::Layout;
use super::table::open::records;
use super::table::record::Records;
use super::table::wide::Table;
use super::{Block, Columns, Error, Options, Result};
use crate::Frames;
use crate::topology::Channels;

const BLOCK_ROWS: usize = 4096;
/// A block ends at the first size if its rows make whole messages, and at the second in any case.
const BLOCK_BYTES: (usize, usize) = (256 << 10, 4 << 20);
const MESSAGE_ROWS: usize = 32;

/// For a file, a way to read it once more from the start.
type Again<'a> = Option<&'a dyn Fn() -> Result<Records>>;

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
        if path == Path::new("-") {
            return Self::new(std::io::stdin(), options);
        }
        let failed = |source| Error::Open { path: path.to_owned(), source };
        let file = File::open(path).map_err(failed)?;
        let metadata = file.metadata().map_err(failed)?;
        if metadata.is_dir() {
            return Err(failed(std::io::ErrorKind::IsADirectory.into()));
        } else if !metadata.is_file() {
            return Self::new(file, options);
        }
        let position = Arc::new(AtomicU64::new(0));
        let again = || records(unpacked(File::open(path).map_err(failed)?)?, true, options);
        let reader = Self::of_bytes(Counted(file, position.clone()), Some(&again), options)?;
        Ok(Self { progress: Some((metadata.len(), position)), ..reader })
    }

    /// Reads CSV, JSON Lines, Y4M or `.npy`, gzipped or not, from a stream, and waits for its first row.
    pub fn new(input: impl Read + Send + 'static, options: &Options) -> Result<Self> {
        Self::of_bytes(input, None, options)
    }

    fn of_bytes(input: impl Read + Send + 'static, again: Again, options: &Options) -> Result<Self> {
        let (mut input, mut start) = (unpacked(input)?, Vec::new());
        // Byte by byte, so that a short first line of text never waits for more.
        while [video::MAGIC, array::MAGIC].iter().any(|magic| magic.len() > start.len() && magic.starts_with(&start))
            && input.by_ref().take(1).read_to_end(&mut start).map_err(Error::unreadable)? == 1
        {}
        let input = BufReader::new(Cursor::new(start.clone()).chain(input));
        match start.as_slice() {
            video::MAGIC | array::MAGIC if options.names_columns() => {
                Err(Error::Input("a video or an array has no named columns to choose from or to ignore".into()))
            }
            video::MAGIC => Video::open(input).map(|(columns, rows)| Self::of_source(columns, rows)),
            array::MAGIC => Array::open(input).map(|(columns, rows)| Self::of_source(columns, rows)),
            _ => Self::of_records(records(input, again.is_some(), options)?, again, options),
        }
    }

    fn of_records(mut records: Records, again: Again, options: &Options) -> Result<Self> {
        let notes = std::mem::take(&mut records.notes);
        let reader = if let Some(form) = LongLayout::of(&records, options)? {
            let whole = again.map(|again| Long::new(again()?, &form, options)).transpose()?;
            let (columns, rows) = Long::new(records, &form, options)?.into_rows(whole, form.columns(), options)?;
            Self::of_source(columns, rows)
        } else {
            let layout = Layout::new(&records, options)?;
            Self::of_source(layout.columns(), Table::new(records, layout, options)?)
        };
        Ok(Self { notes, ..reader })
    }

    pub(super) fn of_source(columns: Columns, source: impl Source + 'static) -> Self {
        Self {
            columns,
            source: Box::new(source),
            failure: None,
            ended: false,
            notes: Vec::new(),
            room: 0,
            progress: None,
        }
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
        if block.rows > 0 { Ok(Some(block)) } else { self.failure.take().map_or(Ok(None), Err) }
    }
}

impl Iterator for Reader {
    type Item = Result<Frames>;

    fn next(&mut self) -> Option<Self::Item> {
        Some(self.read().transpose()?.map(Frames::from))
    }
}

fn is_full(Block { rows, values, bytes, .. }: &Block) -> bool {
    let most = if rows.is_multiple_of(MESSAGE_ROWS) { BLOCK_BYTES.0 } else { BLOCK_BYTES.1 };
    *rows == BLOCK_ROWS || size_of_val(&values[..]) + bytes.len() >= most
}
