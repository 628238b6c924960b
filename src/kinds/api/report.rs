//! What a kind is told about a frame, and how it answers.

use fearless_simd::{f32x16, prelude::*};
use serde::{Deserialize, Serialize};

use super::alarm::AlarmSettings;
use super::summary::Summary;
use crate::kinds::tuning::TUNING;
use crate::model::{Node, Step};
use crate::numeric::{LANES, Lanes, set_lanes};
use crate::stream::Time;

/// A smaller contribution counts towards the score, but names no cause.
const LEAST_CAUSE: f32 = 0.1;

/// What holds for every node at one frame.
pub struct Conditions<'a> {
    /// False while the layer is frozen.
    pub learning: bool,
    /// The network's `[alarm]` table.
    pub alarm: &'a AlarmSettings,
    /// The frame's time, if it has one and the node or the budget of false alarms needs it.
    pub(crate) time: Option<Time>,
    /// The channels, or regions of an image, that share the budget.
    pub(crate) channels: f32,
}

/// A frame that the node has observed and not yet learned.
#[non_exhaustive]
pub struct Evidence<'a> {
    /// The result of the update. It is not `observed` if the node was not due, or all its input was missing.
    pub step: Step,
    /// The node after the update.
    pub node: &'a Node,
    /// What [`Kind::observe`](super::Kind::observe) wrote.
    pub observation: &'a [f32],
    /// The values of a leaf's channels.
    pub values: &'a [f64],
    /// What holds for every node.
    pub conditions: &'a Conditions<'a>,
}

/// How a finding follows the fault behind it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Persistence {
    /// It shows a change as it happens, at the end of a fault too.
    Brief,
    /// It stays for as long as the fault does.
    Lasting,
    /// It comes from a long window, so it goes on well after the fault.
    Delayed,
}

/// What was unusual.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Aspect {
    /// A reading.
    Value,
    /// The course of several readings, or how noisy they are.
    Shape,
    /// A known reading, given those of other channels.
    Relation,
    /// A reading, given the time of day or week.
    TimeOfDay,
    /// The time since the row before.
    Gap,
}

/// What a node says about something that surprised it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    /// What was unusual.
    pub aspect: Aspect,
    /// How it follows the fault.
    pub persistence: Persistence,
    /// The value that the node expected of the channel, or NaN.
    pub expected: f64,
    /// Whether the value itself was unfamiliar, and not only its timing.
    pub unfamiliar: bool,
}

/// A [`Finding`] with its place and size. Healthy frames have few or none.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct RawFinding {
    /// The frame's position in its batch.
    #[serde(skip)]
    pub frame: u32,
    pub node: u32,
    pub channel: u32,
    pub contribution: f32,
    pub ratio: f32,
    pub finding: Finding,
}

impl RawFinding {
    /// In place of the channel of a finding about a node.
    pub const NO_CHANNEL: u32 = u32::MAX;

    /// Whether it is of a reading that did not follow from those before it.
    pub fn is_spike(&self) -> bool {
        (self.finding.aspect, self.finding.persistence) == (Aspect::Value, Persistence::Brief)
    }

    /// The channel that it is about, or else the node, in one number.
    pub fn subject(&self) -> u64 {
        if self.channel == Self::NO_CHANNEL { 1 << 32 | u64::from(self.node) } else { self.channel.into() }
    }
}

/// One node's part in the score, causes and incidents of a frame.
pub struct Report<'a> {
    pub(crate) node: u32,
    /// The graph's index of each channel that the node is about.
    pub(crate) channels: &'a [usize],
    /// For each of them, 0 if it is context and else 1.
    pub(crate) scored: &'a [Lanes],
    /// The root of the sensitivity, since surprise is a squared z-score.
    pub(crate) gain: f32,
    pub(crate) summary: &'a mut Summary,
    pub(crate) findings: &'a mut Vec<RawFinding>,
    /// The frame's position in its batch.
    pub(crate) frame: u32,
}

impl Report<'_> {
    /// Reports on the node's `channel`th channel, or on the node itself.
    ///
    /// `contribution` is added to the score, and is 0 for anything ordinary and a few for a plain fault. A `ratio` above 1
    /// opens an incident. `finding` is called only if either is worth telling.
    #[inline(always)]
    pub fn add(&mut self, channel: Option<usize>, contribution: f32, ratio: f32, finding: impl FnOnce() -> Finding) {
        let contribution = channel.map_or(contribution, |at| contribution * self.scored[at / LANES].0[at % LANES]);
        self.summary.score += contribution;
        if contribution > LEAST_CAUSE || ratio * self.gain > TUNING.release {
            self.push(channel, contribution, ratio, finding());
        }
    }

    /// [`add`](Self::add) for the sixteen channels of one block. `finding` is given a lane.
    #[inline(always)]
    pub(crate) fn add_block<S: Simd>(
        &mut self,
        block: usize,
        contributions: f32x16<S>,
        ratios: f32x16<S>,
        finding: impl Fn(usize) -> Finding,
    ) {
        let contributions = contributions * self.scored[block].get(ratios.simd);
        self.summary.score += contributions.reduce_sum();
        for lane in set_lanes(contributions.simd_gt(LEAST_CAUSE) | (ratios * self.gain).simd_gt(TUNING.release)) {
            self.push(Some(block * LANES + lane), contributions[lane], ratios[lane], finding(lane));
        }
    }

    /// Takes some of what a block has added out of the score again, and leaves it in the causes.
    #[inline(always)]
    pub(crate) fn discount<S: Simd>(&mut self, block: usize, amounts: f32x16<S>) {
        self.summary.score -= (amounts * self.scored[block].get(amounts.simd)).reduce_sum();
    }

    fn push(&mut self, channel: Option<usize>, contribution: f32, ratio: f32, finding: Finding) {
        let channel = channel.map_or(RawFinding::NO_CHANNEL, |channel| self.channels[channel] as u32);
        let (frame, node, ratio) = (self.frame, self.node, ratio * self.gain);
        self.findings.push(RawFinding { frame, node, channel, contribution, ratio, finding });
    }
}
