//! Tells JSON Lines from delimited text.

use std::io::Read;

use super::delimited::{is_comment, next_line};
use super::lines::Lines;
use super::record::{Record, Records};
use super::{header, json};
use crate::io::{Error, Options, Result};

/// Tells the format from the first line that holds anything.
pub(crate) fn records(input: impl Read + Send + 'static, is_file: bool, options: &Options) -> Result<Records> {
    let (mut lines, mut above) = (Lines::new(input), Vec::new());
    let mut line = Record::default();
    while next_line(&mut lines, &mut line, true)? {
        let is_aside = line.text.trim_ascii().is_empty() || is_comment(&line.text);
        if !is_aside {
            let records = match json::is_json(&line.text) {
                true => json::open(lines, &line.text, line.line, options)?,
                false => header::find(lines, above, line, options)?,
            };
            return Ok(if is_file { records.with_preview() } else { records });
        }
        header::check_preamble(&above, &line)?;
        above.push(std::mem::take(&mut line));
    }
    Err(Error::Input("the input is empty".into()))
}
