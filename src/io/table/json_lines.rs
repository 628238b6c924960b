//! JSON Lines: an object or an array on each line. Keys are exact, so `P` and `p` are two columns.

use std::collections::{HashMap, HashSet};

use super::delimited::is_comment;
use super::json::flatten;
use super::lines::Lines;
use super::record::{Format, Record, Records};
use crate::io::cell::names::{self, Meaning, is_long_table};
use crate::io::cell::time;
use crate::io::cell::value::is_reading;
use crate::io::foreign::JSON_DOCUMENT;
use crate::io::{Error, MAX_COLUMNS, Options, Result};
use crate::stream::name_key;

/// A scan for keys remembers this many different sequences of them.
const MAX_SHAPES: usize = 1024;

struct JsonLines {
    lines: Lines,
    keys: Keys,
}

#[derive(Default)]
struct Keys {
    names: Vec<String>,
    positions: HashMap<String, usize>,
    /// Columns that only the options have named so far, for a key in any letter case to claim.
    unclaimed: HashMap<String, usize>,
    path: String,
}

/// The columns are the keys of the `first` line, those of numbers in the `whole` of a file, and any that the options name.
pub(super) fn open(lines: Lines, first: &Record, whole: Option<Lines>, options: &Options) -> Result<Records> {
    let document = || Error::at(first.line, JSON_DOCUMENT);
    let (mut keys, mut has_indexes, mut indexed_times) = (Keys::default(), false, 0);
    let parsed = flatten(&first.text, &mut String::new(), &mut |name, text| {
        keys.add(name);
        if name.split('.').any(|part| part.starts_with(|first: char| first.is_ascii_digit())) {
            let is_time = name.split('.').any(|part| names::meaning(part) == Meaning::Time || part == "timestamps");
            (has_indexes, indexed_times) =
                (true, indexed_times + usize::from(is_time || time::shape(text.as_bytes()).is_some()));
        }
    });
    let is_list = matches!(first.text.trim_ascii(), [b'[', rest @ ..] if rest.trim_ascii_start().starts_with(b"{"));
    match parsed {
        Err(error) if error.is_eof() || is_list => return Err(document()),
        _ if is_list || indexed_times > 2 => return Err(document()),
        parsed => parsed.map_err(|error| invalid(first.line, &error))?,
    }
    if !is_long_table(&keys.names) {
        if let Some(whole) = whole {
            keys.scan(whole);
        }
        keys.add_listed(options.channels.iter().chain(&options.known).chain(&options.label));
    }
    let mut record = Record::default();
    keys.fill(&first.text, first.line, &mut record)?;
    let mut records = Records::new(keys.names.clone(), [record].into(), JsonLines { lines, keys });
    records.has_keys = true;
    // A whole table in one line has its rows under indexes. So may a vector sensor, but that has a second line.
    if has_indexes && records.peek(1).is_none() && records.failed_line().is_none() {
        Err(document())
    } else {
        Ok(records)
    }
}

fn invalid(line: u64, error: &serde_json::Error) -> Error {
    Error::at(line, format!("not valid JSON: {}", error.to_string().replace("line 1 column", "column")))
}

/// A digest of a line's keys and of the commas that stand for its arrays' indexes. `None` if it has escapes.
fn shape_of(line: &[u8]) -> Option<u64> {
    let add = |digest: u64, byte: &u8| (digest ^ u64::from(*byte)).wrapping_mul(0x100_0000_01b3);
    let (mut pieces, mut digest) = (line.split(|&byte| byte == b'"'), 0);
    let mut string = &[][..];
    while let Some(between) = pieces.next() {
        if between.trim_ascii_start().starts_with(b":") {
            digest = string.iter().chain(b":").fold(digest, add);
        }
        string = pieces.next().unwrap_or_default();
    }
    let commas = memchr::memchr_iter(b',', line).count() as u64;
    memchr::memchr(b'\\', line).is_none().then_some(digest ^ commas)
}

/// Whether a key that the first line lacks belongs to a sensor.
fn is_sensor(name: &str, text: &str) -> bool {
    let is_clock = names::may_be_clock(name) && time::is_epoch(text.as_bytes());
    is_reading(text.as_bytes())
        && !is_clock
        && !names::is_remark_column(name)
        && !matches!(names::meaning(name), Meaning::Time | Meaning::Id | Meaning::Counter)
}

impl Keys {
    fn add(&mut self, name: &str) {
        if self.names.len() <= MAX_COLUMNS && !self.positions.contains_key(name) {
            self.positions.insert(name.to_owned(), self.names.len());
            self.names.push(name.to_owned());
        }
    }

    /// Adds the names that no key stands for.
    fn add_listed<'a>(&mut self, listed: impl Iterator<Item = &'a String> + Clone) {
        let exact: HashSet<_> = listed.clone().collect();
        let spare: HashSet<_> =
            self.names.iter().filter(|name| !exact.contains(name)).map(|name| name_key(name)).collect();
        for name in listed.filter(|name| !spare.contains(&name_key(name))) {
            if !self.positions.contains_key(name) {
                self.unclaimed.insert(name_key(name), self.names.len());
                self.add(name);
            }
        }
    }

    /// Adds the keys of a whole file. Only a line with a new sequence of keys is parsed. Errors are left for the reading.
    fn scan(&mut self, mut lines: Lines) {
        let (mut shapes, mut before) = (HashSet::new(), None);
        while let Ok(Some(line)) = lines.next(true) {
            let shape = shape_of(line);
            if shape.is_none() || shape != before && !shapes.contains(&shape) {
                let mut add = |name: &str, text: &str| {
                    if !self.positions.contains_key(name) && is_sensor(name, text) {
                        self.add(name);
                    }
                };
                flatten(line, &mut String::new(), &mut add).ok();
                shapes.extend((shapes.len() < MAX_SHAPES).then_some(shape));
            }
            before = shape;
        }
    }

    fn fill(&mut self, line: &[u8], number: u64, record: &mut Record) -> Result<()> {
        record.clear(number);
        record.cells.resize(self.names.len(), 0..0);
        let (mut expected, mut path) = (0, std::mem::take(&mut self.path));
        let mut found = |name: &str, text: &str| {
            let in_order = self.names.get(expected).is_some_and(|next| next == name);
            let at = if in_order { Some(expected) } else { self.positions.get(name).copied() };
            let Some(at) = at.or_else(|| self.add_late(name, text, record)) else { return };
            record.cells[at] = record.text.len()..record.text.len() + text.len();
            record.text.extend_from_slice(text.as_bytes());
            expected = at + 1;
        };
        flatten(line, &mut path, &mut found).map_err(|error| invalid(number, &error))?;
        self.path = path;
        if !self.unclaimed.is_empty() {
            self.unclaimed.retain(|_, &mut at| record.cells[at].is_empty());
        }
        if self.names.len() > MAX_COLUMNS {
            return Err(Error::at(number, format!("more keys than the limit of {MAX_COLUMNS}")));
        }
        Ok(())
    }

    #[cold]
    fn add_late(&mut self, name: &str, text: &str, record: &mut Record) -> Option<usize> {
        if let Some(at) = self.unclaimed.remove(&name_key(name)).filter(|&at| record.cells[at].is_empty()) {
            self.positions.insert(name.to_owned(), at);
            return Some(at);
        }
        is_sensor(name, text).then_some(())?;
        self.add(name);
        let at = *self.positions.get(name)?;
        record.new_columns.push((at, name.to_owned()));
        record.cells.push(0..0);
        Some(at)
    }
}

impl Format for JsonLines {
    fn next(&mut self, record: &mut Record, wait: bool) -> Result<bool> {
        loop {
            let number = self.lines.number + 1;
            match self.lines.next(wait)? {
                None => return Ok(false),
                Some(line) if line.trim_ascii().is_empty() || is_comment(line) => {}
                Some(line) => return self.keys.fill(line, number, record).map(|()| true),
            }
        }
    }
}
