//! A made-up water pump, sampled once a second, that moves between three loads, doses an additive, and now and then goes wrong.

use std::ops::Range;

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

pub const SENSORS: [&str; 7] = ["flow", "pressure", "current", "voltage", "temperature", "vibration", "valve"];
pub const ROWS: u64 = 30_000;
/// Each regime's name and its share of the full load.
pub const REGIMES: [(&str, f64); 3] = [("idle", 0.2), ("part load", 0.6), ("full load", 1.0)];

pub struct Fault {
    pub name: &'static str,
    pub rows: Range<u64>,
    pub sensor: &'static str,
    /// The reading, given the healthy one and how many rows the fault has lasted.
    effect: fn(f64, f64) -> f64,
}

pub const FAULTS: [Fault; 7] = [
    Fault { name: "supply dip", rows: 9_000..9_010, sensor: "voltage", effect: |volts, _| volts - 18.0 },
    Fault { name: "worn bearing", rows: 12_000..12_400, sensor: "vibration", effect: |speed, _| 1.8 * speed + 1.5 },
    Fault { name: "leaking seal", rows: 15_000..15_400, sensor: "pressure", effect: |bar, _| 0.7 * bar },
    Fault { name: "blocked fan", rows: 18_000..18_400, sensor: "temperature", effect: |heat, age| heat + 0.1 * age },
    Fault { name: "dead flow meter", rows: 21_000..21_400, sensor: "flow", effect: |_, _| f64::NAN },
    Fault { name: "sticking valve", rows: 24_000..24_400, sensor: "valve", effect: |open, age| open + dwell(age) },
    Fault {
        name: "late dosing",
        rows: 27_000..27_400,
        sensor: "valve",
        effect: |open, age| open - stroke(age) + stroke(0.7 * age),
    },
];

/// The rows from one stroke of the dosing valve to the next.
const CYCLE: f64 = 40.0;

/// How far the dosing valve is open, in percent. It opens in 5 rows and closes in 15.
fn stroke(row: f64) -> f64 {
    let phase = row % CYCLE;
    (20.0 * phase).min(100.0 * (20.0 - phase) / 15.0).max(0.0)
}

/// How much further open it is if it sticks half way through closing.
fn dwell(row: f64) -> f64 {
    if (12.0..19.0).contains(&(row % CYCLE)) { stroke(12.0) - stroke(row) } else { 0.0 }
}

pub struct Machine {
    random: Pcg64,
    row: u64,
    regime: usize,
    next_change: u64,
    load: f64,
    heat: f64,
    supply: f64,
}

impl Machine {
    pub fn new(seed: u64) -> Self {
        Self {
            random: Pcg64::seed_from_u64(seed),
            row: 0,
            regime: 0,
            next_change: 0,
            load: 0.6,
            heat: 0.6,
            supply: 0.0,
        }
    }

    /// Close to a normal distribution, with no function whose last bit depends on the platform.
    fn noise(&mut self, spread: f64) -> f64 {
        spread * ((0..12).map(|_| self.random.random::<f64>()).sum::<f64>() - 6.0)
    }
}

impl Iterator for Machine {
    /// The regime, and a reading of each sensor.
    type Item = (usize, [f64; SENSORS.len()]);

    fn next(&mut self) -> Option<Self::Item> {
        if self.row == self.next_change {
            self.regime = (self.regime + self.random.random_range(1..REGIMES.len() as u32) as usize) % REGIMES.len();
            self.next_change += self.random.random_range(120..360);
        }
        // The motor follows its set point in seconds, and the casing follows the motor in a minute.
        self.load += 0.15 * (REGIMES[self.regime].1 - self.load) + self.noise(0.003);
        self.heat += 0.02 * (self.load - self.heat);
        self.supply += self.noise(0.2) - 0.05 * self.supply;
        let Self { load, heat, supply, .. } = *self;
        let mut readings = [
            120.0 * load + self.noise(1.2),
            2.0 + 3.0 * load * load + self.noise(0.04),
            4.0 + 14.0 * load - 0.03 * supply + self.noise(0.15),
            231.0 - 2.0 * load + supply + self.noise(0.3),
            30.0 + 25.0 * heat + self.noise(0.15),
            1.0 + 1.5 * load + self.noise(0.05 + 0.05 * load),
            stroke(self.row as f64) + self.noise(1.0),
        ];
        for fault in FAULTS.iter().filter(|fault| fault.rows.contains(&self.row)) {
            for (reading, _) in readings.iter_mut().zip(SENSORS).filter(|(_, sensor)| *sensor == fault.sensor) {
                *reading = (fault.effect)(*reading, (self.row - fault.rows.start) as f64);
            }
        }
        self.row += 1;
        (self.row <= ROWS).then_some((self.regime, readings.map(|reading| (reading * 1e3).round() / 1e3)))
    }
}
