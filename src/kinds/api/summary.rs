//! What each subtree reports about a frame, on its way to the collector.

use serde::{Deserialize, Serialize};

use super::report::Finding;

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

    /// The channel that it is about, or else the node, in one number.
    pub fn subject(&self) -> u64 {
        if self.channel == Self::NO_CHANNEL { 1 << 32 | u64::from(self.node) } else { self.channel.into() }
    }
}

/// A leaf of an image and its score in one number, so that the strongest is found without a branch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct WorstPatch(u64);

impl WorstPatch {
    /// The bits of positive floats are in the order of their values.
    #[inline]
    pub fn new(score: f32, node: u32) -> Self {
        Self(u64::from(score.max(f32::MIN_POSITIVE).to_bits()) << 32 | u64::from(node))
    }

    /// The score and the leaf, if there is one.
    pub fn get(self) -> Option<(f32, u32)> {
        Some((f32::from_bits((self.0 >> 32) as u32), self.0 as u32)).filter(|&(score, _)| score > 0.0)
    }
}

/// What a subtree reports about one frame.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Summary {
    pub surprise: f32,
    /// The sum of all contributions.
    pub score: f32,
    /// In an image, the leaf with the highest score. It replaces causes, which cost too much to rank among thousands.
    pub worst_patch: WorstPatch,
}

impl Summary {
    #[inline(always)]
    pub fn merge(&mut self, other: &Self) {
        self.surprise += other.surprise;
        self.score += other.score;
        self.worst_patch = self.worst_patch.max(other.worst_patch);
    }
}
