//! What each subtree reports about a frame, on its way to the collector.

use serde::{Deserialize, Serialize};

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
