//! `destin trace`: what a trace says about a run, or about one row.

use std::fmt::Display;
use std::io::Write;
use std::path::PathBuf;

use serde::Serialize;

use crate::console::{count, printable, say};
use crate::failure::{Failure, Result};
use crate::paths;

/// With --frame, --perfetto shows this many frames to either side.
const CONTEXT: u64 = 256;

const EXAMPLES: &str = "\
Examples:
  destin run pump.csv --trace pump.trace > results.csv
  destin trace pump.trace
  destin trace pump.trace --frame 5120
  destin trace pump.trace --perfetto pump.pftrace";

/// Show where messages and time went in a run, or explain one row
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Trace {
    /// A file written by --trace
    file: PathBuf,
    /// Explain the latency and the score of row N
    #[arg(long, value_name = "N")]
    frame: Option<u64>,
    /// Write JSON, with every edge and node
    #[arg(long)]
    json: bool,
    /// Also write a file for ui.perfetto.dev; with --frame, only of the rows around it
    #[arg(long, value_name = "FILE")]
    perfetto: Option<PathBuf>,
}

impl Trace {
    pub fn execute(self) -> Result<()> {
        let written = [("the output", Some("-".as_ref())), ("--perfetto", self.perfetto.as_deref())];
        let drafts = paths::check(&[("the trace", Some(&self.file))], &written)?;
        let open = || destin::trace::Trace::open(&self.file).map_err(Failure::usage);
        let trace = open()?;
        let header = trace.header().clone();
        let (text, integrity) = match self.frame {
            Some(frame) => {
                let explanation = trace.frame(frame).map_err(Failure::usage)?;
                (self.show(&explanation), explanation.integrity)
            }
            None => {
                let statistics = trace.statistics().map_err(Failure::usage)?;
                (self.show(&statistics), statistics.integrity)
            }
        };
        integrity.warnings(&header).for_each(say);
        if let Some(path) = &self.perfetto {
            let around = |frame: u64| frame.saturating_sub(CONTEXT)..=frame.saturating_add(CONTEXT);
            let exported = open()?.perfetto(drafts.path(path), self.frame.map_or(0..=u64::MAX, around));
            let exported = exported.map_err(|error| Failure::Other(format!("cannot write {error}")))?;
            drafts.commit(path)?;
            let (slices, flows) = (count(exported.slices, "slice"), count(exported.flows, "arrow"));
            say(format_args!("wrote {slices} and {flows} to {}: open it in ui.perfetto.dev", path.display()));
        }
        Ok(writeln!(std::io::stdout(), "{text}")?)
    }

    fn show(&self, findings: &(impl Serialize + Display)) -> String {
        match self.json {
            true => serde_json::to_string_pretty(findings).unwrap_or_default(),
            false => printable(&findings.to_string()),
        }
    }
}
