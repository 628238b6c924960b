//! `destin demo`: the default network on a made-up machine, and what it found beside what was done to the machine.

mod machine;

use std::collections::BTreeMap;
use std::io::{self, Write};

use destin::topology::Channels;
use destin::{Frames, Incident, Network, Outcome};

use crate::console::count;
use crate::failure::Result;
use crate::paths;
use crate::report::ReportArgs;
use machine::{FAULTS, Fault, Machine, REGIMES, ROWS, SENSORS};

/// A channel takes a while to settle after a fault, so these rows are not counted as healthy.
const AFTERMATH: u64 = 100;

/// Watch a simulated pump with seven faults, and compare what was found with what was injected
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  destin demo --report pump.html\n  destin demo --data > pump.csv")]
pub struct Demo {
    /// Write the pump's readings as CSV instead, to try the other commands on
    #[arg(long, conflicts_with = "report")]
    data: bool,
    /// Another seed gives another day in the life of the pump
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    report: ReportArgs,
}

impl Demo {
    pub fn execute(self) -> Result<()> {
        let drafts = paths::check(&[], &[("the output", Some("-".as_ref())), ("--report", self.report.path())])?;
        let (regimes, readings): (Vec<_>, Vec<_>) = Machine::new(self.seed).unzip();
        let mut out = io::BufWriter::new(io::stdout().lock());
        if self.data {
            writeln!(out, "time,{},regime", SENSORS.join(","))?;
            for (second, (row, &regime)) in readings.iter().zip(&regimes).enumerate() {
                writeln!(out, "{second},{},{}", row.map(|value| value.to_string()).join(","), REGIMES[regime].0)?;
            }
        } else {
            let channels = Channels::Named(SENSORS.map(String::from).into());
            let network = Network::new(channels.clone());
            let (network, report) =
                self.report.start(&drafts, "A simulated pump with seven faults", &channels, network, [None; 2])?;
            let (input, mut output, control) = network.spawn_blocking()?;
            let results = output.process(&input, Frames::new(SENSORS.len(), readings.concat()))?;
            control.shutdown()?;
            if let Some(mut report) = report {
                results.iter().for_each(|result| report.add(result, None, None));
                report.write(None)?;
            }
            compare(&mut out, &results, &regimes)?;
        }
        drafts.finish(out.flush().map_err(Into::into))
    }
}

fn compare(out: &mut impl Write, results: &[Outcome], regimes: &[usize]) -> io::Result<()> {
    writeln!(out, "A pump, read once a second for {ROWS} rows: {}.", SENSORS.join(", "))?;
    writeln!(out, "It moves between {} loads. The network is told nothing but the readings.\n", REGIMES.len())?;
    let incidents: BTreeMap<_, _> = results.iter().flat_map(Outcome::incidents).map(|it| (it.id, it)).collect();
    let mut others: Vec<&Incident> = incidents.into_values().collect();
    writeln!(out, "{:<17}{:<13}{:<12}| {}", "injected", "sensor", "rows", line(HEADINGS.map(String::from)))?;
    for fault in &FAULTS {
        let found = others.iter().position(|incident| is_about(incident, fault)).map(|at| others.remove(at));
        let rows = format!("{}-{}", fault.rows.start, fault.rows.end - 1);
        writeln!(out, "{:<17}{:<13}{rows:<12}| {}", fault.name, fault.sensor, found.map_or("missed".into(), describe))?;
    }
    writeln!(out, "\nOther incidents: {}.", others.len())?;
    others.into_iter().try_for_each(|incident| writeln!(out, "{:<44}{}", "", describe(incident)))?;

    let is_healthy = |row| !FAULTS.iter().any(|fault| (fault.rows.start..fault.rows.end + AFTERMATH).contains(&row));
    let healthy: Vec<_> = results.iter().filter(|result| result.warm && is_healthy(result.row)).collect();
    let mut scores: Vec<_> = healthy.iter().map(|result| result.score).collect();
    scores.sort_by(f32::total_cmp);
    let median = scores.get(scores.len() / 2).unwrap_or(&f32::NAN);
    writeln!(out, "\nIn {} the median score is {median:.1}.", count(healthy.len() as u64, "healthy row"))?;

    // Each state stands for the load that it was seen with most.
    let mut seen: BTreeMap<_, [usize; REGIMES.len()]> = BTreeMap::new();
    healthy.iter().for_each(|result| seen.entry(result.state).or_default()[regimes[result.row as usize]] += 1);
    let right: usize = seen.values().filter_map(|loads| loads.iter().max()).sum();
    let states = count(seen.len() as u64, "state");
    writeln!(out, "The {states} in use tell the load in {}% of those rows.", 100 * right / healthy.len().max(1))
}

fn is_about(incident: &Incident, fault: &Fault) -> bool {
    fault.rows.contains(&incident.start.row)
}

const HEADINGS: [&str; 6] = ["incident", "rows", "kind", "channel", "observed", "expected"];

fn describe(Incident { id, kind, start, end, channels, .. }: &Incident) -> String {
    let number = |value: f64| if value.is_finite() { format!("{value:.1}") } else { String::new() };
    let [channel, observed, expected] = channels
        .first()
        .map_or_else(<_>::default, |first| [first.channel.to_string(), number(first.observed), number(first.expected)]);
    line([id.to_string(), format!("{}-{}", start.row, end.row), kind.to_string(), channel, observed, expected])
}

fn line([id, rows, kind, channel, observed, expected]: [String; 6]) -> String {
    format!("{id:<10}{rows:<13}{kind:<18}{channel:<12}{observed:>8}{expected:>10}").trim_end().into()
}
