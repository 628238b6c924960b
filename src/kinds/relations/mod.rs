//! `relations`: how abnormal each of a group of channels is, given the others.

mod channel;
mod regression;

use serde::{Deserialize, Serialize};

use super::api::{Blame, Evidence, Frame, Inputs, Kind, Layout, Report, Scoring};
use super::scoring::{FaultTracker, misfit};
use crate::model::{Node, Rescale, Settings};
use crate::numeric::{Cpu, LANES, follow, out_of_line};
use channel::{Channel, REACH};
use regression::Regression;

/// How many frames pass between two fits of the scales and the regression.
const REFIT: u32 = 64;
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
}

impl Kind for Relations {
    const NAME: &str = "relations";
    type Saved = Learned;

    fn layout(inputs: &Inputs<'_>) -> Result<Layout, &'static str> {
        match inputs.leaf_channels()? {
            1025.. => Err("takes at most 1,024 channels"),
            channels => Ok(Layout {
                scoring: Scoring::Custom,
                poolable: false,
                pooled_feature: 0.0,
                ..Layout::new(FEATURES * channels)
            }),
        }
    }

    /// A few states as wide as the features' own spread. Only a change that was accepted is novel enough to start one.
    fn settings(_: &Inputs<'_>) -> Settings {
        Settings { states: 8, resolution: 1.0, novelty: 4.0, memory: 4000.0, replace: true, ..Settings::default() }
    }

    fn new(&Inputs { channels, .. }: &Inputs<'_>, _: &Settings) -> Self {
        let zeros = vec![0.0; Regression::padded(channels)];
        let learned = Learned {
            channels: vec![Channel::default(); channels],
            regression: Regression::new(channels),
            standard: zeros.clone(),
            residuals: zeros.clone(),
            frames: 0,
            trackers: vec![FaultTracker::default(); channels],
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
    fn report(&mut self, _: impl Cpu, evidence: &Evidence<'_>, report: &mut Report<'_>) -> bool {
        if !evidence.step.observed {
            return true;
        }
        let Learned { channels, standard, residuals, trackers, .. } = &mut self.learned;
        evidence.node.deviations(evidence.step.state, evidence.observation, self.squares.as_flattened_mut());
        // A copy stays in registers.
        let (mut sum, mut strongest, mut admitted) = (*report.summary, [0_u64; 3], true);
        for (block, (trackers, squares)) in
            trackers.chunks_mut(LANES).zip(self.squares.as_chunks::<LANES>().0).enumerate()
        {
            let mut misfits = [0.0; LANES];
            for lane in 0..LANES {
                misfits[lane] = misfit(squares[lane]);
            }
            for (lane, tracker) in trackers.iter_mut().enumerate().filter(|&(lane, _)| !squares[lane][0].is_nan()) {
                tracker.update(misfits[lane], evidence.alarm, &mut sum);
                admitted &= !tracker.blocks_learning();
                // Positive floats order like their bits, so this ranks without a branch to mispredict.
                let mut entry = u64::from(tracker.level.to_bits()) << 32 | (block * LANES + lane) as u64;
                for held in &mut strongest {
                    (*held, entry) = (entry.max(*held), entry.min(*held));
                }
            }
        }
        *report.summary = sum;
        for entry in strongest.into_iter().filter(|entry| entry >> 32 > 0) {
            let (contribution, index) = (f32::from_bits((entry >> 32) as u32), entry as u32 as usize);
            let (observed, expected) =
                (evidence.values[index], channels[index].value(standard[index] - residuals[index]));
            let unfamiliar = standard[index].abs() > FAMILIAR;
            report.blame_channel(index, Blame { contribution, observed, expected, unfamiliar });
        }
        if evidence.learning {
            for ((tracker, channel), (gated, value)) in
                trackers.iter_mut().zip(&*channels).zip(self.gated.iter_mut().zip(evidence.values))
            {
                *gated = value.is_finite() && !tracker.admits(channel.experience(), evidence.alarm);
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
            out_of_line!(cpu, regression.solve(cpu));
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
        shape(&fresh) == shape(&self.learned) && fresh.regression.same_shape(&self.learned.regression)
    }
}
