//! The score and the channels over time, in a bounded number of buckets. A bucket keeps the lowest and the highest value of
//! its rows, so no spike is lost however many rows it holds.

use serde::Serialize;

use super::rows::{Row, written};

/// The lowest and the highest of some values.
type Extent = [f64; 2];

const EMPTY: Extent = [f64::INFINITY, f64::NEG_INFINITY];

/// NaN compares as false, and so leaves an extent as it is.
#[inline]
fn include(extent: &mut Extent, [low, high]: Extent) {
    *extent = [if low < extent[0] { low } else { extent[0] }, if high > extent[1] { high } else { extent[1] }];
}

#[inline]
fn include_all(extents: &mut Vec<Extent>, others: impl ExactSizeIterator<Item = Extent>) {
    if extents.len() < others.len() {
        extents.resize(others.len(), EMPTY);
    }
    extents.iter_mut().zip(others).for_each(|(extent, other)| include(extent, other));
}

#[derive(Clone)]
struct Bucket {
    first: u64,
    stamp: Option<String>,
    /// The state of most rows, if one has a majority, and its lead over the others.
    state: (u16, u64),
    is_doubtful: bool,
    score: Extent,
    values: Vec<Extent>,
    forecasts: Vec<Extent>,
    /// A column, and the sum and number of the values that were expected of it.
    expected: Vec<(usize, f64, f64)>,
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

    fn expect(&mut self, (column, sum, count): (usize, f64, f64)) {
        match self.expected.iter_mut().find(|held| held.0 == column) {
            Some(held) => *held = (column, held.1 + sum, held.2 + count),
            None => self.expected.push((column, sum, count)),
        }
    }

    fn absorb(&mut self, later: Self) {
        self.vote(later.state);
        self.is_doubtful |= later.is_doubtful;
        include(&mut self.score, later.score);
        include_all(&mut self.values, later.values.into_iter());
        include_all(&mut self.forecasts, later.forecasts.into_iter());
        later.expected.into_iter().for_each(|expected| self.expect(expected));
    }
}

#[derive(Clone)]
pub struct Series {
    buckets: Vec<Bucket>,
    /// Even, so that all buckets pair up.
    limit: usize,
    /// The rows in a bucket, and those that the last still has room for.
    span: u64,
    room: u64,
    last: u64,
}

/// A series as the page reads it. A list has an entry for each bucket, and JSON makes null of one that holds no value.
#[derive(Clone, Serialize)]
pub struct Plotted {
    pub span: u64,
    last: u64,
    rows: Vec<u64>,
    stamps: Vec<Option<String>>,
    states: Vec<u16>,
    doubtful: Vec<u8>,
    score: Track,
    channels: Vec<Channel>,
}

#[derive(Clone, Serialize)]
struct Track {
    /// Left out where a bucket is one row.
    low: Option<Vec<f64>>,
    high: Vec<f64>,
}

#[derive(Clone, Serialize)]
struct Channel {
    column: usize,
    #[serde(flatten)]
    values: Track,
    /// Only the buckets that have one, by position.
    expected: Vec<(usize, f64)>,
    /// The low end of the band, the forecast and the high end, at the rows that made them.
    forecast: Option<[Vec<f64>; 3]>,
}

impl Series {
    pub fn new(limit: usize) -> Self {
        Self { buckets: Vec::new(), limit: limit.div_ceil(2) * 2, span: 1, room: 0, last: 0 }
    }

    /// A series that holds each of `rows`, and has room for `limit` buckets.
    pub fn of<'a>(rows: impl Iterator<Item = &'a Row>, limit: usize) -> Self {
        let mut series = Self::new(limit);
        rows.for_each(|row| series.add(row));
        series
    }

    #[inline]
    pub fn add(&mut self, row: &Row) {
        if self.room == 0 {
            self.open(row);
        }
        (self.room, self.last) = (self.room - 1, row.number);
        let Some(bucket) = self.buckets.last_mut() else { return };
        bucket.vote((row.state, 1));
        bucket.is_doubtful |= row.is_doubtful;
        include(&mut bucket.score, [row.score; 2]);
        include_all(&mut bucket.values, row.values.iter().map(|&value| [value; 2]));
        if !row.forecasts.is_empty() {
            include_all(&mut bucket.forecasts, row.forecasts.iter().map(|&value| [value; 2]));
        }
        row.expected.iter().for_each(|&(column, value)| bucket.expect((column, value, 1.0)));
    }

    #[cold]
    fn open(&mut self, row: &Row) {
        if self.buckets.len() >= self.limit {
            self.halve();
        }
        let (first, stamp) = (row.number, written(&row.stamp, row.time));
        let (values, forecasts, expected) = <_>::default();
        let bucket =
            Bucket { first, stamp, state: (0, 0), is_doubtful: false, score: EMPTY, values, forecasts, expected };
        self.buckets.push(bucket);
        self.room = self.span;
    }

    /// Joins the buckets in pairs, and returns whether there were any.
    pub fn halve(&mut self) -> bool {
        let mut buckets = std::mem::take(&mut self.buckets).into_iter();
        let has_pairs = buckets.len() > 1;
        while let Some(mut earlier) = buckets.next() {
            buckets.next().into_iter().for_each(|later| earlier.absorb(later));
            self.buckets.push(earlier);
        }
        self.span *= 2;
        has_pairs
    }

    /// The values of `columns` keep every digit. What the network computed is rounded, since it is only drawn.
    pub fn plot(&self, columns: &[usize]) -> Plotted {
        let each = |value: &dyn Fn(&Bucket) -> f64| self.buckets.iter().map(value).collect::<Vec<_>>();
        let track = |extent: &dyn Fn(&Bucket) -> Extent| Track {
            low: (self.span > 1).then(|| each(&|bucket| extent(bucket)[0])),
            high: each(&|bucket| extent(bucket)[1]),
        };
        let has_forecasts = self.buckets.iter().any(|bucket| !bucket.forecasts.is_empty());
        let channel = |&column: &usize| {
            let (at, mut all) = (|extents: &[Extent], at: usize| extents.get(at).copied().unwrap_or(EMPTY), EMPTY);
            self.buckets.iter().for_each(|bucket| include(&mut all, at(&bucket.values, column)));
            let round = rounding(all[1] - all[0]);
            let expected = self.buckets.iter().enumerate().filter_map(|(position, bucket)| {
                let &(_, sum, count) = bucket.expected.iter().find(|expected| expected.0 == column)?;
                Some((position, sum / count))
            });
            let forecast = |part: usize| {
                each(&|bucket| {
                    let [low, high] = at(&bucket.forecasts, 3 * column + part);
                    round([low, low.midpoint(high), high][part])
                })
            };
            let (values, forecast) =
                (track(&|bucket| at(&bucket.values, column)), has_forecasts.then(|| [0, 1, 2].map(forecast)));
            Channel { column, values, expected: expected.collect(), forecast }
        };
        Plotted {
            span: self.span,
            last: self.last,
            rows: self.buckets.iter().map(|bucket| bucket.first).collect(),
            stamps: self.buckets.iter().map(|bucket| bucket.stamp.clone()).collect(),
            states: self.buckets.iter().map(|bucket| bucket.state.0).collect(),
            doubtful: self.buckets.iter().map(|bucket| bucket.is_doubtful.into()).collect(),
            score: track(&|bucket| bucket.score.map(|score| (score * 1e3).round() / 1e3)),
            channels: columns.iter().map(channel).collect(),
        }
    }
}

/// Rounds to a millionth or so of `range`.
fn rounding(range: f64) -> impl Fn(f64) -> f64 {
    let scale = 10_f64.powf(6.0 - range.log10().floor()).max(1.0);
    move |value| if scale < 1e22 { (value * scale).round() / scale } else { value }
}
