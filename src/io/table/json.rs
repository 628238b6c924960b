//! A JSON object or array as a flat list of named cells: `{"motor": {"rpm": 9}}` has `motor.rpm`.

use std::borrow::Cow;
use std::fmt;

use serde::de::{Deserialize, Deserializer, Error as _, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use crate::io::cell::text::decode;

const MAX_DEPTH: usize = 16;
const MAX_PATH: usize = 1024;

/// Whether a first line is JSON, and not a header such as `[s],[bar]`.
pub(crate) fn is_json(line: &[u8]) -> bool {
    match line.trim_ascii() {
        [b'{', ..] => true,
        text @ [b'[', rest @ ..] => {
            matches!(rest.trim_ascii_start(), [] | [b'{' | b'[', ..])
                || serde_json::from_slice::<&RawValue>(text).is_ok()
        }
        _ => false,
    }
}

/// Calls `found` with the path and the text of each value in a JSON object or array. The text of `null` is empty.
pub(crate) fn flatten(json: &[u8], path: &mut String, found: &mut dyn FnMut(&str, &str)) -> serde_json::Result<()> {
    let mut json = decode(json);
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
