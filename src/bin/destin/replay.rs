//! `destin replay`: a recorded run once more.

use std::path::PathBuf;

use destin::Difference;

use crate::console::{count, say};
use crate::failure::{Failure, Result};
use crate::output::OutputArgs;
use crate::paths;
use crate::records::Columns;
use crate::results::{Extras, Writer};

const EXAMPLE: &str = "\
Example:
  destin run pump.csv --record pump.recording > results.csv
  destin replay pump.recording | cmp - results.csv";

/// Give the results of a recorded run again, and check that this release computes the same
#[derive(clap::Args)]
#[command(after_help = EXAMPLE)]
pub struct Replay {
    /// A file written by --record
    recording: PathBuf,
    /// Write what this release computes, in place of the recorded results
    #[arg(long)]
    recomputed: bool,
    #[command(flatten)]
    output: OutputArgs,
}

impl Replay {
    pub fn execute(self) -> Result<()> {
        let read = [("the recording", Some(&*self.recording))];
        self.output.check()?;
        let drafts = paths::check(&read, &[("the output", Some(self.output.path()))])?;
        let mut replay = destin::Replay::open(&self.recording).map_err(Failure::usage)?;
        if self.recomputed {
            replay = replay.recomputed();
        }
        let mut config = replay.config().clone();
        // A program's recording has no remark of ours.
        let all = Columns { time: true, stale: config.readings.period.is_some(), beliefs: config.beliefs };
        let Columns { time, stale, beliefs } = serde_json::from_str(replay.remark()).unwrap_or(all);
        config.beliefs = beliefs;
        let extras = Extras { time, stale, ..Extras::of(&config, replay.channels(), replay.graph()) };
        let (mut writer, mut rows) = (Writer::new(self.output.table(extras), self.output.create(&drafts)?)?, 0);
        while let Some(result) = replay.next().transpose()? {
            writer.row(&result, replay.stamp())?;
            rows += 1;
        }
        drafts.finish(writer.finish().map_err(Into::into))?;
        let Some(Difference { first_row, rows: differing, .. }) = replay.difference() else {
            say(format_args!("{} replayed, all the same as recorded", count(rows, "row")));
            return Ok(());
        };
        let written = match (replay.gives_recorded(), self.recomputed) {
            (true, _) => "the recorded results were written, and --recomputed writes the others",
            (false, true) => "this release's results were written",
            (false, false) => "the recording holds only checksums, so this release's results were written",
        };
        say(format_args!(
            "warning: {} replayed, and this release computes different results than were recorded for {differing} of them, \
             from row {first_row} on; {written}",
            count(rows, "row")
        ));
        Ok(())
    }
}
