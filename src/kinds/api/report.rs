//! What a kind is told about a frame, and how it answers.

use super::alarm::AlarmSettings;
use super::summary::{BatchCauses, RawCause, Summary};
use crate::model::{Node, Step};
use crate::numeric::greater;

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
    /// False while the layer is frozen.
    pub learning: bool,
    /// The network's `[alarm]` table.
    pub alarm: &'a AlarmSettings,
}

/// What a cause says about a channel.
#[derive(Clone, Copy, Debug)]
pub struct Blame {
    /// How much the channel adds to the score.
    pub contribution: f32,
    /// Its value.
    pub observed: f64,
    /// The value that the node expected.
    pub expected: f64,
    /// Whether the value itself was unfamiliar, and not only its timing.
    pub unfamiliar: bool,
}

/// One node's part in the score and causes of a frame.
pub struct Report<'a> {
    pub(crate) node: u32,
    /// The graph's index of each of a leaf's channels.
    pub(crate) channels: &'a [usize],
    pub(crate) summary: &'a mut Summary,
    pub(crate) causes: &'a mut BatchCauses,
    /// The frame's position in `causes`.
    pub(crate) frame: usize,
}

impl Report<'_> {
    /// Adds a term to those whose mean is the score. Ordinary noise should give about 1.
    #[inline(always)]
    pub fn score(&mut self, term: f32) {
        self.summary.score_sum += term;
        self.summary.scored += 1;
    }

    /// Says how strongly something new begins here, where 1 is enough for an alarm in a network of one channel.
    #[inline(always)]
    pub fn novelty(&mut self, strength: f32) {
        self.summary.novelty = greater(strength, self.summary.novelty);
    }

    /// Names the leaf's `channel`th channel as a cause.
    pub fn blame_channel(&mut self, channel: usize, Blame { contribution, observed, expected, unfamiliar }: Blame) {
        let (node, channel) = (self.node, self.channels[channel] as u32);
        self.causes.at(self.frame).add(RawCause { contribution, node, channel, unfamiliar, observed, expected });
    }

    /// Names the node itself as a cause.
    pub fn blame_node(&mut self, contribution: f32, unfamiliar: bool) {
        let (node, channel, observed, expected) = (self.node, RawCause::NO_CHANNEL, f64::NAN, f64::NAN);
        self.causes.at(self.frame).add(RawCause { contribution, node, channel, unfamiliar, observed, expected });
    }
}
