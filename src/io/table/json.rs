//! JSON Lines: an object or an array on each line. `{"motor": {"rpm": 9}}` has the column `motor.rpm`.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt;

use serde::de::{Deserialize, Deserializer, Error as _, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use super::delimited::is_comment;
use super::lines::Lines;
use super::record::{Format, Record, Records};
use crate::io::cell::names::{is_long_table, key};
use crate::io::cell::number::is_number;
use crate::io::error::quoted;
use crate::io::{Error, MAX_COLUMNS, Options, Result};

const MAX_DEPTH: usize = 16;
const MAX_PATH: usize = 1024;

/// Whether a first line is JSON, and not a header such as `[s],[bar]`.
pub(crate) fn is_json(line: &[u8]) -> bool {
    match line.trim_ascii() {
        [b'{', ..] | [b'['] | [b'[', b'{', ..] => true,
        text @ [b'[', ..] => serde_json::from_slice::<&RawValue>(text).is_ok(),
        _ => false,
    }
}

/// Calls `found` with the path and the text of each value in a JSON object or array. The text of `null` is empty.
pub(crate) fn flatten(json: &[u8], path: &mut String, found: &mut dyn FnMut(&str, &str)) -> serde_json::Result<()> {
    let mut json = String::from_utf8_lossy(json);
    if memchr::memchr2(b'N', b'I', json.as_bytes()).is_some() && (json.contains("NaN") || json.contains("Infinity")) {
        json = Cow::Owned(with_nulls(&json));
    }
    path.clear();
    let mut parser = serde_json::Deserializer::from_str(&json);
    parser.deserialize_any(Walk { path, found, depth: 0 })?;
    parser.end()
}

/// Python writes `NaN` and `Infinity`, though they are not JSON. Inside a string they stay.
fn with_nulls(json: &str) -> String {
    let mut in_string = false;
    let mend = |piece: &str| {
        let was_in_string = in_string;
        let backslashes = piece.bytes().rev().skip(1).take_while(|&byte| byte == b'\\').count();
        in_string = !in_string || backslashes % 2 == 1;
        let words = if was_in_string { &[][..] } else { &["NaN", "-Infinity", "Infinity"] };
        words.iter().fold(piece.to_owned(), |piece, word| piece.replace(word, "null"))
    };
    json.split_inclusive('"').map(mend).collect()
}

struct Walk<'a> {
    path: &'a mut String,
    found: &'a mut dyn FnMut(&str, &str),
    depth: usize,
}

/// A string that is copied only if it has escapes.
#[derive(serde::Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

impl Walk<'_> {
    fn member(&mut self, name: &str, value: &RawValue) -> serde_json::Result<()> {
        let parent = self.path.len();
        if parent > 0 {
            self.path.push('.');
        }
        self.path.push_str(name);
        match value.get().as_bytes() {
            _ if self.depth == MAX_DEPTH || self.path.len() > MAX_PATH => {
                let limits = format!("past the limit of {MAX_DEPTH} levels, or of {MAX_PATH} bytes in a name");
                return Err(serde_json::Error::custom(limits));
            }
            [b'{' | b'[', ..] => {
                value.deserialize_any(Walk { path: self.path, found: self.found, depth: self.depth + 1 })?
            }
            [b'"', ..] => (self.found)(self.path, Text::deserialize(value)?.0.trim()),
            b"null" => (self.found)(self.path, ""),
            _ => (self.found)(self.path, value.get()),
        }
        self.path.truncate(parent);
        Ok(())
    }
}

impl<'de> Visitor<'de> for Walk<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object or an array")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> std::result::Result<(), A::Error> {
        while let Some((Text(name), value)) = map.next_entry()? {
            self.member(&name, value).map_err(A::Error::custom)?;
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> std::result::Result<(), A::Error> {
        let mut position = 0;
        while let Some(value) = items.next_element()? {
            self.member(&position.to_string(), value).map_err(A::Error::custom)?;
            position += 1;
        }
        Ok(())
    }
}

struct JsonLines {
    lines: Lines,
    keys: Keys,
}

#[derive(Default)]
struct Keys {
    names: Vec<String>,
    positions: HashMap<String, usize>,
    /// Whether a number under a key that the first line lacks is passed over.
    closed: bool,
    path: String,
}

/// The columns are the keys of `first`, which is line `number`, and any others that the options name.
pub(crate) fn open(lines: Lines, first: &[u8], number: u64, options: &Options) -> Result<Records> {
    if matches!(first.trim_ascii(), [b'['] | [b'[', b'{', ..] | [b'{']) {
        return Err(Error::at(
            number,
            "this is one JSON document; write one object on each line, as `jq -c '.[]'` does",
        ));
    }
    let mut keys = Keys { closed: !options.channels.is_empty(), ..Keys::default() };
    flatten(first, &mut String::new(), &mut |name, _| keys.add(name)).map_err(|error| invalid(number, &error))?;
    if !is_long_table(&keys.names) {
        let named = options.channels.iter().chain(&options.ignore).chain(&options.known).chain(&options.label);
        named.for_each(|name| keys.add(name));
    }
    if keys.names.len() > MAX_COLUMNS {
        return Err(Error::at(number, format!("more keys than the limit of {MAX_COLUMNS}")));
    }
    let mut record = Record::default();
    keys.fill(first, number, &mut record)?;
    let (names, rest) = (keys.names.clone(), Box::new(JsonLines { lines, keys }));
    Ok(Records {
        names,
        has_header: true,
        prefers_decimal_comma: false,
        notes: Vec::new(),
        ahead: [record].into(),
        rest,
    })
}

fn invalid(line: u64, error: &serde_json::Error) -> Error {
    Error::at(line, format!("not valid JSON: {}", error.to_string().replace("line 1 column", "column")))
}

impl Keys {
    fn add(&mut self, name: &str) {
        if self.names.len() <= MAX_COLUMNS && !self.positions.contains_key(&key(name)) {
            self.positions.insert(key(name), self.names.len());
            self.names.push(name.to_owned());
        }
    }

    fn fill(&mut self, line: &[u8], number: u64, record: &mut Record) -> Result<()> {
        record.line = number;
        record.text.clear();
        record.cells.clear();
        record.cells.resize(self.names.len(), 0..0);
        let (mut expected, mut unknown) = (0, None);
        let mut found = |name: &str, text: &str| {
            let in_order = self.names.get(expected).is_some_and(|next| next == name);
            match if in_order { Some(expected) } else { self.positions.get(&key(name)).copied() } {
                Some(at) => {
                    record.cells[at] = record.text.len()..record.text.len() + text.len();
                    record.text.extend_from_slice(text.as_bytes());
                    expected = at + 1;
                }
                None if !self.closed && is_number(text.as_bytes()) => unknown = Some(quoted(name)),
                None => {}
            }
        };
        flatten(line, &mut self.path, &mut found).map_err(|error| invalid(number, &error))?;
        unknown.map_or(Ok(()), |name| {
            let fix = "list every channel with --channels, or leave it out with --ignore";
            Err(Error::at(number, format!("the first line does not have the key {name}; {fix}")))
        })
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
