//! Tells JSON Lines from delimited text.

use std::io::Read;

use encoding_rs::Encoding;

use super::delimited::{is_comment, next_line};
use super::lines::Lines;
use super::record::{Record, Records};
use super::{header, json, json_lines};
use crate::io::error::quoted;
use crate::io::{Error, Options, Result, foreign};

/// Opens a file once more from its start. A pipe has none.
pub(crate) type Reopen<'a> = Option<&'a dyn Fn() -> Result<Box<dyn Read + Send>>>;

fn lines(input: impl Read + Send + 'static, options: &Options) -> Result<Lines> {
    let find = |label: &String| {
        let unknown = || Error::Input(format!("--encoding {} is no WHATWG label, such as windows-1252", quoted(label)));
        Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(unknown)
    };
    Ok(Lines::new(input, options.encoding.as_ref().map(find).transpose()?))
}

/// Tells the format from the first line that holds anything.
pub(crate) fn records(input: impl Read + Send + 'static, reopen: Reopen, options: &Options) -> Result<Records> {
    let (mut rest, mut above) = (lines(input, options)?, Vec::new());
    let mut line = Record::default();
    while next_line(&mut rest, &mut line, true)? {
        if line.text.trim_ascii().is_empty() || is_comment(&line.text) {
            header::check_preamble(&above, &line)?;
            above.push(std::mem::take(&mut line));
        } else if let Some(refusal) = foreign::text_format(&line.text) {
            return Err(Error::at(line.line, refusal));
        } else if json::is_json(&line.text) {
            let whole = reopen.map(|reopen| lines(reopen()?, options)).transpose()?;
            return json_lines::open(rest, &line, whole, options);
        } else {
            return header::find(rest, above, line, options);
        }
    }
    Err(Error::Input("the input is empty".into()))
}
