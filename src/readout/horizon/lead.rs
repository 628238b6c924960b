//! The blend and the band for forecasts a certain number of rows ahead.

use serde::{Deserialize, Serialize};

use super::seasons::{self, Clock};
use crate::kinds::{Blend, Lesson, dot};
use crate::numeric::approach;

pub(super) const TERMS: usize = seasons::TERMS + 4;
/// The share of readings that are to fall on each side of the band. Glitches, which are not learned, add to it.
const OUTSIDE: f64 = 0.042;
/// The blend is fitted to the forecasts of this many seconds, and to no fewer and no more forecasts than these.
const MEMORY: f64 = 1_400_000.0;
const CASES: (f64, f64) = (384.0, 4000.0);
/// How many cases the ridge counts for.
const RIDGE: f64 = 8.0;

/// What a forecast is made of.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Case {
    /// The present value, from which every term is a distance.
    pub present: f64,
    pub terms: [f64; TERMS],
    /// The relative size of errors at the time that it is for.
    pub width: f64,
}

/// It learns from some of its forecasts as they come due, so a long lead needs no more memory than a short one.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Lead {
    /// The fewest and the most rows ahead that it serves.
    pub rows: (u32, u32),
    /// The rows between two forecasts that it learns from.
    stride: u32,
    /// Each with the row that it is for, in the order of those, and its value and unit of error as they were given.
    pending: std::collections::VecDeque<(u64, Case, [f64; 2])>,
    weights: [f64; TERMS],
    products: [([f64; TERMS], f64); TERMS],
    count: f64,
    usual_error: f64,
    /// How many usual errors the band reaches below and above.
    reach: [f64; 2],
}

impl Lead {
    pub fn new(rows: (u32, u32), stride: u32) -> Self {
        Self { rows, stride, reach: [2.2; 2], ..Self::default() }
    }

    /// The forecast, and the distances from it to the ends of its band.
    pub fn forecast(&self, case: &Case) -> (f64, [f64; 2]) {
        let unit = if self.count >= 8.0 { self.usual_error * case.width } else { f64::NAN };
        let value = case.present + dot(&self.weights, &case.terms);
        (if value.is_finite() { value } else { case.present }, self.reach.map(|reach| reach * unit))
    }

    /// Learns from the forecasts for this row, whose `value` may be NaN.
    pub fn resolve(&mut self, clock: &Clock, value: f64) {
        while let Some((_, case, given)) = self.pending.pop_front_if(|(due, ..)| *due <= clock.row) {
            if value.is_finite() {
                self.learn(clock, &case, given, value);
            }
        }
    }

    /// How far ahead the forecast of this row is to be, if it is one to learn from. The leads take turns.
    pub fn wanted(&self, clock: &Clock) -> Option<u32> {
        let (turn, (fewest, most)) = (clock.row / u64::from(self.stride), self.rows);
        let lead = || fewest + (turn.wrapping_mul(0x9E37_79B9) % u64::from(most - fewest + 1)) as u32;
        clock.row.is_multiple_of(self.stride.into()).then(lead)
    }

    /// Keeps a forecast until the row that it is `due` at.
    pub fn remember(&mut self, due: u64, case: Case) {
        let given = [self.forecast(&case).0, self.usual_error * case.width];
        self.pending.insert(self.pending.partition_point(|(other, ..)| *other <= due), (due, case, given));
    }

    pub fn reset(&mut self) {
        self.pending.clear();
    }

    pub fn is_consistent(&self) -> bool {
        self.stride > 0 && (1..=self.rows.1).contains(&self.rows.0)
    }

    fn learn(&mut self, clock: &Clock, case: &Case, [given, unit]: [f64; 2], value: f64) {
        let memory = (MEMORY / (clock.step * f64::from(self.stride))).max(CASES.0).min(CASES.1);
        self.count = (self.count + 1.0).min(memory);
        // Forecasts that overlap err together, and count as few.
        let (share, overlap) = (1.0 / self.count, f64::from(self.rows.1.div_ceil(self.stride)));
        let miss = value - given;
        approach(&mut self.usual_error, miss.abs() / case.width, share.max(1.0 / (50.0 + 4.0 * overlap)));
        for (reach, beyond) in self.reach.iter_mut().zip([-miss, miss]).filter(|_| unit > 0.0) {
            let step = (f64::from(beyond > *reach * unit) - OUTSIDE) * (0.4 / overlap.sqrt()).min(0.15);
            *reach = (*reach + step).max(0.0);
        }

        let target = value - case.present;
        let error = (target - dot(&self.weights, &case.terms)).abs();
        // While the blend is young it stays near the best that its first term can do alone.
        let (row, product) = &self.products[0];
        let first = if row[0] > 1e-140 { (product / row[0]).clamp(0.0, 1.0) } else { 0.0 };
        let lesson = Lesson { terms: &case.terms, target, error, usual_error: self.usual_error };
        Blend { weights: &mut self.weights, products: &mut self.products }.learn(
            lesson,
            share,
            1e-4 + RIDGE * share,
            first,
        );
    }
}
