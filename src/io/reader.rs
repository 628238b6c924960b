//! Opens an input of any format and reads it in blocks.

use std::fs::File;
use std::io::{BufReader, Cursor, Read};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::array::{self, Array};
use super::columns::Layout;
use super::delimited::{is_comment, next_line};
use super::header::{self, Line};
use super::lines::{Lines, unpacked};
use super::long::Long;
use super::record::Records;
use super::table::Table;
use super::video::{self, Video};
use super::{Block, Columns, Decimal, Error, Result, json};

const BLOCK_ROWS: usize = 4096;
const BLOCK_VALUES: usize = 1 << 16;
const BLOCK_BYTES: usize = 4 << 20;

/// What the user knows about an input. Names match in any letter case.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The time column.
    pub time: Option<String>,
    /// The column of class labels.
    pub label: Option<String>,
    /// If any: the channels, and no others.
    pub channels: Vec<String>,
    /// Columns or channels to leave out.
    pub ignore: Vec<String>,
    /// The channels of a saved model, which are channels whatever they look like.
    pub known: Vec<String>,
    /// The decimal mark, for numbers such as `1,234` that do not show it.
    pub decimal: Option<Decimal>,
    /// Never put readings of different times in one row, because the caller will put them into slots itself.
    pub keep_times_apart: bool,
}

impl Options {
    fn names_columns(&self) -> bool {
        self.time.is_some() || self.label.is_some() || !self.channels.is_empty() || !self.ignore.is_empty()
    }
}

/// One format's rows.
pub(super) trait Source: Send {
    /// Adds a row to `block`, leaving `rows` to the caller. False at the end of the input or, unless `wait`, when the
    /// next row has not arrived.
    fn next(&mut self, block: &mut Block, wait: bool) -> Result<bool>;
}

/// An open input.
pub struct Reader {
    columns: Columns,
    source: Box<dyn Source>,
    failure: Option<Error>,
    ended: bool,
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
        let again = || Ok(Long::new(records(unpacked(File::open(path).map_err(failed)?)?, options)?, options)?.ok());
        let reader = Self::of_bytes(Counted(file, position.clone()), false, again, options)?;
        Ok(Self { progress: Some((metadata.len(), position)), ..reader })
    }

    /// Reads CSV, JSON Lines, Y4M or `.npy`, gzipped or not, from a stream, and waits for its first row.
    pub fn new(input: impl Read + Send + 'static, options: &Options) -> Result<Self> {
        Self::of_bytes(input, true, || Ok(None), options)
    }

    fn of_bytes(
        input: impl Read + Send + 'static,
        live: bool,
        again: impl Fn() -> Result<Option<Long>>,
        options: &Options,
    ) -> Result<Self> {
        let (mut input, mut start) = (unpacked(input)?, Vec::new());
        // Byte by byte, so that a short first line of text never waits for more.
        while [video::MAGIC, array::MAGIC].iter().any(|magic| magic.len() > start.len() && magic.starts_with(&start))
            && input
                .by_ref()
                .take(1)
                .read_to_end(&mut start)
                .map_err(|error| Error::at(1, format!("cannot be read: {error}")))?
                == 1
        {}
        let input = BufReader::new(Cursor::new(start.clone()).chain(input));
        match start.as_slice() {
            video::MAGIC | array::MAGIC if options.names_columns() => {
                Err(Error::Input("a video or an array has no named columns to choose from or to ignore".into()))
            }
            video::MAGIC => Video::open(input, live).map(|(columns, rows)| Self::of_source(columns, rows)),
            array::MAGIC => Array::open(input).map(|(columns, rows)| Self::of_source(columns, rows)),
            _ => Self::of_records(records(input, options)?, again, options),
        }
    }

    fn of_records(records: Records, again: impl Fn() -> Result<Option<Long>>, options: &Options) -> Result<Self> {
        Ok(match Long::new(records, options)? {
            Ok(long) => {
                let (columns, rows) = long.into_rows(again()?, options)?;
                Self::of_source(columns, rows)
            }
            Err(records) => {
                let layout = Layout::new(&records, options)?;
                Self::of_source(layout.columns(), Table::new(records, layout, options)?)
            }
        })
    }

    pub(super) fn of_source(columns: Columns, source: impl Source + 'static) -> Self {
        Self { columns, source: Box::new(source), failure: None, ended: false, progress: None }
    }

    /// What was made of the input's columns.
    pub fn columns(&self) -> &Columns {
        &self.columns
    }

    /// For a file: how many of its bytes have been read, and how many there are.
    pub fn progress(&self) -> Option<(u64, u64)> {
        self.progress.as_ref().map(|(length, position)| (position.load(Ordering::Relaxed), *length))
    }

    /// Waits for one row, and returns it with those that have arrived behind it. `None` is the end of the input.
    /// An error comes after every row before it, and ends the input.
    pub fn read(&mut self) -> Result<Option<Block>> {
        let mut block = Block::default();
        while !self.ended
            && block.rows < BLOCK_ROWS
            && block.values.len() < BLOCK_VALUES
            && block.bytes.len() < BLOCK_BYTES
        {
            let wait = block.rows == 0;
            match self.source.next(&mut block, wait) {
                Ok(true) => block.rows += 1,
                Ok(false) if !wait => break,
                Ok(false) => self.ended = true,
                Err(error) => (self.ended, self.failure) = (true, Some(error)),
            }
        }
        if self.columns.image.is_none() {
            block.values.truncate(block.rows * self.columns.channels.len());
        }
        if block.rows > 0 { Ok(Some(block)) } else { self.failure.take().map_or(Ok(None), Err) }
    }
}

/// Tells the format from the first line that holds anything.
fn records(input: impl Read + Send + 'static, options: &Options) -> Result<Records> {
    let (mut lines, mut above) = (Lines::new(input), Vec::new());
    let mut text = Vec::new();
    while let Some(number) = next_line(&mut lines, &mut text, true)? {
        let line = Line { number, text: std::mem::take(&mut text) };
        let is_aside = line.text.trim_ascii().is_empty() || is_comment(&line.text);
        if json::is_json(&line.text) {
            return json::open(lines, &line.text, number, options);
        } else if !is_aside {
            return header::find(lines, above, line, options);
        }
        header::check_preamble(&above, &line)?;
        above.push(line);
    }
    Err(Error::Input("the input is empty".into()))
}

/// Counts the bytes that are read through it.
pub(super) struct Counted<R>(pub R, pub Arc<AtomicU64>);

impl<R: Read> Read for Counted<R> {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        self.0.read(buffer).inspect(|&count| _ = self.1.fetch_add(count as u64, Ordering::Relaxed))
    }
}
