//! One channel's forecasts, from its seasons and its last readings.

use serde::{Deserialize, Serialize};

use super::forecast::Forecast;
use super::lead::{Case, Lead, TERMS};
use super::seasons::{self, Clock, Seasons};
use crate::kinds::Bounds;
use crate::numeric::approach;

/// The rows that two recent means average over.
const SPANS: [f64; 2] = [4.0, 32.0];
/// The forecasts that wait to come due: at most, for the horizon and for each range of shorter leads.
const PENDING: (u32, u32) = (64, 16);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct ChannelForecaster {
    bounds: Bounds,
    seasons: Seasons,
    recent: Option<Recent>,
    /// That of the horizon, and those of 1, 2, 3 to 4, 5 to 8 and so on for the path to it.
    horizon: Option<Lead>,
    path: Vec<Lead>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Recent {
    present: f64,
    previous: f64,
    next: f64,
    means: [f64; 2],
}

impl ChannelForecaster {
    /// `horizon` is in rows, or 0 if that is not known yet.
    pub fn update(&mut self, clock: &Clock, horizon: u32, [value, next]: [f64; 2], learning: bool) -> Forecast {
        let value = self.bounds.admit(value);
        if value.is_finite() {
            self.seasons.update(clock, value, learning);
            let first = Recent { present: value, previous: value, next: value, means: [value; 2] };
            let recent = self.recent.get_or_insert(first);
            (recent.previous, recent.present) = (recent.present, value);
            recent.means.iter_mut().zip(SPANS).for_each(|(mean, span)| approach(mean, value, 1.0 / span));
        }
        let Some(recent) = self.recent.as_mut().filter(|_| horizon > 0) else { return Forecast::UNKNOWN };
        recent.next = if next.is_finite() { next - self.bounds.shift() } else { recent.present };
        let recent = *recent;
        self.prepare(horizon);
        for lead in self.horizon.iter_mut().chain(&mut self.path) {
            lead.resolve(clock, if learning { value } else { f64::NAN });
            if let Some(rows) = lead.wanted(clock).filter(|_| learning && value.is_finite()) {
                lead.remember(clock.row + u64::from(rows), recent.case(&self.seasons, clock, rows));
            }
        }
        self.at(clock, horizon)
    }

    /// The forecast so many rows after the last.
    pub fn at(&self, clock: &Clock, rows: u32) -> Forecast {
        let serves = |lead: &&Lead| (lead.rows.0..=lead.rows.1).contains(&rows);
        let (Some(recent), Some(lead)) = (self.recent, self.horizon.iter().chain(&self.path).find(serves)) else {
            return Forecast::UNKNOWN;
        };
        let (blended, [below, above]) = lead.forecast(&recent.case(&self.seasons, clock, rows));
        let value = self.bounds.reading(blended, rows);
        Forecast {
            value,
            low: if below.is_nan() { below } else { self.bounds.possible(value - below) },
            high: value + above,
        }
    }

    pub fn reset(&mut self) {
        self.recent = None;
        self.horizon.iter_mut().chain(&mut self.path).for_each(Lead::reset);
    }

    pub fn is_consistent(&self) -> bool {
        self.seasons.is_consistent() && self.horizon.iter().chain(&self.path).all(Lead::is_consistent)
    }

    fn prepare(&mut self, horizon: u32) {
        if self.horizon.as_ref().is_some_and(|lead| lead.rows.0 == horizon) {
            return;
        }
        self.horizon = Some(Lead::new((horizon, horizon), horizon.div_ceil(PENDING.0)));
        let ranges = if horizon > 1 { (horizon - 1).next_power_of_two().ilog2() + 1 } else { 0 };
        // An odd stride meets every time of day.
        let lead = |most: u32| Lead::new((most / 2 + 1, most), (most / PENDING.1).max(6) | 1);
        self.path.truncate(ranges as usize);
        self.path.extend((self.path.len() as u32..ranges).map(|range| lead(1 << range)));
    }
}

impl Recent {
    fn case(&self, seasons: &Seasons, clock: &Clock, lead: u32) -> Case {
        let (Self { present, previous, next, means }, mut terms) = (*self, [0.0; TERMS]);
        let (seasonal, width) = seasons.terms(clock, present, lead);
        terms[..seasons::TERMS].copy_from_slice(&seasonal);
        terms[seasons::TERMS..].copy_from_slice(&[previous, next, means[0], means[1]].map(|guess| guess - present));
        Case { present, terms, width }
    }
}
