//! `destin demo`: the default network on a made-up machine, and what it found beside what was done to the machine.

mod machine;

use std::collections::BTreeMap;
use std::io::{self, Write};

use destin::topology::Channels;
use destin::{Frames, Network, Outcome};

use crate::console::{count, list};
use crate::failure::Result;
use crate::paths;
use crate::report::ReportArgs;
use machine::{FAULTS, Fault, Machine, REGIMES, ROWS, SENSORS};

/// The end of a fault can raise an alarm too, so alarms this soon after one are not false.
const AFTERMATH: u64 = 100;

/// Watch a simulated pump with five faults, and compare what was found with what was injected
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
                self.report.start(&drafts, "A simulated pump with five faults", &channels, network, [None; 2])?;
            let (input, mut output, control) = network.spawn_blocking()?;
            let results = output.process(&input, Frames::new(SENSORS.len(), readings.concat()))?;
            control.shutdown()?;
            if let Some(mut report) = report {
                report.add(&results);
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
    writeln!(out, "{:<17}{:<13}{:<14}| {:<22}{:<13}peak score", "injected", "sensor", "rows", "found", "cause")?;
    for fault in &FAULTS {
        let during = &results[fault.rows.start as usize..fault.rows.end as usize];
        let (found, cause) = finding(fault, during);
        let peak = during.iter().map(|result| result.score).fold(0.0, f32::max);
        let rows = format!("{}-{}", fault.rows.start, fault.rows.end - 1);
        writeln!(out, "{:<17}{:<13}{rows:<14}| {found:<22}{cause:<13}{peak:.1}", fault.name, fault.sensor)?;
    }

    let is_healthy = |row| !FAULTS.iter().any(|fault| (fault.rows.start..fault.rows.end + AFTERMATH).contains(&row));
    let healthy: Vec<_> = results.iter().filter(|result| result.warm && is_healthy(result.row)).collect();
    let false_alarms: Vec<_> = healthy.iter().filter(|result| result.alarm).map(|result| result.row).collect();
    let mut scores: Vec<_> = healthy.iter().map(|result| result.score).collect();
    scores.sort_by(f32::total_cmp);
    let median = scores.get(scores.len() / 2).unwrap_or(&f32::NAN);
    writeln!(out, "\nIn {} the median score is {median:.1}.", count(healthy.len() as u64, "healthy row"))?;
    writeln!(out, "False alarms, by row: {}.", list(false_alarms))?;

    // Each state stands for the load that it was seen with most.
    let mut seen: BTreeMap<_, [usize; REGIMES.len()]> = BTreeMap::new();
    healthy.iter().for_each(|result| seen.entry(result.state).or_default()[regimes[result.row as usize]] += 1);
    let right: usize = seen.values().filter_map(|loads| loads.iter().max()).sum();
    let states = count(seen.len() as u64, "state");
    writeln!(out, "The {states} in use tell the load in {}% of those rows.", 100 * right / healthy.len().max(1))
}

/// The first sign of a fault, and the channel that it names.
fn finding<'a>(fault: &Fault, during: &'a [Outcome]) -> (String, &'a str) {
    let sign = |result: &'a Outcome| match result.stale().next() {
        Some(channel) => Some(("stale", result.row, channel)),
        None => result.alarm.then(|| ("alarm", result.row, result.cause().map_or("", |cause| cause.channel))),
    };
    match during.iter().find_map(sign) {
        Some((what, row, cause)) if row == fault.rows.start => (format!("{what} at once"), cause),
        Some((what, row, cause)) => (format!("{what} after {}", count(row - fault.rows.start, "row")), cause),
        None => ("missed".into(), ""),
    }
}
