//! `motion`: features for the classifier. On one channel, its smoothed level; on two, which of them runs ahead.

use serde::{Deserialize, Serialize};

use super::api::{Frame, Inputs, Kind, Layout, Scoring};
use super::character::Character;
use super::parts::{Stride, Trend};
use crate::model::{Node, Settings};
use crate::numeric::Cpu;

/// How many values a swing is measured against.
const SPAN: f64 = 64.0;

#[derive(Clone, Serialize, Deserialize)]
pub(super) enum Motion {
    Place(Character),
    Lead(Lead),
}

impl Kind for Motion {
    const NAME: &str = "motion";
    type Saved = Self;

    fn layout(inputs: &Inputs<'_>) -> Result<Layout, &'static str> {
        if !(1..=2).contains(&inputs.channels) {
            return Err("takes one or two channels");
        }
        Ok(Layout { scoring: Scoring::None, poolable: false, present_feature: inputs.channels == 1, ..Layout::new(1) })
    }

    fn settings(inputs: &Inputs<'_>) -> Settings {
        // Places overlap widely, so that nearby levels look alike to the classifier.
        let (resolution, novelty) = if inputs.channels == 1 { (0.5, 1.0) } else { (0.12, 2.0) };
        Settings { resolution, novelty, split: false, memory: 1e6, ..Settings::default() }
    }

    fn new(inputs: &Inputs<'_>, _: &Settings) -> Self {
        if inputs.channels == 1 { Self::Place(Character::default()) } else { Self::Lead(Lead::default()) }
    }

    #[inline(always)]
    fn observe(&mut self, cpu: impl Cpu, frame: &Frame<'_>, observation: &mut [f32]) -> Option<f32> {
        match self {
            Self::Place(character) => character.observe(cpu, frame, observation),
            Self::Lead(lead) => {
                lead.follow(frame.values());
                lead.write_observation(observation).then_some(1.0)
            }
        }
    }

    #[inline(always)]
    fn learn(&mut self, cpu: impl Cpu, values: &[f64], node: &mut Node) {
        if let Self::Place(character) = self {
            character.learn(cpu, values, node);
        }
    }

    fn reset(&mut self) {
        match self {
            Self::Place(character) => character.reset(),
            Self::Lead(lead) => *lead = Lead::default(),
        }
    }

    fn save(&self) -> Self {
        self.clone()
    }

    fn load(&mut self, saved: Self) -> bool {
        std::mem::discriminant(&std::mem::replace(self, saved)) == std::mem::discriminant(self)
    }
}

/// How fast two channels circle each other. Its sign tells which leads, however wide or fast either swings.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Lead {
    swings: [Option<Swing>; 2],
    stride: Stride,
}

/// A channel's trend, and the running mean and mean squares that standardise it.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Swing {
    /// The first value. The others are taken from it, which keeps rounding out of a large offset.
    origin: f64,
    trend: Trend,
    count: f64,
    mean: f64,
    squares: [f64; 2],
}

impl Lead {
    fn follow(&mut self, values: &[f64]) {
        for (swing, &value) in self.swings.iter_mut().zip(values).filter(|(_, value)| value.abs() < 1e150) {
            let first = || Swing { origin: value, trend: Trend::at(0.0), count: 0.0, mean: 0.0, squares: [0.0; 2] };
            swing.get_or_insert_with(first).follow(value);
            self.stride.note_value();
        }
    }

    /// Ends a frame, and writes an observation if one is due.
    fn write_observation(&mut self, observation: &mut [f32]) -> bool {
        let (true, [Some(first), Some(second)]) = (self.stride.tick(), &self.swings) else { return false };
        let ([x, dx], [y, dy]) = (first.standardised(), second.standardised());
        observation[0] = x * dy - dx * y;
        true
    }
}

impl Swing {
    fn follow(&mut self, value: f64) {
        // An outlier would otherwise set the scale for thousands of frames.
        let varies = self.count > 16.0 && self.squares[0] > 1e-190;
        let limit = if varies { 10.0 * self.squares[0].sqrt() } else { f64::MAX };
        let value = self.mean + (value - self.origin - self.mean).clamp(-limit, limit);
        self.count = (self.count + 1.0).min(SPAN);
        self.trend.follow(value);
        self.mean += (value + 1e-100 - self.mean) / self.count;
        for (square, offset) in self.squares.iter_mut().zip([value - self.mean, self.trend.slope()]) {
            *square += (offset * offset + 1e-200 - *square) / self.count;
        }
    }

    /// The level and the slope, in standard deviations.
    fn standardised(&self) -> [f32; 2] {
        let offsets = [self.trend.level() - self.mean, self.trend.slope()];
        // Rounding alone must not count as a swing.
        let rounding = self.mean.abs() * 1e-10 + 1e-95;
        [0, 1].map(|index| (offsets[index] / (self.squares[index].sqrt() + rounding)).clamp(-8.0, 8.0) as f32)
    }
}
