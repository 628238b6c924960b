//! `modes`: the operating modes of a group of channels, and how far each channel is from the nearest that is known.
//!
//! Any new combination of levels starts a state. It is believed only once it has come back, or has lasted as long as the stream
//! had before it. So a lasting fault stays abnormal, while a change between known modes is quiet.

mod states;

use fearless_simd::{f32x16, prelude::*};
use serde::{Deserialize, Serialize};

use super::api::{Aspect, Evidence, Finding, Frame, Inputs, Kind, Layout, Persistence, Report};
use super::parts::Signals;
use super::scoring::{Calibration, contribution};
use super::tuning::TUNING;
use crate::model::{Predictor, Settings};
use crate::numeric::{Cpu, LANES, Lanes, flush, or_zero};
use states::{Point, States};

pub(super) struct Modes {
    learned: Learned,
    /// The present frame, and the state that is nearest to it, established or not.
    points: Box<[Point]>,
    nearest: Option<usize>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Learned {
    blocks: Vec<Block>,
    states: States,
    /// Whether the next frame is to be taken as normal.
    is_accepting: bool,
}

#[derive(Clone, Serialize, Deserialize)]
struct Block {
    signals: Signals,
    /// The smoothed levels, or NaN before the first.
    level: Lanes,
    /// Each channel's distance from its mode. It falls at once and rises slowly, which passes over the way between two modes.
    distance: Lanes,
    calibration: Calibration,
}

impl Kind for Modes {
    const NAME: &str = "modes";
    type Saved = Learned;

    fn layout(inputs: &Inputs<'_>) -> Result<Layout, &'static str> {
        inputs.leaf_channels().map(|_| Layout::with_own_states())
    }

    fn settings(_: &Inputs<'_>) -> Settings {
        Settings { states: 64, transitions: Predictor::None, ..Settings::default() }
    }

    fn new(inputs: &Inputs<'_>, settings: &Settings) -> Self {
        let block = |channels| Block {
            signals: Signals::new(channels),
            level: Lanes([f32::NAN; LANES]),
            distance: Lanes::default(),
            calibration: Calibration::new(channels, true),
        };
        let blocks: Vec<Block> = Signals::blocks(inputs.channels).map(block).collect();
        let mut points: Box<[Point]> = vec![Point::default(); blocks.len()].into();
        for (channel, &is_context) in inputs.context.iter().enumerate() {
            points[channel / LANES].context.0[channel % LANES] = is_context.into();
        }
        let states = States::new(settings.states, blocks.len());
        Self { learned: Learned { blocks, states, is_accepting: false }, points, nearest: None }
    }

    #[inline(always)]
    fn observe(&mut self, cpu: impl Cpu, frame: &Frame<'_>, log_likelihoods: &mut [f32]) -> Option<f32> {
        let blocks = self.learned.blocks.iter_mut().zip(frame.values().chunks(LANES));
        for ((block, values), point) in blocks.zip(&mut self.points) {
            let (samples, before) = (block.signals.read(cpu, values, frame.conditions), block.level.get(cpu));
            let smoothed = before + (samples.level - before) * (1.0 / TUNING.fast);
            let level = before.is_nan().select(samples.level, smoothed);
            let level = level.abs().simd_lt(1e-12).select(f32x16::splat(cpu, 0.0), level);
            block.level.set(level.is_nan().select(before, level));
            point.level.set(level);
            let (wide, coarse) = (samples.spread * TUNING.mode_width, samples.quantum * TUNING.quantum);
            point.floor.set(wide * wide + coarse * coarse + 1e-12);
        }
        self.nearest = None;
        if self.is_observed(cpu) {
            self.nearest = self.learned.states.search(cpu, &self.points, log_likelihoods);
        }
        self.nearest.map(|_| 1.0)
    }

    #[inline(always)]
    fn report(&mut self, cpu: impl Cpu, evidence: &Evidence<'_>, report: &mut Report<'_>) -> bool {
        let (is_observed, conditions) = (self.is_observed(cpu), evidence.conditions);
        let (Learned { blocks, states, is_accepting }, mode) = (&mut self.learned, usize::from(evidence.step.state));
        // Nothing is known of how the channels behave in a context that is new.
        let (mut is_new_context, mut has_lasted) = (false, false);
        for (index, point) in self.points.iter().enumerate().filter(|_| evidence.step.observed) {
            let is_far = states.deviation(cpu, mode, index, point)[1].simd_gt(TUNING.mode_novelty);
            is_new_context |= (is_far & point.context.get(cpu).simd_gt(0.0)).any_true();
        }
        let judged =
            blocks.iter_mut().zip(&self.points).enumerate().filter(|_| evidence.step.observed && !is_new_context);
        for (index, (block, point)) in judged {
            let ([gap, distance], before) = (states.deviation(cpu, mode, index, point), block.distance.get(cpu));
            let rise = or_zero(distance - before).min(1e3);
            block.distance.set(flush(before + rise.min(rise * (1.0 / TUNING.transition))));
            let distance = distance.is_nan().select(distance, block.distance.get(cpu));
            let Calibration { baseline, threshold } = &mut block.calibration;
            // A distance is skewed, so its own spread understates how far it goes.
            let floor = baseline.mean.get(cpu) + TUNING.departure;
            let z = baseline.update_unaccepting(distance, floor, conditions);
            has_lasted |= baseline.lasted(cpu, 1.0, conditions).any_true();
            let judged = threshold.judge(z, 1.0, conditions);
            report.add_block(index, contribution(judged.excess * TUNING.weight), judged.ratio, |lane| {
                let expected = block.signals.expected(lane, gap[lane]);
                Finding { aspect: Aspect::Value, persistence: Persistence::Lasting, expected, unfamiliar: false }
            });
        }
        if conditions.learning && is_observed {
            if std::mem::take(is_accepting) || has_lasted || is_new_context {
                states.establish(cpu, &self.points, self.nearest);
                for block in blocks {
                    block.calibration.baseline.relearn_runs();
                    block.distance = Lanes::default();
                }
            } else {
                let abnormal = |block: usize| blocks[block].calibration.baseline.gated(cpu);
                states.learn(cpu, &self.points, self.nearest, abnormal, conditions.alarm.normal_after);
            }
        }
        true
    }

    fn reset(&mut self) {
        for block in &mut self.learned.blocks {
            block.signals.reset();
            (block.level, block.distance) = (Lanes([f32::NAN; LANES]), Lanes::default());
        }
    }

    fn accept(&mut self) {
        self.learned.is_accepting = true;
        self.learned.blocks.iter_mut().for_each(|block| block.signals.scale.accept());
    }

    fn save(&self) -> Learned {
        self.learned.clone()
    }

    fn load(&mut self, saved: Learned) -> bool {
        let (fresh, loaded) = (std::mem::replace(&mut self.learned, saved), &self.learned);
        let fits = |(fresh, loaded): (&Block, &Block)| {
            fresh.signals.len() == loaded.signals.len() && fresh.calibration.same_shape(&loaded.calibration)
        };
        fresh.states.same_shape(&loaded.states)
            && fresh.blocks.len() == loaded.blocks.len()
            && fresh.blocks.iter().zip(&loaded.blocks).all(fits)
    }
}

impl Modes {
    /// Whether any channel has a level in the present frame.
    #[inline(always)]
    fn is_observed<S: Cpu>(&self, cpu: S) -> bool {
        let mut any = false;
        for point in &self.points {
            any |= !point.level.get(cpu).is_nan().all_true();
        }
        any
    }
}
