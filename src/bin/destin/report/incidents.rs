//! The list of incidents, each with a close-up of the rows around it.

use std::collections::BTreeMap;

use destin::{Incident, IncidentStatus, Moment};
use serde::Serialize;

use super::embed::clip;
use super::rows::Rows;
use super::series::{Plotted, Series};

/// A close-up has this many rows to either side of its incident, in at most this many buckets.
const MARGIN: u64 = 60;
const BUCKETS: usize = 256;
/// The channels that are kept of each incident.
const CHANNELS: usize = 6;
/// Close-ups that are recorded at one time. Each costs as much as the timeline.
const RECORDING: usize = 8;

/// Which incidents stay when there are too many, besides those that are open.
#[derive(Clone, Copy)]
pub enum Keep {
    Strongest(usize),
    Latest(usize),
}

pub struct Incidents {
    keep: Keep,
    pub count: u64,
    entries: BTreeMap<u64, Entry>,
    /// The close-ups that are still growing, by id.
    recording: Vec<(u64, Series)>,
    /// For each column, the incidents that it led.
    pub blame: Vec<u64>,
}

struct Entry {
    incident: Incident,
    /// The times of its start and end, as the input wrote them.
    stamps: [Option<String>; 2],
    close_up: Option<Plotted>,
}

/// An incident as the page reads it.
#[derive(Serialize)]
pub struct Listed {
    pub id: u64,
    pub open: bool,
    kind: String,
    name: Option<String>,
    start: Edge,
    end: Edge,
    /// From start to end, if rows have times.
    seconds: Option<f64>,
    pub peak: f32,
    peak_row: u64,
    node: Option<String>,
    channels: Vec<Deviation>,
    /// The channels that are not listed.
    more: usize,
    pub close_up: Option<Plotted>,
}

#[derive(Serialize)]
struct Edge {
    row: u64,
    stamp: Option<String>,
}

#[derive(Serialize)]
struct Deviation {
    name: String,
    column: Option<usize>,
    observed: f64,
    expected: f64,
}

impl Incidents {
    pub fn new(keep: Keep) -> Self {
        Self { keep, count: 0, entries: BTreeMap::new(), recording: Vec::new(), blame: Vec::new() }
    }

    /// Takes the incidents of the last of `rows`.
    #[inline]
    pub fn add(&mut self, incidents: &[Incident], rows: &Rows, names: &[String]) {
        if !self.recording.is_empty() {
            self.record(rows, names);
        }
        incidents.iter().for_each(|incident| self.update(incident, rows, names));
    }

    #[inline(never)]
    fn record(&mut self, rows: &Rows, names: &[String]) {
        let Some(row) = rows.last() else { return };
        self.recording.retain_mut(|(id, series)| {
            let Some(entry) = self.entries.get_mut(id) else { return false };
            series.add(row);
            let is_over = !entry.is_open() && row.number >= entry.incident.end.row + MARGIN;
            entry.close_up = is_over.then(|| series.plot(&entry.columns(names)));
            !is_over
        });
    }

    #[inline(never)]
    fn update(&mut self, incident: &Incident, rows: &Rows, names: &[String]) {
        if let Some(entry) = self.entries.get_mut(&incident.id) {
            if entry.incident.end.row != incident.end.row {
                entry.stamps[1] = rows.written(&incident.end);
            }
            return entry.incident.clone_from(incident);
        }
        let stamps = [&incident.start, &incident.end].map(|moment| rows.written(moment));
        let entry = Entry { incident: incident.clone(), stamps, close_up: None };
        self.blame.resize(names.len(), 0);
        entry.columns(names).first().into_iter().for_each(|&column| self.blame[column] += 1);
        if self.recording.len() < RECORDING {
            let before = rows.since(incident.start.row.saturating_sub(MARGIN));
            self.recording.push((incident.id, Series::of(before, BUCKETS)));
        }
        self.entries.insert(incident.id, entry);
        self.count += 1;

        let closed = self.entries.values().filter(|entry| !entry.is_open()).map(|entry| &entry.incident);
        let least = match self.keep {
            Keep::Strongest(most) if self.entries.len() > most => {
                closed.min_by(|one, other| one.peak.total_cmp(&other.peak))
            }
            Keep::Latest(most) if self.entries.len() > most => closed.min_by_key(|incident| incident.id),
            _ => None,
        };
        least.map(|incident| incident.id).map(|id| self.entries.remove(&id));
    }

    pub fn open(&self) -> usize {
        self.entries.values().filter(|entry| entry.is_open()).count()
    }

    /// The columns that the listed incidents name.
    pub fn columns(&self, names: &[String]) -> impl Iterator<Item = usize> {
        self.entries.values().flat_map(|entry| entry.columns(names))
    }

    /// `has_close_up` is asked with each id.
    pub fn list(&self, names: &[String], has_close_up: impl Fn(u64) -> bool) -> Vec<Listed> {
        let listed = |entry: &Entry| {
            let Incident { id, kind, name, start, end, peak, peak_row, node, channels, .. } = &entry.incident;
            let edge = |moment: &Moment, at: usize| Edge { row: moment.row, stamp: entry.stamps[at].clone() };
            let deviation = |it: &destin::Deviation| Deviation {
                name: clip(&it.channel),
                column: names.iter().position(|name| **name == *it.channel),
                observed: it.observed,
                expected: it.expected,
            };
            let close_up = || match self.recording.iter().find(|(recorded, _)| recorded == id) {
                Some((_, series)) => Some(series.plot(&entry.columns(names))),
                None => entry.close_up.clone(),
            };
            Listed {
                id: *id,
                open: entry.is_open(),
                kind: kind.to_string(),
                name: name.as_deref().map(clip),
                start: edge(start, 0),
                end: edge(end, 1),
                seconds: start.time.zip(end.time).map(|(start, end)| end.0.saturating_sub(start.0) as f64 / 1e9),
                peak: *peak,
                peak_row: *peak_row,
                node: node.as_deref().map(clip),
                channels: channels.iter().take(CHANNELS).map(deviation).collect(),
                more: channels.len().saturating_sub(CHANNELS),
                close_up: has_close_up(*id).then(close_up).flatten(),
            }
        };
        self.entries.values().map(listed).collect()
    }
}

impl Entry {
    fn is_open(&self) -> bool {
        self.incident.status != IncidentStatus::Closed
    }

    fn columns(&self, names: &[String]) -> Vec<usize> {
        let channels = self.incident.channels.iter().take(CHANNELS);
        channels.filter_map(|it| names.iter().position(|name| **name == *it.channel)).collect()
    }
}
