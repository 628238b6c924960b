use std::ops::Range;

use destin::{AlarmSettings, Frames, Network, Outcome};
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use rand_pcg::Pcg64Mcg;

/// Seeded standard normal numbers.
pub struct Noise(Pcg64Mcg);

impl Noise {
    pub fn next(&mut self) -> f64 {
        self.0.sample(StandardNormal)
    }

    pub fn below(&mut self, end: usize) -> usize {
        self.0.random_range(0..end as u32) as usize
    }

    pub fn chance(&mut self, probability: f64) -> bool {
        self.0.random_bool(probability)
    }
}

/// Rows of channels named `s0`, `s1` and so on.
#[derive(Clone)]
pub struct Stream {
    pub width: usize,
    pub values: Vec<f64>,
}

impl Stream {
    /// `value` is given the row and the channel.
    pub fn new(seed: u64, rows: usize, width: usize, mut value: impl FnMut(usize, usize, &mut Noise) -> f64) -> Self {
        let mut noise = Noise(Pcg64Mcg::seed_from_u64(seed));
        Self { width, values: (0..rows * width).map(|cell| value(cell / width, cell % width, &mut noise)).collect() }
    }

    pub fn noise(seed: u64, rows: usize, width: usize) -> Self {
        Self::new(seed, rows, width, |_, _, noise| noise.next())
    }

    /// Changes some rows of one channel.
    pub fn with(mut self, rows: Range<usize>, channel: usize, change: impl Fn(f64) -> f64) -> Self {
        for row in rows {
            let value = &mut self.values[row * self.width + channel];
            *value = change(*value);
        }
        self
    }

    pub fn with_value(self, row: usize, channel: usize, value: f64) -> Self {
        self.with(row..row + 1, channel, |_| value)
    }

    pub fn network(&self) -> Network {
        Network::sensors((0..self.width).map(|channel| format!("s{channel}")))
    }

    pub fn frames(&self, rows: Range<usize>) -> Frames {
        Frames::new(self.width, self.values[rows.start * self.width..rows.end * self.width].to_vec())
    }

    pub fn through(&self, network: Network) -> Vec<Outcome> {
        network.sequential().unwrap().process(Frames::new(self.width, self.values.clone())).unwrap()
    }

    pub fn run(&self) -> Vec<Outcome> {
        self.through(self.network())
    }

    pub fn run_with(&self, settings: AlarmSettings) -> Vec<Outcome> {
        self.through(self.network().alarm(settings))
    }
}

pub fn sine(row: usize, period: f64) -> f64 {
    (row as f64 * std::f64::consts::TAU / period).sin()
}

/// Zero, but for the same four values every forty rows.
pub fn pulse(row: usize) -> f64 {
    [10.0, 30.0, 5.0, 20.0].get(row % 40).copied().unwrap_or(0.0)
}

pub fn alarms(results: &[Outcome]) -> Vec<u64> {
    results.iter().filter(|result| result.alarm).map(|result| result.row).collect()
}

pub fn mean_score(results: &[Outcome]) -> f32 {
    results.iter().map(|result| result.score).sum::<f32>() / results.len() as f32
}

pub fn top_score(results: &[Outcome]) -> f32 {
    results.iter().map(|result| result.score).fold(0.0, f32::max)
}
