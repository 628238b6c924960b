//! `destin feedback`: an operator's verdicts on the incidents of a saved model.

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;

use clap::builder::NonEmptyStringValueParser;
use destin::{SaveLock, Snapshot, Verdict};

use crate::cells::Format;
use crate::failure::{Failure, Result};
use crate::incidents::IncidentTable;

const EXAMPLES: &str = "\
Examples:
  destin feedback pump.destin
  destin feedback pump.destin 3 4 --normal
  destin feedback pump.destin 7 --fault 'worn bearing'";

/// List the incidents of a saved model, or say what they were
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Feedback {
    /// A file written by `destin run --save`
    checkpoint: PathBuf,
    /// The incidents to judge
    #[arg(value_name = "ID", requires = "verdict")]
    ids: Vec<u64>,
    /// That was normal: keep the same pattern quiet from now on
    #[arg(long, group = "verdict", requires = "ids")]
    normal: bool,
    /// That was a fault: never take it for normal, and give it this name when it returns
    #[arg(long, value_name = "NAME", group = "verdict", requires = "ids", value_parser = NonEmptyStringValueParser::new())]
    fault: Option<String>,
    /// Take back what was said
    #[arg(long, group = "verdict", requires = "ids")]
    withdraw: bool,
}

impl Feedback {
    pub fn execute(self) -> Result<()> {
        // A run that saves there would overwrite the verdicts.
        let _lock = (!self.ids.is_empty()).then(|| SaveLock::acquire(&self.checkpoint)).transpose()?;
        let mut snapshot = Snapshot::load(&self.checkpoint).map_err(Failure::usage)?;
        if self.ids.is_empty() {
            return list(&snapshot);
        }
        let other = if self.normal { Verdict::Normal } else { Verdict::Withdrawn };
        let verdict = self.fault.map_or(other, |name| Verdict::Fault(name.into()));
        self.ids.iter().try_for_each(|&id| snapshot.feedback(id, verdict.clone()))?;
        Ok(snapshot.save(&self.checkpoint)?)
    }
}

fn list(snapshot: &Snapshot) -> Result<()> {
    let (mut table, mut text) = (IncidentTable::new(Format::Csv, Some("verdict")), Vec::new());
    table.0.terminal = io::stdout().is_terminal();
    table.0.header(&mut text);
    let mut incidents: Vec<_> = snapshot.incidents().collect();
    incidents.sort_by_key(|(incident, _)| incident.id);
    for (incident, verdict) in incidents {
        let word = verdict.map_or("", |verdict| if *verdict == Verdict::Normal { "normal" } else { "fault" });
        table.row(incident, Some(word), &mut text);
    }
    Ok(io::stdout().write_all(&text)?)
}
