//! `destin trace`: what a trace says about a run or about one row, and its exports.

use std::fmt::Display;
use std::io::{self, Write};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::time::Duration;

use destin::FileError;
use destin::trace::{Event, Kind};
use serde::Serialize;
use wildmatch::WildMatch;

use crate::console::{count, printable, say};
use crate::drafts::Drafts;
use crate::failure::{Failure, Result};
use crate::paths;

/// Unless rows are chosen, Perfetto gets about this many slices, which take 20 MB.
const SLICES: u64 = 200_000;
/// Each row is a trace of its own in OpenTelemetry, so this many are exported by default, and at most.
const OTLP_ROWS: (u64, u64) = (100, 1000);
const POLL: Duration = Duration::from_millis(50);

const EXAMPLES: &str = "\
Examples:
  destin run pump.csv --trace pump.trace > results.csv
  destin trace pump.trace
  destin trace pump.trace --frame 5120
  destin trace pump.trace --rows 5000-5200 --perfetto pump.pftrace
  destin trace pump.trace --events --follow --nodes 'flow/*'";

/// Show where messages and time went in a run, or explain one row
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
#[command(group = clap::ArgGroup::new("exports").multiple(true))]
pub struct Trace {
    /// A file written by --trace
    file: PathBuf,
    /// Explain the latency and the score of row N, and export only that row
    #[arg(long, value_name = "N")]
    frame: Option<u64>,
    /// Write JSON, with every edge and node
    #[arg(long)]
    json: bool,
    /// Write every event as JSON Lines instead
    #[arg(long, group = "exports")]
    events: bool,
    /// Write the events as the file grows, until its run ends
    #[arg(long, group = "exports", conflicts_with_all = ["perfetto", "otlp"])]
    follow: bool,
    /// Also write a file for ui.perfetto.dev
    #[arg(long, value_name = "FILE", group = "exports")]
    perfetto: Option<PathBuf>,
    /// Also write OpenTelemetry traces, one for each row, as the protobuf of an OTLP request
    #[arg(long, value_name = "FILE", group = "exports")]
    otlp: Option<PathBuf>,
    /// The rows of the events and exports: 7, 100-200, 100- or all
    #[arg(long, value_name = "RANGE", value_parser = rows, requires = "exports")]
    rows: Option<RangeInclusive<u64>>,
    /// Write only the events of these nodes; * stands for any text
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    nodes: Vec<String>,
}

fn rows(text: &str) -> std::result::Result<RangeInclusive<u64>, &'static str> {
    let (first, last) = if text == "all" { ("0", "") } else { text.split_once('-').unwrap_or((text, text)) };
    match (first.parse(), if last.is_empty() { Ok(u64::MAX) } else { last.parse() }) {
        (Ok(first), Ok(last)) if first <= last => Ok(first..=last),
        _ => Err("give a row, a range such as 100-200 or 100-, or all"),
    }
}

impl Trace {
    pub fn execute(self) -> Result<()> {
        let (perfetto, otlp) = (self.perfetto.as_deref(), self.otlp.as_deref());
        let written = [("the output", Some("-".as_ref())), ("--perfetto", perfetto), ("--otlp", otlp)];
        let drafts = paths::check(&[("the trace", Some(&self.file))], &written)?;
        let lists_events = self.events || self.follow;
        if !self.nodes.is_empty() && !lists_events {
            return Err(Failure::usage("--nodes goes with --events"));
        }
        let text = if lists_events { None } else { Some(self.findings()?) };
        otlp.map(|path| self.otlp(&drafts, path)).transpose()?;
        perfetto.map(|path| self.perfetto(&drafts, path)).transpose()?;
        text.map_or_else(|| self.events(), |text| Ok(writeln!(io::stdout(), "{text}")?))
    }

    fn open(&self) -> Result<destin::trace::Trace> {
        Ok(destin::trace::Trace::open(&self.file)?)
    }

    fn chosen(&self) -> Option<RangeInclusive<u64>> {
        self.rows.clone().or(self.frame.map(|frame| frame..=frame))
    }

    fn findings(&self) -> Result<String> {
        let trace = self.open()?;
        let header = trace.header().clone();
        let (text, integrity) = match self.frame {
            Some(frame) => trace.frame(frame).map(|explanation| (self.show(&explanation), explanation.integrity))?,
            None => trace.statistics().map(|statistics| (self.show(&statistics), statistics.integrity))?,
        };
        integrity.warnings(&header).for_each(say);
        Ok(text)
    }

    fn show(&self, findings: &(impl Serialize + Display)) -> String {
        match self.json {
            true => serde_json::to_string_pretty(findings).unwrap_or_default(),
            false => printable(&findings.to_string()),
        }
    }

    fn events(&self) -> Result<()> {
        if self.follow && !self.file.exists() {
            say(format_args!("waiting for {}", self.file.display()));
            while !self.file.exists() {
                std::thread::sleep(POLL);
            }
        }
        let trace = if self.follow { destin::trace::Trace::follow(&self.file)? } else { self.open()? };
        let (header, rows) = (trace.header().clone(), self.chosen().unwrap_or(0..=u64::MAX));
        let mut is_listed = vec![self.nodes.is_empty(); header.tasks.len()];
        for name in &self.nodes {
            let pattern = WildMatch::new_case_insensitive(name);
            let named: Vec<_> =
                (0..is_listed.len()).filter(|&task| pattern.matches(&header.tasks[task].name)).collect();
            if named.is_empty() {
                return Err(Failure::Usage(format!("the trace has no node {name}; `destin trace --json` lists them")));
            }
            named.into_iter().for_each(|task| is_listed[task] = true);
        }
        // A gap may hide any of the events that were asked for.
        let is_wanted = |event: &&Event| {
            matches!(event.kind, Kind::Gap { .. }) || is_listed[event.task as usize] && event.touches(&rows)
        };
        let mut lines = Vec::new();
        let integrity = trace.blocks(|block| {
            lines.clear();
            for event in block.iter().filter(is_wanted) {
                serde_json::to_writer(&mut lines, &header.named(event)).map_err(io::Error::from)?;
                lines.push(b'\n');
            }
            io::stdout().write_all(&lines).map_err(Failure::from)
        })?;
        integrity.warnings(&header).for_each(say);
        Ok(())
    }

    fn perfetto(&self, drafts: &Drafts, path: &Path) -> Result<()> {
        let rows = match self.chosen() {
            Some(rows) => rows,
            None => self.open()?.opening(SLICES)?.map_or(0..=u64::MAX, |(first, last)| limited(first..=last)),
        };
        let exported = self.open()?.perfetto(drafts.path(path), rows).map_err(cannot_write)?;
        drafts.commit(path)?;
        let (slices, flows) = (count(exported.slices, "slice"), count(exported.flows, "arrow"));
        say(format_args!("wrote {slices} and {flows} to {}: open it in ui.perfetto.dev", path.display()));
        Ok(())
    }

    fn otlp(&self, drafts: &Drafts, path: &Path) -> Result<()> {
        let (chosen, mut held) = (self.chosen(), Vec::new());
        let (rows, most) = chosen.clone().map_or((0..=u64::MAX, OTLP_ROWS.0), |rows| (rows, OTLP_ROWS.1));
        self.open()?.events(|event| {
            if matches!(event.kind, Kind::Result { .. }) && rows.contains(&event.frame) && held.len() as u64 <= most {
                held.push(event.frame);
            }
        })?;
        let rows = match held[..] {
            [] => return Err(Failure::usage("the trace has no result among these rows")),
            _ if held.len() as u64 <= most => rows,
            [first, .., last, _] if chosen.is_none() => limited(first..=last),
            _ => {
                return Err(Failure::Usage(format!(
                    "--otlp takes at most {}; choose fewer with --rows",
                    count(most, "row")
                )));
            }
        };
        let spans = self.open()?.otlp(drafts.path(path), rows).map_err(cannot_write)?;
        drafts.commit(path)?;
        let rows = count(most.min(held.len() as u64), "row");
        say(format_args!("wrote {} of {rows} to {}", count(spans, "span"), path.display()));
        Ok(())
    }
}

fn limited(rows: RangeInclusive<u64>) -> RangeInclusive<u64> {
    let (first, last) = (rows.start(), rows.end());
    say(format_args!("note: the trace is long, so the export holds rows {first}-{last}; choose others with --rows"));
    rows
}

fn cannot_write(error: FileError) -> Failure {
    Failure::Other(format!("cannot write {error}"))
}
