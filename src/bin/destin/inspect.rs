//! `destin inspect`: what a checkpoint holds.

use std::io::Write;
use std::path::PathBuf;

use destin::topology::Channels;
use destin::{Fleet, Regime, Snapshot};

use crate::console::{count, list, shown, table};
use crate::failure::Result;
use crate::network::Saved;
use crate::results::spell;

/// Check and describe a saved model
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  destin run pump.csv --save pump.destin > results.csv\n  destin inspect pump.destin"
)]
pub struct Inspect {
    /// A file written by `destin run --save`, or by a program that embeds a network
    checkpoint: PathBuf,
}

impl Inspect {
    pub fn execute(self) -> Result<()> {
        let snapshot = match Saved::load(&self.checkpoint)? {
            Saved::One(snapshot) => snapshot,
            Saved::Fleet(mut fleet) => return describe_fleet(&mut fleet),
        };
        let (graph, config) = (snapshot.graph(), snapshot.config());
        let channels = match graph.channels() {
            Channels::Named(names) => names.join(", "),
            Channels::Pixels { width, height, depth } => format!("{width} x {height} pixels of depth {depth}"),
        };
        let mut facts = vec![
            ("size".into(), indicatif::HumanBytes(self.checkpoint.metadata()?.len()).to_string()),
            ("rows".into(), snapshot.rows().to_string()),
            ("last time".into(), list(snapshot.time().map(spell))),
            ("channels".into(), channels),
            ("paused".into(), list(snapshot.paused())),
            ("classes".into(), list(snapshot.classes())),
            ("frozen".into(), if snapshot.is_frozen() { "yes" } else { "no" }.into()),
            ("seed".into(), list(config.seed)),
            ("lag".into(), list(config.lag)),
        ];
        for layer in 0..graph.layers() {
            let nodes = graph.nodes().iter().enumerate().filter(|&(id, _)| graph.layer(id) == layer);
            let (nodes, states) =
                nodes.fold((0, 0), |(nodes, states), (_, node)| (nodes + 1, states + node.model.states as u64));
            facts.push((format!("layer {layer}"), format!("{} with {}", count(nodes, "node"), count(states, "state"))));
        }
        let mut out = std::io::stdout().lock();
        facts.iter().try_for_each(|(name, fact)| writeln!(out, "{:<11}{}", format!("{name}:"), shown(fact)))?;
        Ok(regimes(&snapshot).map_or(Ok(()), |table| writeln!(out, "\n{table}"))?)
    }
}

fn describe_fleet(fleet: &mut Fleet) -> Result<()> {
    let mut out = std::io::stdout().lock();
    writeln!(out, "a fleet of {}", count(fleet.assets().len() as u64, "asset"))?;
    for (name, network) in fleet.assets() {
        let saved = network.snapshot();
        let (rows, last, channels) =
            (count(saved.rows(), "row"), list(saved.time().map(spell)), list(saved.graph().channels().names()));
        writeln!(out, "{}: {rows}; last time {last}; {channels}", shown(name))?;
    }
    Ok(())
}

/// A column for each regime, and a row for each channel.
fn regimes(snapshot: &Snapshot) -> Option<String> {
    let regimes = Some(snapshot.regimes()).filter(|regimes| !regimes.is_empty())?;
    let row = |name: &str, cell: &dyn Fn(&Regime) -> String, last: String| -> Vec<String> {
        [name.into()].into_iter().chain(regimes.iter().map(cell)).chain([last]).collect()
    };
    let lasts = |regime: &Regime| match regime.duration {
        Some(mean) => format!("{:#}", indicatif::HumanDuration(mean)),
        None => count(regime.rows.round() as u64, "row"),
    };
    let facts = [
        row("share", &|regime| format!("{:.1}%", 100.0 * regime.share), String::new()),
        row("visits", &|regime| regime.visits.to_string(), String::new()),
        row("lasts", &lasts, String::new()),
    ];
    let readings = snapshot.wear().enumerate().map(|(channel, (name, wear))| {
        let typical = |regime: &Regime| list(regime.typical.get(channel).filter(|it| it.is_finite()).map(rounded));
        row(name, &typical, format!("{wear:+.1}"))
    });
    let heads = row("regime", &|regime| regime.state.to_string(), "wear".into());
    Some(table(&heads.iter().map(String::as_str).collect::<Vec<_>>(), 1, facts.into_iter().chain(readings)))
}

/// To five significant digits.
fn rounded(value: &f64) -> f64 {
    format!("{value:.4e}").parse().unwrap_or(*value)
}
