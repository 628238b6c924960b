//! `relations`: how abnormal each of a group of channels is, given the others.

mod channel;

use fearless_simd::prelude::*;
use serde::{Deserialize, Serialize};

use super::api::{Aspect, Evidence, Finding, Frame, Inputs, Kind, Layout, Persistence, Report, Scoring};
use super::parts::{Regression, Signals};
use super::scoring::{FaultTracker, Threshold, contribution, misfit};
use super::tuning::TUNING;
use crate::model::{Node, Rescale, Settings};
use crate::numeric::{Cpu, LANES, Lanes, follow, out_of_line};
use channel::{Channel, REACH};

/// How many frames pass between two fits of the scales and the regression.
const REFIT: u32 = 64;
/// The ridge of the regression.
const RIDGE: f32 = 0.07;
/// The regression learns a value as at most this many standard deviations.
const CLIP: f32 = 2.5;
/// A value within this many standard deviations of its mean is familiar.
const FAMILIAR: f32 = 3.0;
const FEATURES: usize = Channel::FEATURES;

/// Shows a node three features of each channel in a group, each in its own standard deviations.
///
/// The *offset* is the recent mean of how far the channel is from what the others imply. The *jump* is how far this frame
/// departs from that offset. The *roughness* is the recent size of the channel's steps.
pub(super) struct Relations {
    learned: Learned,
    /// The channels whose latest value is not to be learned.
    gated: Vec<bool>,
    /// Scratch space for the values that the regression learns.
    clipped: Vec<f32>,
    /// Scratch space for each feature's squared deviation, for whole vectors of channels.
    squares: Vec<[f32; FEATURES]>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Learned {
    channels: Vec<Channel>,
    regression: Regression,
    /// The latest values in standard deviations. One that is missing drifts to what the others imply.
    standard: Vec<f32>,
    residuals: Vec<f32>,
    frames: u32,
    trackers: Vec<FaultTracker>,
    /// For each block of channels, those of the jump and of the other features. A model of format 1 has none yet.
    thresholds: Vec<[Threshold; 2]>,
}

impl Kind for Relations {
    const NAME: &str = "relations";
    type Saved = Learned;

    fn layout(inputs: &Inputs<'_>) -> Result<Layout, &'static str> {
        let dimensions = FEATURES * Regression::check(inputs.leaf_channels()?)?;
        Ok(Layout { scoring: Scoring::Custom, poolable: false, pooled_feature: 0.0, ..Layout::new(dimensions) })
    }

    /// A few states as wide as the features' own spread. Only a change that was accepted is novel enough to start one.
    fn settings(_: &Inputs<'_>) -> Settings {
        Settings { states: 8, resolution: 1.0, novelty: 4.0, memory: 4000.0, replace: true, ..Settings::default() }
    }

    fn new(&Inputs { channels, .. }: &Inputs<'_>, _: &Settings) -> Self {
        let zeros = vec![0.0; Regression::padded(channels)];
        let learned = Learned {
            channels: vec![Channel::default(); channels],
            regression: Regression::new(channels, RIDGE),
            standard: zeros.clone(),
            residuals: zeros.clone(),
            frames: 0,
            trackers: vec![FaultTracker::default(); channels],
            thresholds: Signals::blocks(channels)
                .map(|len| [false, true].map(|modelled| Threshold::new(len, modelled)))
                .collect(),
        };
        Self { learned, gated: vec![false; channels], squares: vec![[0.0; FEATURES]; zeros.len()], clipped: zeros }
    }

    #[inline(always)]
    fn observe(&mut self, cpu: impl Cpu, frame: &Frame<'_>, observation: &mut [f32]) -> Option<f32> {
        let (Learned { channels, regression, standard, residuals, .. }, values) = (&mut self.learned, frame.values());
        for ((channel, &value), (standard, residual)) in
            channels.iter_mut().zip(values).zip(standard.iter_mut().zip(&*residuals))
        {
            if value.is_finite() {
                *standard = channel.standardise(value);
            } else {
                follow(standard, (*standard - residual).clamp(-REACH, REACH), 0.1);
            }
        }
        regression.residuals(cpu, standard, residuals);
        for ((channel, &value), &residual) in channels.iter_mut().zip(values).zip(&*residuals) {
            if value.is_finite() {
                channel.observe(value, residual);
            }
        }
        // A loop of its own, since reading as one vector what was just written field by field stalls the processor.
        for ((channel, value), seen) in channels.iter().zip(values).zip(observation.as_chunks_mut().0) {
            *seen = if value.is_finite() { channel.features() } else { [f32::NAN; FEATURES] };
        }
        Some(1.0)
    }

    /// Splits the misfit of the node's most probable state among the channels. Those that are normal go on being learned,
    /// and the node learns only while all are.
    #[inline(always)]
    fn report(&mut self, cpu: impl Cpu, evidence: &Evidence<'_>, report: &mut Report<'_>) -> bool {
        if !evidence.step.observed {
            return true;
        }
        let (Learned { channels, standard, residuals, trackers, thresholds, .. }, conditions) =
            (&mut self.learned, evidence.conditions);
        evidence.node.deviations(evidence.step.state, evidence.observation, self.squares.as_flattened_mut());
        let (blocks, mut admitted) = (trackers.chunks_mut(LANES).zip(self.squares.as_chunks::<LANES>().0), true);
        for (block, ((trackers, squares), thresholds)) in blocks.zip(thresholds).enumerate() {
            let mut features = [Lanes([f32::NAN; LANES]); 2];
            for (lane, tracker) in trackers.iter_mut().enumerate().filter(|&(lane, _)| !squares[lane][0].is_nan()) {
                let [offset, jump, roughness] = squares[lane];
                (features[0].0[lane], features[1].0[lane]) = (jump, offset.max(roughness));
                tracker.update(misfit(squares[lane]), conditions.alarm);
                admitted &= !tracker.blocks_learning();
            }
            for ((squares, threshold), persistence) in
                features.iter().zip(thresholds).zip([Persistence::Brief, Persistence::Lasting])
            {
                let judged = threshold.judge(squares.get(cpu).sqrt(), 1.0, conditions);
                report.add_block(block, contribution(judged.excess * TUNING.weight), judged.ratio, |lane| {
                    let index = block * LANES + lane;
                    let expected = channels[index].value(standard[index] - residuals[index]);
                    let unfamiliar = standard[index].abs() > FAMILIAR;
                    Finding {
                        aspect: if unfamiliar { Aspect::Value } else { Aspect::Relation },
                        persistence,
                        expected,
                        unfamiliar,
                    }
                });
            }
        }
        if conditions.learning {
            for ((tracker, channel), (gated, value)) in
                trackers.iter_mut().zip(&*channels).zip(self.gated.iter_mut().zip(evidence.values))
            {
                *gated = value.is_finite() && !tracker.admits(channel.experience(), conditions.alarm);
            }
        }
        admitted
    }

    /// The states of `node` move with the units of the features.
    #[inline(always)]
    fn learn(&mut self, cpu: impl Cpu, values: &[f64], node: &mut Node) {
        let Learned { channels, regression, standard, frames, .. } = &mut self.learned;
        let (inputs, outputs) = (values.iter().zip(&self.gated), self.clipped.iter_mut().zip(&*standard));
        for ((channel, (&value, gated)), (clipped, standard)) in channels.iter_mut().zip(inputs).zip(outputs) {
            *clipped = if !gated && channel.learn(value) { standard.clamp(-CLIP, CLIP) } else { 0.0 };
        }
        regression.learn(cpu, &self.clipped);
        *frames = frames.wrapping_add(1);
        if frames.is_multiple_of(REFIT) {
            out_of_line!(cpu, regression.solve(cpu, RIDGE));
            for (dimension, gain) in channels.iter_mut().flat_map(Channel::refit).enumerate() {
                node.rescale(dimension, Rescale { gain, shift: 0.0 });
            }
        }
    }

    fn reset(&mut self) {
        self.learned.standard.fill(0.0);
        self.learned.residuals.fill(0.0);
        self.learned.channels.iter_mut().for_each(Channel::reset);
        self.learned.trackers.iter_mut().for_each(FaultTracker::reset);
    }

    fn accept(&mut self) {
        self.learned.trackers.iter_mut().for_each(FaultTracker::accept);
    }

    fn save(&self) -> Learned {
        self.learned.clone()
    }

    fn load(&mut self, saved: Learned) -> bool {
        let shape = |it: &Learned| [it.channels.len(), it.standard.len(), it.residuals.len(), it.trackers.len()];
        let fresh = std::mem::replace(&mut self.learned, saved);
        let loaded = &mut self.learned;
        if loaded.thresholds.is_empty() {
            loaded.thresholds.clone_from(&fresh.thresholds);
        }
        let (ours, its) = (fresh.thresholds.as_flattened(), loaded.thresholds.as_flattened());
        shape(&fresh) == shape(loaded)
            && fresh.regression.same_shape(&loaded.regression)
            && ours.len() == its.len()
            && ours.iter().zip(its).all(|(ours, its)| ours.same_shape(its))
    }
}
