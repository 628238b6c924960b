//! `character`: what kind of signal a channel is at present.

use serde::{Deserialize, Serialize};

use super::api::{Frame, Inputs, Kind, Layout, Scoring};
use super::parts::{Stride, Trend};
use crate::model::{Node, Settings};
use crate::numeric::{Cpu, ln};

/// How many values fix a channel's centre and unit.
const SAMPLE: usize = 64;
/// Motion and jitter below these, in the channel's unit, count as none.
const FLOORS: [f32; 2] = [0.1, 0.01];
/// How many observations motion and jitter are averaged over.
const SPAN: f32 = 5.0;
/// Added to a level that is observed alone. States that are still spare lie at zero, and would share its belief.
const ASIDE: f32 = 32.0;
/// How many observations are left out while the averages fill.
const SKIPPED: f32 = 3.0;
/// How much the classifier weighs it. It says as much about who or what is measured as about the class.
const FEATURE_WEIGHT: f32 = 0.5;

/// A channel's smoothed level, and the mean logarithms of its slope and of its jitter from value to value.
///
/// The centre and unit are fixed once and for all, since a running scale would move the data from under the states.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Character {
    sample: Vec<f64>,
    centre: Option<f64>,
    /// One over the unit, or zero while the channel has never varied.
    scale: f64,
    stride: Stride,
    recent: Option<Recent>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Recent {
    last: f64,
    trend: Trend,
    jitter: f64,
    logarithms: [f32; 2],
    observations: f32,
}

impl Kind for Character {
    const NAME: &str = "character";
    type Saved = Self;

    fn layout(inputs: &Inputs<'_>) -> Result<Layout, &'static str> {
        if inputs.channels != 1 {
            return Err("takes one channel");
        }
        Ok(Layout { scoring: Scoring::None, pooled_feature: FEATURE_WEIGHT, ..Layout::new(3) })
    }

    fn settings(_: &Inputs<'_>) -> Settings {
        Settings { resolution: 0.3, novelty: 2.5, split: false, ..Settings::default() }
    }

    fn new(_: &Inputs<'_>, _: &Settings) -> Self {
        Self::default()
    }

    #[inline(always)]
    fn observe(&mut self, _: impl Cpu, frame: &Frame<'_>, observation: &mut [f32]) -> Option<f32> {
        self.follow(frame.values()[0]);
        self.write_observation(observation).then_some(1.0)
    }

    #[inline(always)]
    fn learn(&mut self, _: impl Cpu, values: &[f64], _: &mut Node) {
        self.sample(values[0]);
    }

    fn reset(&mut self) {
        (self.recent, self.stride) = (None, Stride::default());
    }

    fn save(&self) -> Self {
        self.clone()
    }

    fn load(&mut self, saved: Self) -> bool {
        *self = saved;
        true
    }
}

impl Character {
    #[inline(always)]
    fn follow(&mut self, value: f64) {
        let Some(centre) = self.centre.filter(|_| self.sample.is_empty()) else { return };
        let value = (value - centre) * self.scale;
        if value.is_nan() {
            return;
        }
        let value = value.clamp(-1e6, 1e6);
        let first =
            || Recent { last: value, trend: Trend::at(value), jitter: 0.0, logarithms: [0.0; 2], observations: 0.0 };
        let recent = self.recent.get_or_insert_with(first);
        // A lone spike hardly gets through this limit, while a step widens it within a few values.
        let limit = 4.0 + 8.0 * recent.jitter;
        let step = (value - recent.last).clamp(-limit, limit);
        recent.last += step;
        recent.jitter += (step.abs() + 1e-12 - recent.jitter) / 4.0;
        recent.trend.follow(recent.last);
        self.stride.note_value();
    }

    /// Ends a frame, and writes an observation if one is due. One of a single number holds the level alone.
    #[inline(always)]
    fn write_observation(&mut self, observation: &mut [f32]) -> bool {
        let (true, Some(recent)) = (self.stride.tick(), &mut self.recent) else { return false };
        observation[0] = 0.5 * recent.trend.level() as f32 + if observation.len() == 1 { ASIDE } else { 0.0 };
        recent.observations = (recent.observations + 1.0).min(SPAN);
        let ready = recent.observations > SKIPPED;
        let sizes = [2.0 * recent.trend.slope().abs(), recent.jitter];
        for (index, seen) in observation[1..].iter_mut().enumerate() {
            let mean = &mut recent.logarithms[index];
            let change = ln(sizes[index] as f32 + FLOORS[index]) - *mean;
            // The limit keeps one step in the level from looking like a spell of motion.
            *mean += if ready { change.clamp(-1.0, 1.0) / recent.observations } else { change };
            *seen = *mean;
        }
        ready
    }

    #[inline(always)]
    fn sample(&mut self, value: f64) {
        if self.scale == 0.0 && value.is_finite() && (self.centre != Some(value) || !self.sample.is_empty()) {
            self.sample.push(value);
            if self.sample.len() >= SAMPLE {
                self.anchor();
            }
        }
    }

    fn anchor(&mut self) {
        let mut sample = std::mem::take(&mut self.sample);
        sample.sort_by(f64::total_cmp);
        let (centre, quarter) = (*self.centre.get_or_insert(sample[SAMPLE / 2]), SAMPLE / 4);
        let middle = (sample[3 * quarter] - sample[quarter]) / 1.35;
        // A switch or a counter of rare events has no spread in the middle.
        let reach = (sample[SAMPLE - 1] - centre).max(centre - sample[0]) / 8.0;
        self.scale = [middle, reach].into_iter().map(f64::recip).find(|scale| scale.is_normal()).unwrap_or(0.0);
    }
}
