//! A channel's next value: the leaf's own prediction, blended with the channel's recent past.

use serde::{Deserialize, Serialize};

use super::blend::{Blend, Lesson, dot};
use super::bounds::Bounds;
use crate::numeric::approach;
use crate::record::Schema;

/// How many past values, and how many averages, are blended.
const LAGS: usize = 4;
const SPANS: [f64; 2] = [8.0, 64.0];
/// The other two terms are the node's prediction and the median.
const TERMS: usize = 2 + SPANS.len() + LAGS;
/// How many frames the blend is fitted to.
const MEMORY: f64 = 1000.0;
/// The running median moves by at most this share of the usual error.
const MEDIAN_STRIDE: f64 = 0.2;
/// A value is clamped to `REACH` ranges beyond the channel's range, once `OPENING` frames have shown that range.
const REACH: f64 = 3.0;
const OPENING: f64 = 32.0;

/// Every term is a distance from the present value, so with nothing learned the forecast is that value.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Forecaster {
    /// The latest values, newest first, then the forecast of the next. None at the start of a stream.
    recent: Option<([f64; LAGS + 1], f64)>,
    averages: [f64; SPANS.len()],
    median: f64,
    /// The lowest and the highest value, slowly forgotten.
    range: [f64; 2],
    terms: [f64; TERMS],
    weights: [f64; TERMS],
    products: [([f64; TERMS], f64); TERMS],
    usual_error: f64,
    count: f64,
}

impl Forecaster {
    /// Holds those of all the channels of a leaf.
    pub const RECORD: Schema = Schema { kind: "forecasters", version: 1 };

    /// Takes the present `value` and the one that the node `predicted` to follow. A missing value is taken to be its forecast.
    pub fn next(&mut self, value: f64, predicted: f64, learning: bool) -> f64 {
        let (mut past, forecast) = match self.recent {
            Some(recent) => recent,
            None if value.is_finite() => {
                (self.averages, self.median, self.terms) = ([value; SPANS.len()], value, [0.0; TERMS]);
                self.range = if self.count == 0.0 { [value; 2] } else { self.range };
                ([value; LAGS + 1], value)
            }
            None => return f64::NAN,
        };
        let now = if value.is_finite() { self.within_reach(value) } else { forecast };
        if value.is_finite() && learning {
            self.learn(now - past[0], (now - forecast).abs());
        }
        past.rotate_right(1);
        past[0] = now;
        for (average, span) in self.averages.iter_mut().zip(SPANS) {
            approach(average, now, 1.0 / span);
        }
        let stride = MEDIAN_STRIDE * self.usual_error;
        self.median += (now - self.median).max(-stride).min(stride);
        let predicted = predicted.max(self.range[0]).min(self.range[1]);
        let guesses = [predicted, self.median].into_iter().chain(self.averages).chain(past[1..].iter().copied());
        self.terms.iter_mut().zip(guesses).for_each(|(term, guess)| *term = guess - now);
        let forecast = now + dot(&self.weights, &self.terms);
        let forecast = if forecast.is_finite() { forecast } else { now };
        // In a gap the blend feeds on itself, and nothing says that it is stable.
        let forecast = if value.is_finite() { forecast } else { forecast.max(self.range[0]).min(self.range[1]) };
        self.recent = Some((past, forecast));
        forecast
    }

    /// Keeps one wild reading out of the averages. A real step widens the range fourfold with each value.
    fn within_reach(&mut self, value: f64) -> f64 {
        let [low, high] = &mut self.range;
        let reach = if self.count >= OPENING && low < high { REACH * (*high - *low) } else { f64::INFINITY };
        let value = value.max(*low - reach).min(*high + reach);
        approach(low, value, 0.1 / MEMORY);
        approach(high, value, 0.1 / MEMORY);
        self.range = [low.min(value), high.max(value)];
        value
    }

    fn learn(&mut self, change: f64, error: f64) {
        self.count = (self.count + 1.0).min(MEMORY);
        let share = 1.0 / self.count;
        approach(&mut self.usual_error, error, share.max(0.01));
        let lesson = Lesson { terms: &self.terms, target: change, error, usual_error: self.usual_error };
        Blend { weights: &mut self.weights, products: &mut self.products }.learn(lesson, share, 1e-4 + share, 0.0);
    }

    /// What it knows of its channel's bounds.
    pub fn bounds(&self) -> Bounds {
        self.recent.map_or_else(Bounds::default, |(past, _)| Bounds::after(self.count as u32, self.range, past[0]))
    }

    pub fn reset(&mut self) {
        self.recent = None;
    }
}
