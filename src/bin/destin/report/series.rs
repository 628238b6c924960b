//! The score and the channels over time, in a bounded number of buckets. A bucket keeps the lowest and the highest value of
//! its rows, so no spike is lost however many rows it holds.

use std::collections::BTreeMap;

use destin::Outcome;
use serde_json::{Value, json};

use super::{clip, short};

/// Buckets times tracks. A bucket of a track takes up to 24 bytes of the page.
const CELLS: usize = 120_000;
const MOST_BUCKETS: usize = 12_000;
const FEWEST_BUCKETS: usize = 120;

#[derive(Clone, Copy)]
struct Extent {
    low: f64,
    high: f64,
}

impl Extent {
    const EMPTY: Self = Self { low: f64::NAN, high: f64::NAN };

    fn include(&mut self, other: Self) {
        (self.low, self.high) = (self.low.min(other.low), self.high.max(other.high));
    }
}

struct Bucket {
    milliseconds: Option<i64>,
    /// The state of most rows, if one has a majority, and its lead over the others.
    state: (u16, u64),
    alarms: u64,
    doubtful: bool,
    /// The score, then the channels.
    tracks: Vec<Extent>,
}

impl Bucket {
    fn vote(&mut self, (state, votes): (u16, u64)) {
        let (leader, lead) = self.state;
        self.state = match () {
            () if state == leader => (leader, lead + votes),
            () if votes > lead => (state, votes - lead),
            () => (leader, lead - votes),
        };
    }

    fn absorb(&mut self, later: Self) {
        self.vote(later.state);
        self.alarms += later.alarms;
        self.doubtful |= later.doubtful;
        self.tracks.iter_mut().zip(later.tracks).for_each(|(track, later)| track.include(later));
    }
}

pub struct Series {
    names: Vec<String>,
    buckets: Vec<Bucket>,
    /// Even, so that all buckets pair up.
    limit: usize,
    /// The rows in a bucket.
    span: u64,
    first: u64,
    rows: u64,
}

impl Series {
    pub fn new(names: &[String]) -> Self {
        let limit = (CELLS / (names.len() + 2)).clamp(FEWEST_BUCKETS, MOST_BUCKETS) / 2 * 2;
        Self { names: names.into(), buckets: Vec::new(), limit, span: 1, first: 0, rows: 0 }
    }

    pub fn add(&mut self, result: &Outcome) {
        if self.rows.is_multiple_of(self.span) {
            if self.buckets.len() == self.limit {
                self.halve();
            }
            let milliseconds = result.time.map(|time| time.0 / 1_000_000);
            let tracks = vec![Extent::EMPTY; self.names.len() + 1];
            self.buckets.push(Bucket { milliseconds, state: (0, 0), alarms: 0, doubtful: false, tracks });
        }
        (self.first, self.rows) = (result.row - self.rows, self.rows + 1);
        let Some(bucket) = self.buckets.last_mut() else { return };
        bucket.vote((result.state, 1));
        bucket.alarms += u64::from(result.alarm);
        bucket.doubtful |= !result.is_trustworthy();
        // A network that knows nothing yet is surprised by everything, which would dwarf the real peaks.
        let score = if result.warm { result.score.into() } else { f64::NAN };
        let values = std::iter::once(score).chain((0..).map(|column| result.value(column)));
        bucket
            .tracks
            .iter_mut()
            .zip(values)
            .for_each(|(track, value)| track.include(Extent { low: value, high: value }));
    }

    fn halve(&mut self) {
        let mut buckets = std::mem::take(&mut self.buckets).into_iter();
        while let (Some(mut earlier), Some(later)) = (buckets.next(), buckets.next()) {
            earlier.absorb(later);
            self.buckets.push(earlier);
        }
        self.span *= 2;
    }

    /// If there is no room for all channels, those with the most `blame` for alarms stay.
    pub fn to_json(&self, blame: &BTreeMap<String, u64>) -> Value {
        let blame = |column: usize| blame.get(&self.names[column]).copied().unwrap_or(0);
        let mut columns: Vec<usize> = (0..self.names.len()).collect();
        columns.sort_by_key(|&column| std::cmp::Reverse(blame(column)));
        columns.truncate(CELLS / FEWEST_BUCKETS);
        columns.sort_unstable();
        let channels = columns.into_iter().map(|column| self.track(column + 1, &self.names[column], blame(column)));
        let each = |field: fn(&Bucket) -> Value| self.buckets.iter().map(field).collect::<Value>();
        json!({
            "first": self.first,
            "rows": self.rows,
            "span": self.span,
            "width": self.names.len(),
            "times": each(|bucket| bucket.milliseconds.into()),
            "states": each(|bucket| bucket.state.0.into()),
            "alarms": each(|bucket| bucket.alarms.into()),
            "doubtful": each(|bucket| u8::from(bucket.doubtful).into()),
            "score": self.track(0, "score", 0),
            "channels": channels.collect::<Value>(),
        })
    }

    /// Values count from a typical one, so that five digits are enough whatever the channel's offset.
    fn track(&self, track: usize, name: &str, blame: u64) -> Value {
        let extents = || self.buckets.iter().map(|bucket| bucket.tracks[track]);
        let mut lows: Vec<f64> = extents().map(|extent| extent.low).filter(|low| low.is_finite()).collect();
        lows.sort_by(f64::total_cmp);
        let origin = lows.get(lows.len() / 2).copied().unwrap_or(0.0);
        let side = |side: fn(Extent) -> f64| extents().map(|extent| short(side(extent) - origin)).collect::<Vec<_>>();
        let low = (self.span > 1).then(|| side(|extent| extent.low));
        json!({ "name": clip(name), "blame": blame, "origin": origin, "low": low, "high": side(|extent| extent.high) })
    }
}
