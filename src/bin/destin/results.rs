//! Results as CSV or JSON Lines.

use std::io::{self, BufWriter, Write};

use destin::topology::{Channels, Graph};
use destin::{Config, Outcome, Schedule, Time};

use crate::beliefs::BeliefColumns;
use crate::cells::{Format, Lines};
use crate::failure::Result;

/// The columns that not every run has.
#[derive(Clone, Default)]
pub struct Extras {
    pub time: bool,
    pub label: bool,
    /// JSON has the stale channels in any case.
    pub stale: bool,
    /// The channels that have columns for forecasts, bands and wear, and the names of those.
    pub channels: usize,
    pub forecasts: Vec<String>,
    pub beliefs: BeliefColumns,
    /// Only under the free schedule can a result be incomplete.
    pub complete: bool,
    /// The name of the column for the assets of a fleet.
    pub asset: Option<String>,
}

impl Extras {
    /// The columns that `config` asks for, for an input with `channels`.
    pub fn of(config: &Config, channels: &Channels, graph: &Graph) -> Self {
        let name = |at: usize| channels.names().get(at).cloned().unwrap_or_else(|| at.to_string());
        let has_band = config.horizon.is_some();
        let parts =
            [("next", config.forecast || has_band), ("low", has_band), ("high", has_band), ("wear", config.wear)];
        let parts = parts.into_iter().filter(|&(_, is_wanted)| is_wanted);
        let forecasts: Vec<_> =
            parts.flat_map(|(part, _)| (0..channels.count()).map(move |at| format!("{part}_{}", name(at)))).collect();
        let beliefs = BeliefColumns::new(graph, (0..graph.nodes().len()).filter(|_| config.beliefs));
        Self {
            label: config.classify,
            channels: if forecasts.is_empty() { 0 } else { channels.count() },
            forecasts,
            beliefs,
            complete: config.schedule == Schedule::Free,
            ..Self::default()
        }
    }
}

/// Turns results into lines.
pub struct Table {
    lines: Lines,
    extras: Extras,
}

impl Table {
    pub fn new(format: Format, mut extras: Extras) -> Self {
        extras.stale |= format == Format::Jsonl;
        let Extras { time, label, stale, .. } = extras;
        let columns = [("row", true), ("time", time), ("surprise score alarm cause state", true)];
        let columns = columns.into_iter().chain([("label confidence", label), ("stale", stale)]);
        let names = columns.filter(|&(_, wanted)| wanted).flat_map(|(names, _)| names.split(' ').map(String::from));
        let last = ["incident"].into_iter().chain(extras.complete.then_some("complete")).map(String::from);
        let beliefs = extras.beliefs.nodes().iter();
        let beliefs =
            beliefs.flat_map(|(node, states)| (0..*states).map(move |state| format!("belief_{node}_{state}")));
        let names = names
            .chain(extras.forecasts.iter().cloned())
            .chain(beliefs)
            .chain(last)
            .chain(extras.asset.clone())
            .collect();
        Self { lines: Lines::new(format, names), extras }
    }

    /// On a terminal, control characters in names, labels and times are written as escapes.
    pub fn for_terminal(mut self, terminal: bool) -> Self {
        self.lines.terminal = terminal;
        self
    }

    /// Keeps the columns for the results of another graph.
    pub fn follow(&mut self, graph: &Graph) {
        self.extras.beliefs.follow(graph);
    }

    pub fn check_asset(&self) -> Result<()> {
        self.lines.check_last()
    }

    pub fn header(&self, text: &mut Vec<u8>) {
        self.lines.header(text);
    }

    /// `stamp` is the row's time as the input wrote it. Without one, the result's own time is spelled out.
    pub fn row(&self, result: &Outcome, stamp: Option<&str>, text: &mut Vec<u8>) {
        self.row_of(None, result, stamp, text);
    }

    pub fn row_of(&self, asset: Option<&str>, result: &Outcome, stamp: Option<&str>, text: &mut Vec<u8>) {
        let mut line = self.lines.line(text);
        line.whole(result.row);
        match stamp {
            _ if !self.extras.time => {}
            Some(_) => line.text(stamp),
            None => line.text(result.time.map(spell).as_deref()),
        }
        line.number(result.surprise);
        line.number(result.score);
        line.flag(result.alarm);
        line.text(result.cause().map(|cause| cause.channel));
        line.whole(result.state.into());
        if self.extras.label {
            line.text(result.label.as_deref());
            line.number(result.confidence.unwrap_or(f32::NAN));
        }
        if self.extras.stale {
            line.list(result.stale());
        }
        // The header has no column for a channel that joined after it.
        if self.extras.channels > 0 {
            let ([low, high], wear, columns) = (result.band(), result.wear(), 0..self.extras.channels);
            for part in [result.forecast(), low, high].into_iter().filter(|part| !part.is_empty()) {
                columns.clone().for_each(|at| line.number(part.get(at).copied().unwrap_or(f64::NAN)));
            }
            columns
                .take_while(|_| !wear.is_empty())
                .for_each(|at| line.number(wear.get(at).copied().unwrap_or(f32::NAN)));
        }
        self.extras.beliefs.of(result).for_each(|belief| line.beliefs(&belief));
        match result.incident() {
            Some(incident) => line.whole(incident.id),
            None => line.text(None),
        }
        if self.extras.complete {
            line.flag(result.complete);
        }
        asset.iter().for_each(|asset| line.text(Some(asset)));
        line.end();
    }
}

/// A table on its way to an output, for a command that has nothing else to do meanwhile.
pub struct Writer<W: Write> {
    table: Table,
    output: BufWriter<W>,
    line: Vec<u8>,
}

impl<W: Write> Writer<W> {
    pub fn new(table: Table, output: W) -> io::Result<Self> {
        let (mut output, mut line) = (BufWriter::with_capacity(64 << 10, output), Vec::new());
        table.header(&mut line);
        output.write_all(&line).map(|()| Self { table, output, line })
    }

    pub fn row(&mut self, result: &Outcome, stamp: Option<&str>) -> io::Result<()> {
        self.line.clear();
        self.table.row(result, stamp, &mut self.line);
        self.output.write_all(&self.line)
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.output.flush()
    }
}

/// A date and time, or seconds for a time so early that it must count from the start of a recording.
pub fn spell(Time(nanoseconds): Time) -> String {
    match jiff::Timestamp::from_nanosecond(nanoseconds.into()) {
        Ok(time) if time.as_second().abs() > 100_000_000 => time.to_string(),
        _ => (nanoseconds as f64 / 1e9).to_string(),
    }
}
