use std::collections::BTreeMap;

use serde::Serialize;

/// The leading bits of a value that decide its bucket, which is therefore less than 1% wide.
const BITS: u32 = 8;

/// The position, from 1, of a percentile among `count` sorted values.
pub(crate) fn nearest_rank(count: u64, percent: u64) -> u64 {
    ((u128::from(count) * u128::from(percent)).div_ceil(100) as u64).max(1)
}

/// How some values are distributed. Percentiles are within 1%, and the extremes are exact. All is 0 without values.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub(crate) struct HistogramSummary {
    /// The number of values.
    pub count: u64,
    /// The least.
    pub min: u64,
    /// The median.
    pub p50: u64,
    /// The 90th percentile.
    pub p90: u64,
    /// The 99th percentile.
    pub p99: u64,
    /// The greatest.
    pub max: u64,
}

/// It stores only the buckets in use, since a video network has 65,000 edges and each has three histograms.
#[derive(Clone, Default)]
pub(super) struct Histogram {
    buckets: BTreeMap<u64, u64>,
    extremes: Option<(u64, u64)>,
}

impl Histogram {
    pub fn add(&mut self, value: u64, times: u64) {
        let ignored = (u64::BITS - value.leading_zeros()).saturating_sub(BITS);
        *self.buckets.entry(value >> ignored << ignored).or_default() += times;
        self.extremes = Some(self.extremes.map_or((value, value), |(min, max)| (min.min(value), max.max(value))));
    }

    pub fn summary(&self) -> HistogramSummary {
        let ((min, max), count) = (self.extremes.unwrap_or_default(), self.buckets.values().sum::<u64>());
        let percentile = |percent: u64| {
            let (rank, mut seen) = (nearest_rank(count, percent), 0);
            let bucket = self.buckets.iter().find(|&(_, times)| {
                seen += times;
                seen >= rank
            });
            bucket.map_or(0, |(&value, _)| value.max(min))
        };
        HistogramSummary { count, min, p50: percentile(50), p90: percentile(90), p99: percentile(99), max }
    }
}
