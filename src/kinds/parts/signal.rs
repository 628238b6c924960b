//! One channel's readings as numbers without a unit or an offset, whether it measures, counts up or goes round.

use serde::{Deserialize, Serialize};

use crate::kinds::tuning::{SAMPLE, TUNING};
use crate::numeric::{LARGEST, greater, lesser};

/// Levels and steps are cut off here, so that sums of their squares stay finite.
const LIMIT: f64 = 1e9;
const EARLY_LIMIT: f64 = 8.0;
/// A unit that is this many times the usual step, or this share of it, would cost an `f32` too many digits.
const MISMATCH: f64 = 1e5;
/// A channel is a meter once it has taken this many steps one way for each the other way.
const ONE_WAY: u32 = 16;
/// A wrap lands within this many usual steps of the far end of the range.
const WRAP: f64 = 8.0;
/// What a jump across the range counts for or against an angle.
const VOTE: i16 = 8;

/// One reading, in the signal's unit.
#[derive(Clone, Copy)]
pub(crate) struct Sample {
    /// The distance from the origin. That of a meter is its rate.
    pub level: f32,
    /// The change since the last reading, or NaN after a break.
    pub step: f32,
    /// The smallest step so far, or a part of it while the channel has taken few. No spread means anything below it.
    pub quantum: f32,
    /// Whether the reading is outside the range of all before it.
    pub is_record: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Signal {
    /// The first readings, whose quantiles give the origin and the unit. It is empty from then on.
    opening: Vec<f64>,
    is_open: bool,
    /// The samples since then, up to a few.
    samples: u8,
    origin: f64,
    /// The unit and its reciprocal. They are zero while the channel has never varied.
    unit: f64,
    scale: f64,
    last: Option<f64>,
    step: f64,
    /// The rows missed since the last reading, and before it.
    missed: [u32; 2],
    range: Option<[f64; 2]>,
    /// The running median and the least of the steps that were not zero.
    usual_step: f64,
    least_step: f64,
    /// The number of steps down and up.
    moves: [u32; 2],
    is_meter: bool,
    /// Positive while the jumps across the range have mostly looked like wraps of an angle.
    wraps: i16,
}

impl Signal {
    /// Takes the next reading, or NaN. There is no sample for that, nor for the first few readings.
    #[inline(always)]
    pub fn next(&mut self, value: f64) -> Option<Sample> {
        if value.is_nan() {
            self.missed[0] = self.missed[0].saturating_add(1);
            return None;
        }
        let value = lesser(greater(value, -LARGEST), LARGEST);
        let [missed, before] = std::mem::take(&mut self.missed);
        self.missed[1] = missed;
        // A step across an unusually long gap says nothing about the steps between neighbouring readings.
        let last = self.last.replace(value).filter(|_| missed / 4 <= before);
        let [low, high] = self.range.unwrap_or([value; 2]);
        self.range = Some([lesser(low, value), greater(high, value)]);
        let mut step = last.map_or(0.0, |last| value - last);
        if self.is_meter || step.abs() > 0.5 * (high - low) {
            step = self.unwrap(step, value, [low, high]);
        } else if lesser(value - low, high - value) < 2.0 * self.usual_step {
            // An angle does not stay at the end of its range for long without passing it, as a square wave does.
            self.wraps = (self.wraps - 1).max(-4 * VOTE);
        }
        self.step = step;
        if step != 0.0 {
            self.count(step, value);
        }
        if !self.is_open {
            self.open(value);
            return None;
        }
        let level = match (self.is_meter, self.wraps > 0) {
            (true, _) if last.is_none() => 0.0,
            (true, _) => step - self.origin,
            (_, true) => nearest_turn(value - self.origin, high - low),
            _ => value - self.origin,
        };
        // The statistics that follow a signal cannot tell a glitch until they have seen some of it.
        self.samples = self.samples.saturating_add(1);
        let limit = if self.samples < 2 * SAMPLE as u8 { EARLY_LIMIT } else { LIMIT };
        let in_units = |number: f64| lesser(greater(number * self.scale, -limit), limit) as f32;
        let trust = ((self.moves[0] + self.moves[1]) as f32 * (1.0 / TUNING.prior)).min(1.0);
        let step = if last.is_some() { in_units(step) } else { f32::NAN };
        let is_record = !self.is_meter && (value < low || value > high);
        Some(Sample { level: in_units(level), step, quantum: trust * in_units(self.least_step), is_record })
    }

    /// The reading that would have made the latest sample less by `excess`.
    pub fn expected(&self, excess: f32) -> f64 {
        self.last.map_or(f64::NAN, |value| value - f64::from(excess) * self.unit)
    }

    /// Forgets the last reading, at a break in the stream.
    pub fn reset(&mut self) {
        self.last = None;
    }

    /// The step without the jump of a meter that starts again, or of an angle that passes north.
    fn unwrap(&mut self, step: f64, value: f64, [low, high]: [f64; 2]) -> f64 {
        let slack = WRAP * self.usual_step;
        if self.is_meter {
            let counts_up = self.moves[1] > self.moves[0];
            let restarts =
                if counts_up { step < 0.0 && value < low + slack } else { step > 0.0 && value > high - slack };
            return if restarts { self.step } else { step };
        }
        let turn = greater(high, value) - lesser(low, value);
        let short_way = nearest_turn(step, turn);
        let is_wrap = short_way.abs() < slack && turn < high - low + slack && turn > 4.0 * slack;
        let is_close = is_wrap && short_way.abs() < 0.5 * slack;
        self.wraps = (self.wraps + if is_close { VOTE } else { -2 * VOTE }).clamp(-4 * VOTE, 32 * VOTE);
        if is_wrap && self.wraps > 0 { short_way } else { step }
    }

    /// Learns a step that is not zero.
    #[inline(always)]
    fn count(&mut self, step: f64, value: f64) {
        let size = step.abs();
        let nudge = if size > self.usual_step { 17.0 / 16.0 } else { 16.0 / 17.0 };
        (self.usual_step, self.least_step) =
            if self.least_step > 0.0 { (self.usual_step * nudge, lesser(self.least_step, size)) } else { (size, size) };
        self.moves[usize::from(step > 0.0)] += 1;
        let (fewer, more) = (self.moves[0].min(self.moves[1]), self.moves[0].max(self.moves[1]));
        if more > 1 << 16 {
            self.moves = self.moves.map(|moves| moves / 2);
        }
        // Twice as many steps back are needed to stop being a meter, so the answer does not flicker.
        let is_meter = more >= (fewer + 1) * if self.is_meter { ONE_WAY / 2 } else { ONE_WAY };
        if is_meter != self.is_meter {
            (self.is_meter, self.origin) = (is_meter, if is_meter { step } else { value });
        }
        if self.is_open && !(1.0 / MISMATCH..MISMATCH).contains(&(self.usual_step * self.scale)) {
            self.set_unit(self.usual_step);
        }
    }

    #[cold]
    fn open(&mut self, value: f64) {
        self.opening.push(value);
        if self.opening.len() >= SAMPLE as usize {
            let mut sorted = std::mem::take(&mut self.opening);
            let mut steps: Vec<f64> =
                sorted.windows(2).map(|pair| (pair[1] - pair[0]).abs()).filter(|&step| step > 0.0).collect();
            steps.sort_by(f64::total_cmp);
            self.usual_step = steps.get(steps.len() / 2).copied().unwrap_or(0.0);
            sorted.sort_by(f64::total_cmp);
            let (len, trimmed) = (sorted.len(), sorted.len() / 8);
            if !self.is_meter {
                self.origin = sorted[len / 2 - 1].midpoint(sorted[len / 2]);
            }
            let spread = sorted[len - 1 - trimmed] - sorted[trimmed];
            self.set_unit(if spread > 0.0 { spread } else { self.usual_step });
            self.is_open = true;
        }
    }

    #[cold]
    fn set_unit(&mut self, unit: f64) {
        (self.unit, self.scale) = if unit > 1.0 / LARGEST { (unit, 1.0 / unit) } else { (0.0, 0.0) };
    }
}

/// `angle`, or the same angle one `turn` nearer to zero.
fn nearest_turn(angle: f64, turn: f64) -> f64 {
    if angle.abs() > 0.5 * turn { angle - turn.copysign(angle) } else { angle }
}
