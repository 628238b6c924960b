//! The options that make a live or simulated run leave a trace or a recording.

use std::num::{NonZeroU64, NonZeroUsize};
use std::path::PathBuf;

use destin::trace::Capture;
use destin::{Config, Network};
use serde::{Deserialize, Serialize};

use crate::drafts::Drafts;
use crate::input::Input;
use crate::paths::Named;

#[derive(clap::Args)]
#[command(next_help_heading = "Tracing")]
pub struct RecordArgs {
    /// Write every message and update to this file, for `destin trace`
    #[arg(long, value_name = "FILE")]
    pub trace: Option<PathBuf>,
    /// Trace only every Nth row, and the causes of all alarms
    #[arg(long, value_name = "N", requires = "trace")]
    trace_sample: Option<NonZeroU64>,
    /// Trace only so many events before and after each alarm
    #[arg(long, value_name = "EVENTS", requires = "trace")]
    trace_ring: Option<NonZeroUsize>,
    /// Leave the nodes' beliefs out of the trace, which makes it smaller and quicker
    #[arg(long, requires = "trace")]
    trace_timing: bool,
    /// Write all that `destin replay` needs to give the same results again
    #[arg(long, value_name = "FILE")]
    pub record: Option<PathBuf>,
}

/// The optional columns that a recorded run wrote, which its network does not know.
#[derive(Serialize, Deserialize)]
pub struct Columns {
    pub time: bool,
    pub stale: bool,
    pub beliefs: bool,
}

impl RecordArgs {
    pub fn paths(&self) -> [Named<'_>; 2] {
        [("--trace", self.trace.as_deref()), ("--record", self.record.as_deref())]
    }

    /// The same options, with the paths to write to.
    pub fn drafted(&self, drafts: &Drafts) -> Self {
        let [trace, record] = self.paths().map(|(_, path)| path.map(|path| drafts.path(path)));
        Self { trace, record, ..*self }
    }

    /// Asks `network` for the files. `config` and `stale` say which columns the results are written with.
    pub fn apply(&self, mut network: Network, mut input: Input, config: &Config, stale: bool) -> (Network, Input) {
        if let Some(path) = &self.trace {
            let capture = self.trace_sample.into_iter().fold(Capture::new(path), Capture::sample);
            let capture = if self.trace_timing { capture.timing_only() } else { capture };
            network = network.trace(self.trace_ring.into_iter().fold(capture, Capture::ring));
        }
        if let Some(path) = &self.record {
            let columns = Columns { time: input.has_time, stale, beliefs: config.beliefs };
            network = network.record(path).remark(serde_json::json!(columns).to_string());
            input = input.stamped();
        }
        (network, input)
    }
}
