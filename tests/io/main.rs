//! The readers, through their public interface.
#![cfg(feature = "io")]

/// The default options, or those after a semicolon, with some fields changed.
macro_rules! options {
    ($($field:ident: $value:expr),+) => { options!($($field: $value),+; destin::io::Options::default()) };
    ($($field:ident: $value:expr),+; $base:expr) => {{
        let mut options = $base;
        $(options.$field = $value;)+
        options
    }};
}

mod columns;
mod dialects;
mod exports;
mod json;
mod long;
mod refusals;
mod robustness;
mod series;
mod streaming;
mod times;

use std::io::Cursor;

use destin::io::{Columns, Error, Options, Reader};

const SECOND: i64 = 1_000_000_000;
/// 2024-01-31 08:00:00 UTC, from `date -ud '2024-01-31 08:00' +%s`.
const MORNING: i64 = 1_706_688_000 * SECOND;

/// Everything that a reader gave. A missing value is `None`.
#[derive(Debug, Default, PartialEq)]
struct Table {
    columns: Columns,
    rows: Vec<Vec<Option<f64>>>,
    times: Vec<i64>,
    offsets: Vec<i32>,
    stamps: Vec<String>,
    labels: Vec<String>,
    notes: Vec<String>,
    error: Option<String>,
}

impl Table {
    fn of(reader: Result<Reader, Error>) -> Self {
        let mut table = Self::default();
        table.error = reader.and_then(|reader| table.fill(reader)).err().map(|error| error.to_string());
        table
    }

    fn fill(&mut self, mut reader: Reader) -> Result<(), Error> {
        self.columns = reader.columns().clone();
        while let Some(block) = reader.read()? {
            for (name, value) in block.joined {
                self.rows.iter_mut().for_each(|row| row.push(None));
                *self.rows.last_mut().unwrap().last_mut().unwrap() = (!value.is_nan()).then_some(value);
                self.columns.channels.push(name);
            }
            assert_eq!(block.values.len() % self.columns.channels.len(), 0);
            let rows = block.values.chunks(self.columns.channels.len());
            self.rows.extend(rows.map(|row| row.iter().map(|&value| (!value.is_nan()).then_some(value)).collect()));
            self.times.extend(block.times);
            self.offsets.extend(block.offsets);
            self.stamps.extend(block.stamps.iter().map(String::from));
            self.labels.extend(block.labels.iter().map(String::from));
            self.notes.extend(block.notes);
        }
        Ok(())
    }

    /// The values as text, such as `1 2|3 _`.
    #[track_caller]
    fn values(&self) -> String {
        assert_eq!(self.error, None);
        let cell = |value: &Option<f64>| value.map_or("_".into(), |value| value.to_string());
        self.rows.iter().map(|row| row.iter().map(cell).collect::<Vec<_>>().join(" ")).collect::<Vec<_>>().join("|")
    }

    #[track_caller]
    fn assert_fails(&self, parts: &[&str]) {
        let error = self.error.as_ref().unwrap_or_else(|| panic!("accepted: {self:?}"));
        assert!(parts.iter().all(|part| error.contains(part)), "{error}");
    }
}

fn read_with(bytes: impl AsRef<[u8]>, options: &Options) -> Table {
    Table::of(Reader::new(Cursor::new(bytes.as_ref().to_vec()), options))
}

fn read(bytes: impl AsRef<[u8]>) -> Table {
    read_with(bytes, &Options::default())
}

fn read_file_with(text: impl AsRef<[u8]>, options: &Options) -> Table {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    Table::of(Reader::open(&file, options))
}

fn read_file(text: impl AsRef<[u8]>) -> Table {
    read_file_with(text, &Options::default())
}

/// A pipe that gives one byte at a time.
struct Drip(Cursor<Vec<u8>>);

impl std::io::Read for Drip {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        self.0.read(&mut buffer[..1])
    }
}

/// What a file gives, which must be what a fast and a slow pipe give.
#[track_caller]
fn read_alike_with(bytes: impl AsRef<[u8]>, options: &Options) -> Table {
    let (file, options) = (read_file_with(&bytes, options), options!(growing: true; options.clone()));
    let slow = Table::of(Reader::new(Drip(Cursor::new(bytes.as_ref().to_vec())), &options));
    assert_eq!(read_with(&bytes, &options), slow);
    assert_eq!(slow, file);
    file
}

#[track_caller]
fn read_alike(bytes: impl AsRef<[u8]>) -> Table {
    read_alike_with(bytes, &Options::default())
}

fn names(list: &[&str]) -> Vec<String> {
    list.iter().map(|name| name.to_string()).collect()
}
