//! All that the page shows of one network's results, in bounded memory.

use std::cmp::Reverse;
use std::collections::HashSet;

use destin::Outcome;
use destin::readout::Regimes;
use serde::Serialize;

use super::embed::clip;
use super::incidents::{Incidents, Keep, Listed};
use super::regimes::{self, Described};
use super::rows::{Rows, written};
use super::series::{Plotted, Series};

/// How much a history holds.
#[derive(Clone, Copy)]
pub struct Limits {
    /// The buckets of the timeline: at most this many, and about this many over all channels.
    buckets: usize,
    cells: usize,
    /// The latest rows, which are held in full.
    rows: usize,
    channels: usize,
    incidents: Keep,
}

impl Limits {
    pub const REPORT: Self =
        Self { buckets: 12_000, cells: 120_000, rows: 256, channels: 1000, incidents: Keep::Strongest(500) };
    /// All of it is sent every second.
    pub const LIVE: Self =
        Self { buckets: 1000, cells: 12_000, rows: 600, channels: 100, incidents: Keep::Latest(200) };

    /// For each of the many assets of a fleet.
    pub fn shared(self) -> Self {
        let incidents = if let Keep::Latest(_) = self.incidents { Keep::Latest(20) } else { Keep::Strongest(20) };
        Self { buckets: 300, cells: 2400, rows: 120, incidents, ..self }
    }

    fn buckets(self, channels: usize) -> usize {
        (self.cells / (channels + 2)).clamp(120, self.buckets)
    }
}

pub struct History {
    limits: Limits,
    count: u64,
    alarms: u64,
    stale: usize,
    peak: f64,
    horizon: u32,
    rows: Rows,
    series: Series,
    incidents: Incidents,
    regimes: Regimes,
}

/// The figures of a history.
#[derive(Serialize)]
pub struct Summary {
    pub rows: u64,
    /// The latest score, and the highest.
    pub score: f64,
    pub peak: f64,
    pub alarms: u64,
    pub incidents: u64,
    pub open: usize,
    /// The channels that are stale now.
    pub stale: usize,
    /// The time of the last row.
    stamp: Option<String>,
}

/// A history as the page reads it.
#[derive(Serialize)]
pub struct View {
    #[serde(flatten)]
    summary: Summary,
    /// The number of channels, and those that are drawn.
    width: usize,
    channels: Vec<Channel>,
    /// How many rows ahead the forecasts are, or 0.
    horizon: u32,
    series: Plotted,
    /// The latest rows, for a live page.
    recent: Option<Plotted>,
    listed: Vec<Listed>,
    regimes: Vec<Described>,
}

#[derive(Serialize)]
struct Channel {
    column: usize,
    name: String,
    blame: u64,
}

impl History {
    pub fn new(limits: Limits, channels: usize) -> Self {
        let buckets = limits.buckets(channels);
        let (rows, incidents) = (Rows::new(limits.rows.min(buckets)), Incidents::new(limits.incidents));
        Self {
            limits,
            count: 0,
            alarms: 0,
            stale: 0,
            peak: f64::NAN,
            horizon: 0,
            rows,
            series: Series::new(buckets),
            incidents,
            regimes: Regimes::default(),
        }
    }

    /// `stamp` is the row's time as the input wrote it. `names` may grow from one call to the next.
    pub fn add(&mut self, result: &Outcome, stamp: Option<&str>, names: &[String]) {
        (self.alarms, self.stale) = (self.alarms + u64::from(result.alarm), result.stale().count());
        self.rows.push(result, stamp, names);
        if let Some(row) = self.rows.last() {
            (self.count, self.peak) = (self.count + 1, self.peak.max(row.score));
            self.series.add(row);
            self.regimes.add(row.state, row.time, row.values.iter().copied());
            self.horizon = if row.forecasts.is_empty() { 0 } else { result.horizon() };
        }
        self.incidents.add(result.incidents(), &self.rows, names);
    }

    pub fn summary(&self) -> Summary {
        let last = self.rows.last();
        Summary {
            rows: self.count,
            score: last.map_or(f64::NAN, |row| row.score),
            peak: self.peak,
            alarms: self.alarms,
            stale: self.stale,
            incidents: self.incidents.count,
            open: self.incidents.open(),
            stamp: last.and_then(|row| written(&row.stamp, row.time)),
        }
    }

    /// For a live page, which has one incident chosen at most.
    pub fn live_view(&self, names: &[String], incident: Option<u64>) -> View {
        let columns = self.columns(names);
        let recent = Series::of(self.rows.since(0), self.limits.rows).plot(&columns);
        View { recent: Some(recent), ..self.view(names, &columns, |id| Some(id) == incident) }
    }

    /// For a report, in about `bytes` of JSON. Up to half go to the timeline, and the rest to the close-ups of the
    /// strongest incidents.
    pub fn final_view(mut self, names: &[String], bytes: usize) -> View {
        let columns = self.columns(names);
        while size(&self.series.plot(&columns)) > bytes / 2 && self.series.halve() {}
        let mut view = self.view(names, &columns, |_| true);
        let mut listed: Vec<_> = view.listed.iter_mut().map(|it| (it.close_up.take(), it.id, it.peak)).collect();
        listed.sort_by(|one, other| other.2.total_cmp(&one.2));
        let mut room = bytes.saturating_sub(size(&view));
        for (close_up, id, _) in listed {
            let Some(close_up) = close_up.filter(|close_up| close_up.span < view.series.span) else { continue };
            let Some(left) = room.checked_sub(size(&close_up)) else { break };
            room = left;
            view.listed
                .iter_mut()
                .find(|it| it.id == id)
                .into_iter()
                .for_each(|it| it.close_up = Some(close_up.clone()));
        }
        view
    }

    fn blame(&self, column: usize) -> u64 {
        self.incidents.blame.get(column).copied().unwrap_or(0)
    }

    /// If there is no room for all channels, those of incidents stay.
    fn columns(&self, names: &[String]) -> Vec<usize> {
        let mut columns: Vec<usize> = (0..names.len()).collect();
        if columns.len() > self.limits.channels {
            let named: HashSet<_> = self.incidents.columns(names).collect();
            columns.sort_by_key(|&column| Reverse((named.contains(&column), self.blame(column))));
            columns.truncate(self.limits.channels);
            columns.sort_unstable();
        }
        columns
    }

    fn view(&self, names: &[String], columns: &[usize], has_close_up: impl Fn(u64) -> bool) -> View {
        let channel = |&column: &usize| Channel { column, name: clip(&names[column]), blame: self.blame(column) };
        View {
            summary: self.summary(),
            width: names.len(),
            channels: columns.iter().map(channel).collect(),
            horizon: self.horizon,
            series: self.series.plot(columns),
            recent: None,
            listed: self.incidents.list(names, has_close_up),
            regimes: regimes::describe(&self.regimes, columns),
        }
    }
}

fn size(part: &impl Serialize) -> usize {
    super::embed::embeddable(part).len()
}
