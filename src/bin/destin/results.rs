//! Results as CSV or JSON Lines.

use std::io::{self, BufWriter, Write};

use destin::topology::{Channels, Graph};
use destin::{Config, Outcome, Schedule, Time};

use crate::console::shown;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Format {
    Csv,
    Jsonl,
}

/// The columns that not every run has.
#[derive(Clone, Default)]
pub struct Extras {
    pub time: bool,
    pub label: bool,
    /// JSON has the stale channels in any case.
    pub stale: bool,
    /// The names of the forecasts' columns, then the beliefs'.
    pub detail: Vec<String>,
    /// Only under the free schedule can a result be incomplete.
    pub complete: bool,
}

impl Extras {
    /// The columns that `config` asks for, for an input with `channels`.
    pub fn of(config: &Config, channels: &Channels, graph: &Graph) -> Self {
        let mut detail = Vec::new();
        if config.forecast {
            let name = |at: usize| channels.names().get(at).cloned().unwrap_or_else(|| at.to_string());
            detail.extend((0..channels.count()).map(|at| format!("next_{}", name(at))));
        }
        for node in graph.nodes().iter().filter(|_| config.beliefs) {
            detail.extend((0..node.model.states).map(|state| format!("belief_{}_{state}", node.name)));
        }
        Self { label: config.classify, detail, complete: config.schedule == Schedule::Free, ..Self::default() }
    }
}

/// Turns results into lines.
pub struct Table {
    format: Format,
    extras: Extras,
    names: Vec<String>,
    /// What stands before each cell.
    leads: Vec<Vec<u8>>,
    terminal: bool,
}

impl Table {
    pub fn new(format: Format, mut extras: Extras) -> Self {
        extras.stale |= format == Format::Jsonl;
        let Extras { time, label, stale, .. } = extras;
        let columns = [("row", true), ("time", time), ("surprise score alarm cause state", true)];
        let columns = columns.into_iter().chain([("label confidence", label), ("stale", stale)]);
        let names = columns.filter(|&(_, wanted)| wanted).flat_map(|(names, _)| names.split(' ').map(String::from));
        let names: Vec<_> =
            names.chain(std::mem::take(&mut extras.detail)).chain(extras.complete.then(|| "complete".into())).collect();
        let lead = |(at, name): (usize, &String)| match format {
            Format::Csv => b","[..at.min(1)].to_vec(),
            Format::Jsonl => format!("{}{}:", if at == 0 { '{' } else { ',' }, serde_json::json!(name)).into_bytes(),
        };
        Self { leads: names.iter().enumerate().map(lead).collect(), format, extras, names, terminal: false }
    }

    /// On a terminal, control characters in names, labels and times are written as escapes.
    pub fn for_terminal(self, terminal: bool) -> Self {
        Self { terminal, ..self }
    }

    pub fn header(&self, text: &mut Vec<u8>) {
        if self.format == Format::Csv {
            let mut line = Line { format: self.format, terminal: self.terminal, leads: self.leads.iter(), text };
            self.names.iter().for_each(|name| line.text(Some(name)));
            text.push(b'\n');
        }
    }

    /// `stamp` is the row's time as the input wrote it. Without one, the result's own time is spelled out.
    pub fn row(&self, result: &Outcome, stamp: Option<&str>, text: &mut Vec<u8>) {
        let (leads, last) = self.leads.split_at(self.leads.len() - usize::from(self.extras.complete));
        let mut line = Line { format: self.format, terminal: self.terminal, leads: leads.iter(), text };
        line.plain(itoa::Buffer::new().format(result.row));
        match stamp {
            _ if !self.extras.time => {}
            Some(_) => line.text(stamp),
            None => line.text(result.time.map(spell).as_deref()),
        }
        line.number(result.surprise);
        line.number(result.score);
        line.flag(result.alarm);
        line.text(result.cause().map(|cause| cause.channel));
        line.plain(itoa::Buffer::new().format(result.state));
        if self.extras.label {
            line.text(result.label.as_deref());
            line.number(result.confidence.unwrap_or(f32::NAN));
        }
        match (self.extras.stale, self.format) {
            (false, _) => {}
            (true, Format::Csv) => line.text(Some(&result.stale().collect::<Vec<_>>().join("|"))),
            (true, Format::Jsonl) => line.json(&result.stale().collect::<Vec<_>>()),
        }
        if line.leads.len() > 0 {
            // The header has no column for a channel that joined after it.
            result.forecast().iter().take(line.leads.len()).for_each(|&value| line.number(value));
            let beliefs = result.beliefs().to_slice().unwrap_or_default();
            line.beliefs(&beliefs[..beliefs.len().min(line.leads.len())]);
        }
        while line.leads.len() > 0 {
            line.text(None);
        }
        if self.extras.complete {
            line.leads = last.iter();
            line.flag(result.complete);
        }
        text.extend_from_slice(if self.format == Format::Csv { b"\n" } else { b"}\n" });
    }
}

/// A table on its way to an output, for a command that has nothing else to do meanwhile.
pub struct Writer<W: Write> {
    table: Table,
    output: BufWriter<W>,
    line: Vec<u8>,
}

impl<W: Write> Writer<W> {
    pub fn new(table: Table, output: W) -> io::Result<Self> {
        let (mut output, mut line) = (BufWriter::with_capacity(64 << 10, output), Vec::new());
        table.header(&mut line);
        output.write_all(&line).map(|()| Self { table, output, line })
    }

    pub fn row(&mut self, result: &Outcome, stamp: Option<&str>) -> io::Result<()> {
        self.line.clear();
        self.table.row(result, stamp, &mut self.line);
        self.output.write_all(&self.line)
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.output.flush()
    }
}

/// A date and time, or seconds for a time so early that it must count from the start of a recording.
pub fn spell(Time(nanoseconds): Time) -> String {
    match jiff::Timestamp::from_nanosecond(nanoseconds.into()) {
        Ok(time) if time.as_second().abs() > 100_000_000 => time.to_string(),
        _ => (nanoseconds as f64 / 1e9).to_string(),
    }
}

struct Line<'a> {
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

    fn flag(&mut self, value: bool) {
        self.plain([["0", "1"], ["false", "true"]][self.format as usize][usize::from(value)]);
    }

    fn number<F: zmij::Float + Into<f64>>(&mut self, value: F) {
        if value.into().is_finite() { self.plain(zmij::Buffer::new().format_finite(value)) } else { self.text(None) }
    }

    /// Most states have no share, or the same least share as their neighbours, which is spelled only once.
    fn beliefs(&mut self, beliefs: &[f32]) {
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

    fn json(&mut self, value: &impl serde::Serialize) {
        self.plain("");
        // Writing strings into memory cannot fail.
        serde_json::to_writer(&mut *self.text, value).ok();
    }

    fn text(&mut self, cell: Option<&str>) {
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
