//! Each regime's part in the rows that the page shows.

use std::cmp::Reverse;

use destin::Time;
use serde::Serialize;

use super::rows::Row;

/// The commonest regimes are described, on the first of the channels.
const REGIMES: usize = 24;
const CHANNELS: usize = 40;

#[derive(Default)]
pub struct Regimes {
    /// By state.
    totals: Vec<Totals>,
    last: Option<(u16, Option<Time>)>,
}

#[derive(Default)]
struct Totals {
    rows: u64,
    visits: u64,
    nanoseconds: f64,
    /// For each channel, the sum of its values, and the rows that lacked one.
    sums: Vec<f64>,
    missing: Vec<u64>,
}

/// A regime as the page reads it.
#[derive(Serialize)]
pub struct Described {
    state: usize,
    share: f64,
    visits: u64,
    /// The mean length of a visit.
    rows: f64,
    seconds: Option<f64>,
    /// Columns and their means.
    typical: Vec<(usize, f64)>,
}

impl Regimes {
    pub fn add(&mut self, row: &Row) {
        let (state, last) = (usize::from(row.state), self.last.replace((row.state, row.time)));
        if state >= self.totals.len() {
            self.totals.resize_with(state + 1, Totals::default);
        }
        let totals = &mut self.totals[state];
        totals.rows += 1;
        totals.visits += u64::from(last.is_none_or(|(state, _)| state != row.state));
        if let Some((before, now)) = last.and_then(|(_, time)| time).zip(row.time) {
            totals.nanoseconds += now.0.saturating_sub(before.0).max(0) as f64;
        }
        if totals.sums.len() < row.values.len() {
            totals.sums.resize(row.values.len(), 0.0);
            totals.missing.resize(row.values.len(), totals.rows - 1);
        }
        totals
            .sums
            .iter_mut()
            .zip(&row.values)
            .for_each(|(sum, &value)| *sum += if value.is_nan() { 0.0 } else { value });
        if !row.is_whole {
            totals.missing.iter_mut().zip(&row.values).for_each(|(rows, value)| *rows += u64::from(value.is_nan()));
        }
    }

    pub fn describe(&self, columns: &[usize]) -> Vec<Described> {
        let all: u64 = self.totals.iter().map(|totals| totals.rows).sum();
        let mut seen: Vec<_> = self.totals.iter().enumerate().filter(|(_, totals)| totals.rows > 0).collect();
        seen.sort_by_key(|(_, totals)| Reverse(totals.rows));
        let describe = |(state, &Totals { rows, visits, nanoseconds, ref sums, ref missing }): (usize, &Totals)| {
            let mean = |&column: &usize| sums.get(column).map(|sum| (column, sum / (rows - missing[column]) as f64));
            Described {
                state,
                share: rows as f64 / all as f64,
                visits,
                rows: rows as f64 / visits as f64,
                seconds: (nanoseconds > 0.0).then(|| nanoseconds / 1e9 / visits as f64),
                typical: columns.iter().take(CHANNELS).filter_map(mean).collect(),
            }
        };
        seen.into_iter().take(REGIMES).map(describe).collect()
    }
}
