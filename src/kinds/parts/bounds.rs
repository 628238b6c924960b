//! Keeps glitches and steps out of what a forecast learns, and the forecast among the values that its channel can take.

use serde::{Deserialize, Serialize};

use crate::numeric::{LARGEST, approach};
use crate::record::Schema;

/// A change is a jump if it is this many times the largest before it.
const JUMP: f64 = 4.0;
/// The readings before that is known.
const OPENING: u32 = 8;
/// The rows over which extremes are forgotten, and for which a meter must not have fallen.
const MEMORY: f64 = 10_000.0;
/// The rows that the growth of the range averages over.
const GROWTH: f64 = 200.0;

/// Readings go in and come out without their jumps, so a step leaves averages and profiles as they were. A forecast of those
/// goes in and comes out as one of the readings.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Bounds {
    count: u32,
    /// The last reading that was believed, and a later one that jumped.
    last: f64,
    doubted: Option<f64>,
    /// The sum of the jumps, and the last of them.
    shift: f64,
    jump: f64,
    /// The size of the last change, and of the largest.
    change: f64,
    largest: f64,
    /// The lowest and the highest reading, and by how much a row each has lately moved outwards.
    range: [f64; 2],
    growth: [f64; 2],
    is_signed: bool,
    /// The readings since the last fall, and whether any of them rose.
    unfallen: u32,
    has_risen: bool,
}

impl Bounds {
    /// Holds those of all the channels of a leaf.
    pub const RECORD: Schema = Schema { kind: "bounds", version: 1 };

    /// Those of a channel that has had so many readings in a `range`, up to the `last`.
    pub fn after(count: u32, range: [f64; 2], last: f64) -> Self {
        Self { count, last, largest: range[1] - range[0], range, is_signed: range[0] < 0.0, ..Self::default() }
    }

    /// The reading less the jumps so far, or NaN. A jump is believed once the next reading agrees with it.
    pub fn admit(&mut self, value: f64) -> f64 {
        if !value.is_finite() {
            return f64::NAN;
        }
        let value = value.clamp(-LARGEST, LARGEST);
        if self.count == 0 {
            (self.last, self.range) = (value, [value; 2]);
        }
        self.count = self.count.saturating_add(1);
        self.is_signed |= value < 0.0;
        let (mut change, doubted) = (value - self.last, self.doubted.take());
        if self.count > OPENING && change.abs() > JUMP * self.largest {
            let Some(first) = doubted.filter(|&first| (value - first).abs() < 0.5 * (first - self.last).abs()) else {
                // A second reading that is no step shows that the channel moves more than was thought.
                doubted.into_iter().for_each(|first| self.widen(first - self.last));
                self.doubted = Some(value);
                return self.last - self.shift;
            };
            // A step that is taken back is part of what the channel does, and is learned from the next time on.
            if (first - self.last + self.jump).abs() < 0.5 * self.jump.abs() {
                (self.largest, self.shift, self.jump) = (self.jump.abs(), self.shift - self.jump, 0.0);
            } else {
                (self.shift, self.jump) = (self.shift + change, change);
            }
            change = 0.0;
        } else if let Some(glitch) = doubted {
            self.widen(glitch - self.last);
        }
        self.follow(value, change.abs());
        value - self.shift
    }

    /// The reading that a `forecast` from admitted values stands for, `lead` rows ahead.
    pub fn reading(&self, forecast: f64, lead: u32) -> f64 {
        let reach = self.growth.map(|growth| 2.0 * growth * f64::from(lead));
        self.possible((forecast + self.shift).max(self.range[0] - reach[0]).min(self.range[1] + reach[1]))
    }

    /// The nearest value to `reading` that is not negative if none has been, and not below a meter's last.
    pub fn possible(&self, reading: f64) -> f64 {
        let is_meter = self.has_risen && self.unfallen >= self.count.clamp(4 * OPENING, MEMORY as u32);
        let reading = if is_meter { reading.max(self.last) } else { reading };
        if self.is_signed { reading } else { reading.max(0.0) }
    }

    /// What has been taken off the readings.
    pub fn shift(&self) -> f64 {
        self.shift
    }

    /// Glitches that keep coming end up as ordinary changes.
    fn widen(&mut self, change: f64) {
        self.largest = if self.largest > 0.0 { change.abs().min(JUMP * self.largest) } else { change.abs() };
    }

    fn follow(&mut self, value: f64, change: f64) {
        self.has_risen = value >= self.last && (self.has_risen || value > self.last);
        self.unfallen = if value < self.last { 0 } else { self.unfallen.saturating_add(1) };
        let ([low, high], share) = (&mut self.range, 1.0 / f64::from(self.count).min(GROWTH));
        for (growth, beyond) in self.growth.iter_mut().zip([*low - value, value - *high]) {
            approach(growth, beyond.min(change).min(JUMP * self.change).max(0.0), share);
        }
        approach(low, value, 1.0 / MEMORY);
        approach(high, value, 1.0 / MEMORY);
        self.range = [low.min(value), high.max(value)];
        approach(&mut self.largest, change, 1.0 / MEMORY);
        self.largest = self.largest.max(change);
        (self.last, self.change) = (value, if change > 0.0 { change } else { self.change });
    }
}
