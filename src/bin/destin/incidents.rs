//! Incidents as the rows of a file, and as messages.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use destin::{Deviation, Incident, IncidentStatus, Moment, Outcome};

use crate::cells::{Format, Lines};
use crate::drafts::Drafts;
use crate::failure::{Failure, Result};
use crate::results::spell;

const COLUMNS: &str = "id kind start_row end_row start end channels observed expected peak peak_row name status";

/// Turns incidents into lines.
pub struct IncidentTable(pub Lines);

impl IncidentTable {
    /// `last` is one more column of text, such as the asset.
    pub fn new(format: Format, last: Option<&str>) -> Self {
        // An incident has an `id` and a `name` of its own, and those are common names for a column of assets.
        let last = last.map(|last| if COLUMNS.split(' ').any(|own| own == last) { "asset" } else { last });
        Self(Lines::new(format, COLUMNS.split(' ').chain(last).map(String::from).collect()))
    }

    pub fn row(&self, incident: &Incident, last: Option<&str>, text: &mut Vec<u8>) {
        let Incident { start, end, channels, .. } = incident;
        let mut line = self.0.line(text);
        line.whole(incident.id);
        line.text(Some(&incident.kind.to_string()));
        line.whole(start.row);
        line.whole(end.row);
        line.text(written(start).as_deref());
        line.text(written(end).as_deref());
        line.list(channels.iter().map(|deviation| &*deviation.channel));
        // A cell that holds one number can be sorted and plotted, so CSV has those of the strongest channel.
        for value in [|it: &Deviation| it.observed, |it: &Deviation| it.expected] {
            match self.0.format {
                Format::Csv => line.number(channels.first().map_or(f64::NAN, value)),
                Format::Jsonl => line.json(&channels.iter().map(value).collect::<Vec<_>>()),
            }
        }
        line.number(incident.peak);
        line.whole(incident.peak_row);
        line.text(incident.name.as_deref());
        line.text(Some(if incident.status == IncidentStatus::Closed { "closed" } else { "open" }));
        last.iter().for_each(|cell| line.text(Some(cell)));
        line.end();
    }
}

/// The time as the input wrote it, where that is known.
pub fn written(moment: &Moment) -> Option<String> {
    moment.stamp.as_deref().map(String::from).or_else(|| moment.time.map(spell))
}

/// The file of `--incidents`. Each incident is written as it closes, and those still open at the end.
pub struct IncidentFile {
    table: IncidentTable,
    file: File,
    /// By asset.
    open: BTreeMap<Option<String>, Vec<Incident>>,
}

impl IncidentFile {
    pub fn create(path: &Path, drafts: &Drafts, by: Option<&str>) -> Result<Self> {
        let (table, mut file, mut text) = (IncidentTable::new(Format::of(path), by), drafts.create(path)?, Vec::new());
        table.0.header(&mut text);
        file.write_all(&text).map_err(failed)?;
        Ok(Self { table, file, open: BTreeMap::new() })
    }

    /// Takes consecutive results of one asset.
    pub fn add(&mut self, results: &[Outcome], asset: Option<&str>) -> Result<()> {
        let (mut text, is_closed) = (Vec::new(), |incident: &&Incident| incident.status == IncidentStatus::Closed);
        let closed = results.iter().flat_map(Outcome::incidents).filter(is_closed);
        closed.for_each(|incident| self.table.row(incident, asset, &mut text));
        if let Some(last) =
            results.last().filter(|_| !text.is_empty() || results.iter().any(|it| it.incident().is_some()))
        {
            let open = last.incidents().iter().filter(|incident| !is_closed(incident));
            self.open.insert(asset.map(String::from), open.cloned().collect());
        }
        self.file.write_all(&text).map_err(failed)
    }

    pub fn finish(mut self) -> Result<()> {
        let mut text = Vec::new();
        for (asset, open) in &self.open {
            open.iter().for_each(|incident| self.table.row(incident, asset.as_deref(), &mut text));
        }
        self.file.write_all(&text).map_err(failed)
    }
}

fn failed(error: io::Error) -> Failure {
    Failure::Other(format!("cannot write the incidents: {error}"))
}
