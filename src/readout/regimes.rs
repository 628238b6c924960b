//! What each regime has been like.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::model::State;
use crate::numeric::median;
use crate::record::Schema;
use crate::stream::Time;

/// The rows of a regime that are kept for its typical readings. They are spread evenly over all its rows.
const SAMPLE: usize = 32;

/// One regime, described.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Regime {
    /// Its number.
    pub state: State,
    /// Its share of all rows.
    pub share: f64,
    /// How often it was entered.
    pub visits: u64,
    /// The mean length of a visit in rows, and in time if rows have times.
    pub rows: f64,
    /// See `rows`.
    pub duration: Option<Duration>,
    /// The median reading of each channel, or NaN.
    pub typical: Vec<f64>,
}

/// Describes the regimes of the rows that it is given.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Regimes {
    /// By state.
    totals: Vec<Totals>,
    last: Option<(State, Option<Time>)>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Totals {
    rows: u64,
    visits: u64,
    nanoseconds: u64,
    /// The readings of each row whose number is a multiple of two to the power `thinned`.
    sample: Vec<Box<[f64]>>,
    thinned: u8,
}

impl Regimes {
    pub(crate) const RECORD: Schema = Schema { kind: "regimes", version: 1 };

    /// Counts a row. Its `readings` are gone through only now and then.
    pub fn add(&mut self, state: State, time: Option<Time>, readings: impl Iterator<Item = f64>) {
        if usize::from(state) >= self.totals.len() {
            self.totals.resize_with(usize::from(state) + 1, Totals::default);
        }
        let (totals, last) = (&mut self.totals[usize::from(state)], self.last.replace((state, time)));
        totals.visits = totals.visits.saturating_add(last.is_none_or(|(before, _)| before != state).into());
        if let Some((before, now)) = last.and_then(|(_, time)| time).zip(time).filter(|(before, now)| before < now) {
            totals.nanoseconds = totals.nanoseconds.saturating_add(now.0.abs_diff(before.0));
        }
        totals.rows = totals.rows.saturating_add(1);
        if totals.rows.trailing_zeros() >= totals.thinned.into() {
            totals.sample.push(readings.collect());
            if totals.sample.len() >= SAMPLE {
                totals.sample = std::mem::take(&mut totals.sample).into_iter().skip(1).step_by(2).collect();
                totals.thinned += 1;
            }
        }
    }

    /// Each regime that has had a row, the commonest first.
    pub fn describe(&self) -> Vec<Regime> {
        let all: f64 = self.totals.iter().map(|totals| totals.rows as f64).sum();
        let seen = (0..=State::MAX).zip(&self.totals).filter(|(_, totals)| totals.visits > 0);
        let describe = |(state, &Totals { rows, visits, nanoseconds, ref sample, .. }): (State, &Totals)| {
            let typical = |channel| median(sample.iter().filter_map(|row| row.get(channel).copied()));
            Regime {
                state,
                share: rows as f64 / all,
                visits,
                rows: rows as f64 / visits as f64,
                duration: (nanoseconds > 0).then(|| Duration::from_nanos(nanoseconds / visits)),
                typical: (0..sample.last().map_or(0, |row| row.len())).map(typical).collect(),
            }
        };
        let mut regimes: Vec<Regime> = seen.map(describe).collect();
        regimes.sort_by(|one, other| other.share.total_cmp(&one.share));
        regimes
    }
}
