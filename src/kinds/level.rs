//! `level`: finds what is new on one channel, from its value and trend as shares of its range.
//!
//! The node's states are narrow and tile the part of that plane that the channel has visited. Measuring by the range makes a
//! spiky channel tolerant and a calm one strict.

use fearless_simd::{f32x16, prelude::*};
use serde::{Deserialize, Serialize};

use super::api::{Aspect, Evidence, Finding, Frame, Inputs, Kind, Layout, Persistence, Report, Scoring};
use super::parts::StartupFilter;
use super::scoring::{Calibration, contribution};
use super::tuning::TUNING;
use crate::model::{Node, Rescale, Settings, Step};
use crate::numeric::{Cpu, approach, greater, lesser, ln};

/// How many frames the trend averages over.
const TREND: f64 = 32.0;
/// An average moves less than a value does, so it is magnified by this much.
const TREND_GAIN: f64 = 2.5;
/// Over how many frames an extreme is forgotten.
const RANGE_MEMORY: f64 = 5000.0;
/// How many frames the usual step averages over.
const STEP_MEMORY: f64 = 500.0;
/// The unit is the channel's range plus this many of its usual steps...
const STEPS: f64 = 16.0;
/// ...plus this many of its smallest steps, so that a flickering last digit is not resolved.
const QUANTA: f64 = 4.0;
/// The unit is at least this many usual steps, so that the tails of plain noise are not resolved either.
const FEWEST_STEPS: f64 = 30.0;
/// A value counts as at most this many units beyond the range, so that one outlier does not inflate the unit.
const REACH: f64 = 1.0;
/// The unit is held until it is wrong by this share.
const SLACK: f64 = 0.05;
/// The width of a state, in units, in a leaf that has the most states.
const RESOLUTION: f32 = 0.019;
/// How many widths from the nearest state a new one starts.
const NOVELTY: f32 = 1.6;
/// The leaves of a network share about this many states.
const STATES: usize = 512;
const DIMENSIONS: usize = 2;

/// As `forecast`, it is not `SCORED`, so asking for forecasts changes no other result.
pub(super) struct Level<const SCORED: bool> {
    scale: Scale,
    /// It is made at the first frame that is scored.
    calibration: Option<Box<Calibration>>,
    /// The log-likelihood at the centre of a state.
    best_fit: f32,
}

impl<const SCORED: bool> Kind for Level<SCORED> {
    const NAME: &str = if SCORED { "level" } else { "forecast" };
    type Saved = (Scale, Option<Box<Calibration>>);

    fn layout(inputs: &Inputs<'_>) -> Result<Layout, &'static str> {
        if inputs.channels != 1 {
            return Err("takes one channel");
        }
        Ok(Layout {
            scoring: if SCORED { Scoring::Custom } else { Scoring::None },
            forecasts: true,
            poolable: false,
            pooled_feature: 0.0,
            ..Layout::new(DIMENSIONS)
        })
    }

    /// The more channels the network has, the fewer and wider each leaf's states.
    fn settings(inputs: &Inputs<'_>) -> Settings {
        let (fewest, most) = (16, 128);
        let states = (STATES / inputs.network_channels.next_power_of_two()).clamp(fewest, most);
        let resolution = RESOLUTION * (most as f32 / states as f32).sqrt().sqrt();
        // The smallest leaves replace their states too often for counts under each advice to repay their cost.
        let contexts = (states == fewest).then_some(0);
        Settings { states, resolution, contexts, novelty: NOVELTY, replace: true, ..Settings::default() }
    }

    fn new(_: &Inputs<'_>, settings: &Settings) -> Self {
        let best_fit = -0.5 * DIMENSIONS as f32 * ln(std::f32::consts::TAU * settings.resolution * settings.resolution);
        Self { scale: Scale::default(), calibration: None, best_fit }
    }

    #[inline(always)]
    fn observe(&mut self, _: impl Cpu, frame: &Frame<'_>, observation: &mut [f32]) -> Option<f32> {
        self.scale.observe(frame.values()[0], observation);
        Some(1.0)
    }

    #[inline(always)]
    fn report(&mut self, cpu: impl Cpu, evidence: &Evidence<'_>, report: &mut Report<'_>) -> bool {
        let Step { observed: true, surprise, fit, .. } = evidence.step else { return true };
        let Calibration { baseline, threshold } =
            &mut **self.calibration.get_or_insert_with(|| Box::new(Calibration::new(1, false)));
        // The root of the surprise is a distance in the widths of a state, and less than half of one means nothing.
        let (distance, floor) = ((2.0 * (surprise + self.best_fit)).max(0.0).sqrt(), f32x16::splat(cpu, 0.5));
        let z = baseline.update_ungated(f32x16::splat(cpu, distance), floor, 1.0, evidence.conditions);
        let judged = threshold.judge(z, 1.0, evidence.conditions);
        report.add(Some(0), contribution(judged.excess * TUNING.weight)[0], judged.ratio[0], || Finding {
            aspect: Aspect::Value,
            persistence: Persistence::Brief,
            expected: self.value(0, |dimension| evidence.node.expected(dimension)),
            unfamiliar: self.best_fit - fit >= surprise + fit,
        });
        true
    }

    #[inline(always)]
    fn learn(&mut self, _: impl Cpu, values: &[f64], node: &mut Node) {
        if self.scale.learn(values[0]) {
            self.scale.change_unit(node);
        }
    }

    fn value(&self, _: usize, mut observation: impl FnMut(usize) -> f32) -> f64 {
        self.scale.centre + f64::from(observation(0)) * self.scale.unit
    }

    fn reset(&mut self) {
        self.scale.recent = None;
    }

    fn save(&self) -> Self::Saved {
        (self.scale.clone(), self.calibration.clone())
    }

    fn load(&mut self, (scale, calibration): Self::Saved) -> bool {
        (self.scale, self.calibration) = (scale, calibration);
        self.calibration.as_ref().is_none_or(|loaded| loaded.same_shape(&Calibration::new(1, false)))
    }
}

/// A channel's range and usual step, and the unit that follows from them.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Scale {
    startup: StartupFilter,
    count: f64,
    mean: f64,
    low: f64,
    high: f64,
    step: f64,
    /// The smallest step so far, or zero.
    quantum: f64,
    /// The latest value and the trend, unless the stream has just begun or broken.
    recent: Option<(f64, f64)>,
    /// The latest step.
    moved: f64,
    centre: f64,
    /// Zero while the channel has never varied.
    unit: f64,
}

impl Scale {
    #[inline(always)]
    fn observe(&mut self, value: f64, observation: &mut [f32]) {
        if !value.is_finite() || self.count == 0.0 {
            return observation.fill(if value.is_finite() { 0.0 } else { f32::NAN });
        }
        if self.unit == 0.0 {
            let side = i8::from(value > self.centre) - i8::from(value < self.centre);
            return observation.copy_from_slice(&[side.into(), 0.0]);
        }
        let value = self.within_reach(value);
        let (last, mut trend) = self.recent.unwrap_or((value, self.mean));
        approach(&mut trend, value, 1.0 / self.count.min(TREND));
        (self.recent, self.moved) = (Some((value, trend)), (value - last).abs());
        let scale = 1.0 / self.unit;
        let seen = [value - self.centre, TREND_GAIN * (trend - self.centre)];
        observation.copy_from_slice(&seen.map(|offset| (offset * scale) as f32));
    }

    #[inline(always)]
    fn within_reach(&self, value: f64) -> f64 {
        lesser(greater(value, self.low - REACH * self.unit), self.high + REACH * self.unit)
    }

    /// Learns the value just seen, and returns whether the scale has to [`change_unit`](Self::change_unit).
    #[inline(always)]
    fn learn(&mut self, value: f64) -> bool {
        let Some(mut value) = self.startup.admit(value) else { return false };
        if self.count == 0.0 {
            (self.mean, self.low, self.high, self.centre) = (value, value, value, value);
        }
        if self.unit == 0.0 {
            self.unit = (value - self.centre).abs();
            self.moved = self.unit;
        } else if self.startup.is_over() {
            value = self.within_reach(value);
        }
        self.count = (self.count + 1.0).min(RANGE_MEMORY);
        let share = 1.0 / self.count;
        approach(&mut self.step, self.moved, share.max(1.0 / STEP_MEMORY));
        if self.moved > 0.0 && (self.moved < self.quantum || self.quantum == 0.0) {
            self.quantum = self.moved;
        }
        approach(&mut self.mean, value, share);
        approach(&mut self.low, self.mean, 1.0 / RANGE_MEMORY);
        approach(&mut self.high, self.mean, 1.0 / RANGE_MEMORY);
        (self.low, self.high) = (lesser(self.low, value), greater(self.high, value));
        self.better_unit().is_some()
    }

    #[inline(always)]
    fn better_unit(&self) -> Option<f64> {
        let unit = greater(self.high - self.low + STEPS * self.step + QUANTA * self.quantum, FEWEST_STEPS * self.step);
        ((unit - self.unit).abs() > SLACK * unit).then_some(unit)
    }

    /// Changes the unit if it has become wrong. The states of `node` then move to keep their meaning.
    fn change_unit(&mut self, node: &mut Node) {
        let Some(unit) = self.better_unit() else { return };
        let (gain, shift) = (self.unit / unit, (self.centre - self.mean) / unit);
        (self.centre, self.unit) = (self.mean, unit);
        for (dimension, shift) in [shift, TREND_GAIN * shift].into_iter().enumerate() {
            node.rescale(dimension, Rescale { gain: gain as f32, shift: shift as f32 });
        }
    }
}
