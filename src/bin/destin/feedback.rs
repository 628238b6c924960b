//! `destin feedback`: an operator's verdicts on the incidents of a saved model.

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;

use clap::builder::NonEmptyStringValueParser;
use destin::{Error, SaveLock, Snapshot, Verdict};

use crate::cells::Format;
use crate::failure::{Failure, Result};
use crate::incidents::IncidentTable;
use crate::network::Saved;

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
    /// The asset, in the checkpoint of a fleet
    #[arg(long, value_name = "NAME")]
    asset: Option<String>,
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
        let mut saved = Saved::load(&self.checkpoint)?;
        let other = if self.normal { Verdict::Normal } else { Verdict::Withdrawn };
        let verdict = self.fault.map_or(other, |name| Verdict::Fault(name.into()));
        match (&mut saved, self.asset) {
            (Saved::One(_), Some(_)) => Err(Failure::usage("--asset is for the checkpoint of a fleet")),
            (Saved::One(snapshot), None) if self.ids.is_empty() => list(snapshot),
            (Saved::One(snapshot), None) => {
                self.ids.iter().try_for_each(|&id| snapshot.feedback(id, verdict.clone()))?;
                Ok(snapshot.save(&self.checkpoint)?)
            }
            (Saved::Fleet(_), None) => Err(Failure::usage("this is a fleet, so name one of its assets with --asset")),
            (Saved::Fleet(fleet), Some(asset)) => {
                let network = fleet.get(&asset).ok_or(Error::UnknownAsset(asset))?;
                if self.ids.is_empty() {
                    return list(&network.snapshot());
                }
                self.ids.iter().try_for_each(|&id| network.feedback(id, verdict.clone()))?;
                Ok(fleet.save(&self.checkpoint)?)
            }
        }
    }
}

/// A verdict as it comes from a broker.
pub struct Message {
    pub asset: Option<String>,
    pub incident: u64,
    pub verdict: Verdict,
}

impl Message {
    pub fn parse(payload: &[u8]) -> Result<Self> {
        #[derive(serde::Deserialize)]
        struct Fields {
            asset: Option<String>,
            #[serde(alias = "id")]
            incident: u64,
            verdict: String,
            name: Option<String>,
        }
        let Fields { asset, incident, verdict, name } = serde_json::from_slice(payload).map_err(Failure::usage)?;
        let verdict = match (verdict.as_str(), name.filter(|name| !name.is_empty())) {
            ("normal", _) => Verdict::Normal,
            ("withdrawn", _) => Verdict::Withdrawn,
            ("fault", Some(name)) => Verdict::Fault(name.into()),
            _ => return Err(Failure::usage(r#"the verdict must be "normal", "withdrawn", or "fault" with a "name""#)),
        };
        Ok(Self { asset, incident, verdict })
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
