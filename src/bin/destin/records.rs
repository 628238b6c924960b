//! The options that make a live or simulated run leave a trace or a recording.

use std::fs::File;
use std::io::ErrorKind;
use std::num::{NonZeroU64, NonZeroUsize};
use std::path::{Path, PathBuf};

use destin::Network;
use destin::trace::Capture;
use serde::{Deserialize, Serialize};

use crate::console::{say_without_stalling, shown};
use crate::drafts::{Drafts, cannot_write};
use crate::failure::Result;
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

    /// The same options for a network that takes over when channels join. A file describes one network, so this one gets
    /// new ones beside the first: `run.2.trace` after `run.trace`.
    pub fn numbered(&self) -> Result<Self> {
        let [trace, record] = self.paths().map(|(_, path)| path.map(create_numbered).transpose());
        Ok(Self { trace: trace?, record: record?, ..*self })
    }

    /// Asks `network` for the files.
    pub fn apply(&self, mut network: Network, columns: &Columns) -> Network {
        if let Some(path) = &self.trace {
            let capture = self.trace_sample.into_iter().fold(Capture::new(path), Capture::sample);
            let capture = if self.trace_timing { capture.timing_only() } else { capture };
            network = network.trace(self.trace_ring.into_iter().fold(capture, Capture::ring));
        }
        self.record
            .iter()
            .fold(network, |network, path| network.record(path).remark(serde_json::json!(columns).to_string()))
    }
}

/// Creates the first file of such a name that does not exist.
fn create_numbered(first: &Path) -> Result<PathBuf> {
    let mut number = 1_u64;
    loop {
        number += 1;
        let path = first.with_extension(number.to_string()).with_added_extension(first.extension().unwrap_or_default());
        match File::create_new(&path) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
            Err(error) => return Err(cannot_write(&path, &error)),
            Ok(_) => {
                say_without_stalling(format_args!("{} goes on in {}", shown(first.display()), shown(path.display())));
                return Ok(path);
            }
        }
    }
}
