//! Tells JSON Lines from delimited text.

use std::io::Read;

use encoding_rs::Encoding;

use super::delimited::{is_comment, next_line};
use super::lines::Lines;
use super::record::{Record, Records};
use super::{header, json, json_lines};
use crate::io::error::quoted;
use crate::io::{Error, Options, Result, foreign};

/// A table that breaks off within this many rows may have been part of the preamble.
pub(crate) const FALSE_START_ROWS: usize = 64;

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
            let table = header::find(rest, above, line, options)?;
            return Ok(match reopen {
                Some(reopen) => past_false_starts(table, || lines(reopen()?, options), options),
                None => table,
            });
        }
    }
    Err(Error::Input("the input is empty".into()))
}

/// Lines of a preamble that start with a number look like a table. In a file it shows that they were none: they soon
/// break off, and a longer table follows with a header of another width. A pipe stops at the break.
fn past_false_starts(mut table: Records, reopen: impl Fn() -> Result<Lines>, options: &Options) -> Records {
    let table_from = |start: u64| {
        let (mut lines, mut line) = (reopen().ok()?, Record::default());
        while next_line(&mut lines, &mut line, true).ok()? && line.line < start {}
        header::find(lines, Vec::new(), line, options).ok()
    };
    let (mut later, mut skipped) = (None, 0);
    while let (rows, Some(line)) = break_of(later.as_mut().unwrap_or(&mut table))
        && skipped + rows <= FALSE_START_ROWS
    {
        let Some(next) = table_from(line).filter(|next| next.first().line >= line) else { break };
        (later, skipped) = (Some(next), skipped + rows);
    }
    let Some(mut later) = later.filter(|later| later.has_header && later.names.len() != table.names.len()) else {
        return table;
    };
    if break_of(&mut later).0 <= skipped {
        return table;
    }
    later
        .notes
        .insert(0, format!("the numbers above line {} are passed over as details of the export", later.first().line));
    later
}

/// How many rows a table has at its start, at least one, and the line that ends them if it is no row of that table.
fn break_of(table: &mut Records) -> (usize, Option<u64>) {
    for row in 1..=FALSE_START_ROWS {
        match table.peek(row) {
            Some(record) if record.iter().any(header::is_value) => {}
            Some(record) => return (row, Some(record.line)),
            None => return (row, table.failed_line()),
        }
    }
    (FALSE_START_ROWS + 1, None)
}
