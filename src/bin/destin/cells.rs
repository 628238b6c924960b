//! Lines of named cells, as CSV or JSON Lines.

use std::path::Path;

use crate::console::shown;
use crate::failure::{Failure, Result};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Format {
    Csv,
    Jsonl,
}

impl Format {
    /// By the ending of a file's name.
    pub fn of(path: &Path) -> Self {
        let ends_in = |ending| path.extension().is_some_and(|found| found.eq_ignore_ascii_case(ending));
        if ["jsonl", "ndjson", "json"].into_iter().any(ends_in) { Self::Jsonl } else { Self::Csv }
    }
}

pub struct Lines {
    pub format: Format,
    /// On a terminal, control characters in text are written as escapes.
    pub terminal: bool,
    names: Vec<String>,
    /// What stands before each cell.
    leads: Vec<Vec<u8>>,
}

impl Lines {
    pub fn new(format: Format, names: Vec<String>) -> Self {
        let lead = |(at, name): (usize, &String)| match format {
            Format::Csv => b","[..at.min(1)].to_vec(),
            Format::Jsonl => format!("{}{}:", if at == 0 { '{' } else { ',' }, serde_json::json!(name)).into_bytes(),
        };
        Self { leads: names.iter().enumerate().map(lead).collect(), format, names, terminal: false }
    }

    /// Refuses a column for assets that has the name of another.
    pub fn check_last(&self) -> Result<()> {
        match self.names.split_last().filter(|(last, others)| others.contains(last)) {
            Some((name, _)) => {
                Err(Failure::Usage(format!("--by {name}: the output has a column of that name already")))
            }
            None => Ok(()),
        }
    }

    pub fn header(&self, text: &mut Vec<u8>) {
        if self.format == Format::Csv {
            let mut line = self.line(text);
            self.names.iter().for_each(|name| line.text(Some(name)));
            line.end();
        }
    }

    pub fn line<'a>(&'a self, text: &'a mut Vec<u8>) -> Line<'a> {
        Line { format: self.format, terminal: self.terminal, leads: self.leads.iter(), text }
    }
}

/// One line, cell by cell.
pub struct Line<'a> {
    format: Format,
    terminal: bool,
    leads: std::slice::Iter<'a, Vec<u8>>,
    text: &'a mut Vec<u8>,
}

impl Line<'_> {
    #[inline(always)]
    fn plain(&mut self, cell: &str) {
        match self.leads.next().map(Vec::as_slice) {
            Some(&[comma]) => self.text.push(comma),
            lead => self.text.extend_from_slice(lead.unwrap_or_default()),
        }
        self.text.extend_from_slice(cell.as_bytes());
    }

    pub fn whole(&mut self, number: u64) {
        self.plain(itoa::Buffer::new().format(number));
    }

    /// An array in JSON, and joined by `|` in CSV.
    pub fn list<'a>(&mut self, names: impl Iterator<Item = &'a str>) {
        let names: Vec<_> = names.collect();
        if self.format == Format::Csv { self.text(Some(&names.join("|"))) } else { self.json(&names) }
    }

    pub fn end(self) {
        self.text.extend_from_slice(if self.format == Format::Csv { b"\n" } else { b"}\n" });
    }

    pub fn flag(&mut self, value: bool) {
        self.plain([["0", "1"], ["false", "true"]][self.format as usize][usize::from(value)]);
    }

    pub fn number<F: zmij::Float + Into<f64>>(&mut self, value: F) {
        if value.into().is_finite() { self.plain(zmij::Buffer::new().format_finite(value)) } else { self.text(None) }
    }

    /// Most states have no share, or the same least share as their neighbours, which is spelled only once.
    pub fn beliefs(&mut self, beliefs: &[f32]) {
        for run in beliefs.chunk_by(|one, next| one == next) {
            if run[0] == 0.0 {
                run.iter().for_each(|_| self.plain("0.0"));
            } else if run[0].is_finite() {
                let mut buffer = zmij::Buffer::new();
                let cell = buffer.format_finite(run[0]);
                run.iter().for_each(|_| self.plain(cell));
            } else {
                run.iter().for_each(|_| self.text(None));
            }
        }
    }

    pub fn json(&mut self, value: &impl serde::Serialize) {
        self.plain("");
        // Writing strings into memory cannot fail.
        serde_json::to_writer(&mut *self.text, value).ok();
    }

    pub fn text(&mut self, cell: Option<&str>) {
        let escaped = cell.filter(|_| self.terminal).map(shown);
        let cell = escaped.as_deref().or(cell);
        if self.format == Format::Jsonl {
            return self.json(&cell.filter(|cell| !cell.is_empty()));
        }
        let cell = cell.unwrap_or_default();
        // A spreadsheet would run these as formulas, and shows them as text after an apostrophe.
        let is_formula = cell.trim_start().starts_with(['=', '+', '-', '@']) && !cell.parse().is_ok_and(f64::is_finite);
        let needs_quotes =
            cell.bytes().fold(false, |any, byte| any | (byte < b' ') | matches!(byte, b',' | b';' | b'"'));
        if is_formula || needs_quotes {
            self.plain(&format!("\"{}{}\"", if is_formula { "'" } else { "" }, cell.replace('"', "\"\"")));
        } else {
            self.plain(cell);
        }
    }
}
