//! `shape`: one layer of the tower over a channel. Its states are the shapes of sixteen samples.
//!
//! A leaf's samples are the channel's readings. A parent's are what its child believes its own to have been, averaged in
//! groups. So each layer sees further back than the one below, and is due less often.

mod pace;
mod patterns;

use fearless_simd::{f32x16, prelude::*};
use serde::{Deserialize, Serialize};

use super::api::{Aspect, Evidence, Finding, Frame, Inputs, Kind, Layout, Persistence, Report};
use super::parts::{Sample, Signal};
use super::scoring::{Calibration, contribution};
use super::tuning::{SAMPLE, TUNING};
use crate::model::{Node, Predictor, Settings};
use crate::numeric::{Cpu, LANES, Lanes, filled, flat, keep, lanes, ln};
pub(crate) use pace::Pace;
use patterns::{Match, Patterns};

/// The towers of a network share about this many states in each layer.
const STATES: usize = 1024;
/// The fewest and the most that one node has.
const STATES_EACH: (usize, usize) = (32, 512);
/// A parent's z-score saturates here, since it stays for hundreds of rows after a spike.
const PARENT_LIMIT: f32 = 100.0;
/// A message holds the parent's next step or NaN, the channel's quantum at the parent's rate, and the evidence so far.
const MESSAGE: usize = 3;

pub(super) struct Shape {
    learned: Learned,
    /// The weight of each sample of the window, newest first.
    weights: Lanes,
    layer: u32,
    memory: f32,
    /// The surprise that a uniform prior adds.
    uniform: f32,
    /// The weight of this node in the score.
    weight: f32,
    /// What the present frame's observation found, if one was due.
    observed: Option<(Lanes, Option<Match>)>,
    squares: Box<[Lanes]>,
    message: [f32; MESSAGE],
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Learned {
    pace: Pace,
    /// Only a leaf has one.
    signal: Option<Signal>,
    /// The latest samples, newest first, less the newest. A level never enters, so no drift costs digits.
    window: Lanes,
    /// The samples since the start or a break. Once they fill the window, only the remainder matters.
    samples: u32,
    quantum: f32,
    /// Whether the latest reading was outside the range of all before it.
    is_record: bool,
    /// The mean of the last group that was sent up, less the newest sample.
    sent: f32,
    /// The sum and the number of the child's evidence since the last update.
    below: (f32, f32),
    patterns: Patterns,
    calibration: Calibration,
    /// What the last update adds to the score, which holds until the next.
    held: f32,
}

impl Kind for Shape {
    const NAME: &str = "shape";
    const INLINE_UPDATE: bool = true;
    type Saved = Learned;

    fn layout(inputs: &Inputs<'_>) -> Result<Layout, &'static str> {
        if !(inputs.channels == 1 || matches!(inputs.children, [child] if child.kind == Self::NAME)) {
            return Err("takes one channel, or one child of its own kind");
        }
        Ok(Layout { message: Some(MESSAGE), ..Layout::with_own_states() })
    }

    fn settings(inputs: &Inputs<'_>) -> Settings {
        let states = (STATES / inputs.network_channels.next_power_of_two()).clamp(STATES_EACH.0, STATES_EACH.1);
        Settings { states, transitions: Predictor::None, memory: SAMPLE, ..Settings::default() }
    }

    fn new(inputs: &Inputs<'_>, settings: &Settings) -> Self {
        let mut weights = Lanes([1.0; LANES]);
        (1..LANES).for_each(|age| weights.0[age] = weights.0[age - 1] * TUNING.decay);
        let learned = Learned {
            pace: Pace::of(inputs.network_channels),
            signal: (inputs.layer == 0).then(Signal::default),
            window: Lanes::default(),
            samples: 0,
            quantum: 0.0,
            is_record: false,
            sent: 0.0,
            below: (0.0, 0.0),
            patterns: Patterns::new(settings.states),
            calibration: Calibration::new(1, true),
            held: 0.0,
        };
        Self {
            learned,
            weights,
            layer: inputs.layer as u32,
            memory: settings.memory,
            uniform: ln(settings.states as f32),
            // Some shape among many is always new, so the towers share one weight.
            weight: TUNING.weight / inputs.network_channels as f32,
            observed: None,
            squares: filled(settings.states, 0.0, 0.0),
            message: [f32::NAN; MESSAGE],
        }
    }

    #[inline(always)]
    fn observe(&mut self, cpu: impl Cpu, frame: &Frame<'_>, log_likelihoods: &mut [f32]) -> Option<f32> {
        self.observed = None;
        let step = self.learned.next_step(frame)?;
        let learned = &mut self.learned;
        let mut window = (learned.window.get(cpu) - step).rotate_elements_right::<1>();
        window = keep(lanes(cpu, 1, LANES - 1), window);
        learned.window.set(window);
        learned.sent -= step;
        learned.samples = if learned.samples >= 2 * LANES as u32 - 1 { LANES as u32 } else { learned.samples + 1 };
        if learned.samples < LANES as u32 || learned.samples & (learned.pace.stride - 1) != 0 {
            return None;
        }

        let weights = self.weights.get(cpu);
        let mean = (window * weights * weights).reduce_sum() / (weights * weights).reduce_sum();
        let pattern = (window - mean) * weights;
        let nearest = learned.patterns.search(pattern, &mut self.squares, self.memory);
        self.observed = Some((Lanes(pattern.to_array()), nearest));
        // Every state is judged with the spread of the nearest, or the widest would be likeliest everywhere.
        let scale = -0.5 * LANES as f32 / learned.variance(nearest?.spread);
        log_likelihoods
            .iter_mut()
            .zip(flat(&self.squares))
            .for_each(|(likelihood, square)| *likelihood = scale * square);
        Some(1.0)
    }

    #[inline(always)]
    fn is_idle(&self) -> bool {
        self.layer > 0 && self.learned.held == 0.0
    }

    #[inline(always)]
    fn report(&mut self, cpu: impl Cpu, evidence: &Evidence<'_>, report: &mut Report<'_>) -> bool {
        let (mut ratio, mut residual) = (0.0, f32::NAN);
        if let Some((pattern, Some(nearest))) = self.observed {
            ratio = self.judge(cpu, evidence);
            residual = self.estimate(&pattern, nearest);
        }
        let Learned { signal, held, is_record, .. } = &self.learned;
        let persistence = if signal.is_some() { Persistence::Brief } else { Persistence::Delayed };
        report.add(Some(0), *held, ratio, || {
            let expected = signal.as_ref().map_or(f64::NAN, |signal| signal.expected(residual));
            Finding { aspect: Aspect::Shape, persistence, expected, unfamiliar: *is_record }
        });
        true
    }

    #[inline(always)]
    fn message(&mut self, _: &Node, message: &mut [f32]) {
        message[..MESSAGE].copy_from_slice(&self.message);
    }

    #[inline(always)]
    fn learn(&mut self, cpu: impl Cpu, _: &[f64], _: &mut Node) {
        if let Some((pattern, nearest)) = &self.observed {
            self.learned.patterns.learn(pattern.get(cpu), *nearest, self.memory);
        }
    }

    fn reset(&mut self) {
        self.learned.signal.iter_mut().for_each(Signal::reset);
        self.learned.restart();
    }

    fn save(&self) -> Learned {
        self.learned.clone()
    }

    fn load(&mut self, saved: Learned) -> bool {
        let (fresh, loaded) = (std::mem::replace(&mut self.learned, saved), &self.learned);
        fresh.patterns.same_shape(&loaded.patterns)
            && fresh.calibration.same_shape(&loaded.calibration)
            && loaded.pace.is_valid()
            && fresh.signal.is_some() == loaded.signal.is_some()
    }
}

impl Shape {
    /// Calibrates the node's surprise, adds the evidence from below, and returns the ratio of their sum.
    #[inline(always)]
    fn judge<S: Cpu>(&mut self, cpu: S, Evidence { step, conditions, .. }: &Evidence<'_>) -> f32 {
        let (Pace { stride, factor, .. }, learned) = (self.learned.pace, &mut self.learned);
        let rows = (stride as f32) * factor.saturating_pow(self.layer) as f32;
        // The root of the surprise is a distance. A transition adds to it only where it was less probable than chance.
        let surprise = (step.surprise - self.uniform).max(-step.fit);
        let distance = (surprise * (2.0 / LANES as f32) * learned.variance(learned.patterns.usual)).sqrt();
        let floor = f32x16::splat(cpu, TUNING.quantum * learned.quantum);
        let Calibration { baseline, threshold } = &mut learned.calibration;
        let z = baseline.update_ungated(f32x16::splat(cpu, distance), floor, rows, conditions).max(0.0);
        let z = if self.layer > 0 { z / (z * (1.0 / PARENT_LIMIT) + 1.0) } else { z };
        let (sum, count) = std::mem::take(&mut learned.below);
        let pooled = (z + sum / count.max(1.0)) * TUNING.pooling;
        // A leaf has one window's word for it, and no child's.
        let ratio = threshold.judge(pooled, rows, conditions).ratio[0] * if self.layer > 0 { 1.0 } else { 0.5 };
        let excess = threshold.excess(z);
        // A young node is surprised by much that will turn out to be normal.
        let age = learned.patterns.count * rows;
        let trust = TUNING.clearly * age / (age + TUNING.maturity);
        learned.held = if excess[0] > 0.0 { contribution(excess * self.weight)[0] * trust } else { 0.0 };
        self.message[2] = pooled[0];
        ratio
    }

    /// Writes the message from the node's estimate of its latest samples, and returns the residual of the last step.
    ///
    /// The estimate is the nearest state's mean, plus as much of the residual as is usual in that state.
    #[inline(always)]
    fn estimate(&mut self, pattern: &Lanes, nearest: Match) -> f32 {
        let (learned, weights) = (&mut self.learned, &self.weights.0);
        let mean = learned.patterns.mean(nearest.state);
        let (residual, factor) = (|age: usize| (pattern.0[age] - mean.0[age]) / weights[age], learned.pace.factor);
        self.message[..2].copy_from_slice(&[f32::NAN, learned.quantum / (factor as f32).sqrt()]);
        if learned.samples & (factor - 1) == 0 {
            let usual = |age| residual(age).max(-nearest.spread).min(nearest.spread);
            let estimates = (0..factor as usize).map(|age| learned.window.0[age] - residual(age) + usual(age));
            let group = estimates.sum::<f32>() / factor as f32;
            self.message[0] = group - std::mem::replace(&mut learned.sent, group);
        }
        residual(0) - residual(1)
    }
}

impl Learned {
    /// The step to the next sample, if this frame brings one.
    #[inline(always)]
    fn next_step(&mut self, frame: &Frame<'_>) -> Option<f32> {
        let Some(signal) = &mut self.signal else {
            let &[step, quantum, evidence] = frame.message(0)? else { return None };
            (self.quantum, self.below) = (quantum, (self.below.0 + evidence, self.below.1 + 1.0));
            return step.is_finite().then_some(step);
        };
        let Sample { step, quantum, is_record, .. } = signal.next(frame.values()[0])?;
        (self.quantum, self.is_record) = (quantum, is_record);
        if step.is_nan() {
            self.restart();
            return None;
        }
        Some(step)
    }

    /// The square of `spread`, which is no less than the channel can resolve.
    #[inline(always)]
    fn variance(&self, spread: f32) -> f32 {
        let floor = TUNING.quantum * self.quantum;
        spread * spread + floor * floor + 1e-18
    }

    fn restart(&mut self) {
        (self.window, self.samples, self.sent, self.below, self.held) = (Lanes::default(), 0, 0.0, (0.0, 0.0), 0.0);
    }
}
