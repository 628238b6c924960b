//! What each subtree reports about a frame, on its way to the collector.

use std::ops::Range;

use serde::{Deserialize, Serialize};

/// A channel or node that adds to a score.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct RawCause {
    /// Above zero in an entry that is in use.
    pub contribution: f32,
    pub node: u32,
    pub channel: u32,
    pub unfamiliar: bool,
    pub observed: f64,
    pub expected: f64,
}

impl RawCause {
    /// In place of the channel of a cause that names a node.
    pub const NO_CHANNEL: u32 = u32::MAX;

    /// The channel or node that the cause names.
    fn subject(&self) -> (u32, u32) {
        (self.channel, if self.channel == Self::NO_CHANNEL { self.node } else { 0 })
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

    /// A region has no one channel or value.
    pub fn cause(self) -> Option<RawCause> {
        let (contribution, node) = (f32::from_bits((self.0 >> 32) as u32), self.0 as u32);
        let (observed, expected) = (f64::NAN, f64::NAN);
        (contribution > 0.0).then(|| RawCause { contribution, node, observed, expected, ..RawCause::default() })
    }
}

/// What a subtree reports about one frame.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Summary {
    pub surprise: f32,
    /// The sum of what each channel contributes to the score.
    pub score_sum: f32,
    /// How many channels, or regions of an image, were scored.
    pub scored: u32,
    /// The strongest sign that something new begins, where 1 is enough for an alarm on one channel.
    pub novelty: f32,
    /// Whether any channel is abnormal in this very frame.
    pub abnormal: bool,
    /// Whether some channel has just now been abnormal for long enough to call it a fault.
    pub onset: bool,
    /// Whether such a fault goes on.
    pub faulty: bool,
    /// In an image, the leaf with the highest score. It replaces causes, which cost too much to rank among thousands.
    pub worst_patch: WorstPatch,
}

impl Summary {
    #[inline(always)]
    pub fn merge(&mut self, other: &Self) {
        self.surprise += other.surprise;
        self.score_sum += other.score_sum;
        self.scored = self.scored.saturating_add(other.scored);
        self.novelty = self.novelty.max(other.novelty);
        self.abnormal |= other.abnormal;
        self.worst_patch = self.worst_patch.max(other.worst_patch);
        self.onset |= other.onset;
        self.faulty |= other.faulty;
    }
}

/// The channels most likely to be behind a score, strongest first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct TopCauses(pub [RawCause; 3]);

impl TopCauses {
    /// The entries that are in use.
    #[inline]
    pub fn ranked(&self) -> &[RawCause] {
        &self.0[..self.0.iter().take_while(|cause| cause.contribution > 0.0).count()]
    }

    #[inline]
    pub fn merge(&mut self, others: &[RawCause]) {
        if self.ranked().is_empty() {
            self.0.iter_mut().zip(others).for_each(|(held, other)| *held = *other);
        } else {
            others.iter().for_each(|&cause| self.add(cause));
        }
    }

    /// Ranks a cause. What two nodes report for one channel adds up.
    pub fn add(&mut self, mut cause: RawCause) {
        if let Some(rank) = self.ranked().iter().position(|held| held.subject() == cause.subject()) {
            let held = std::mem::take(&mut self.0[rank]);
            self.0[rank..].rotate_left(1);
            cause = RawCause {
                contribution: held.contribution + cause.contribution,
                ..if held.contribution > cause.contribution { held } else { cause }
            };
        }
        for held in &mut self.0 {
            if cause.contribution > held.contribution {
                std::mem::swap(held, &mut cause);
            }
        }
    }
}

/// The causes of consecutive frames. Most nodes seldom have any, so the list ends with the last frame that does.
#[derive(Clone, Debug, Default)]
pub(crate) struct BatchCauses(Vec<TopCauses>);

impl BatchCauses {
    #[inline]
    pub fn get(&self, frame: usize) -> &[RawCause] {
        self.0.get(frame).map_or(&[], TopCauses::ranked)
    }

    #[inline]
    pub fn at(&mut self, frame: usize) -> &mut TopCauses {
        self.0.resize(self.0.len().max(frame + 1), TopCauses::default());
        &mut self.0[frame]
    }

    /// Merges the causes of some `frames` of `other` into those from frame `first` on.
    #[inline]
    pub fn merge(&mut self, first: usize, other: &Self, frames: Range<usize>) {
        for (frame, causes) in (first..).zip(other.0.iter().take(frames.end).skip(frames.start)) {
            if !causes.ranked().is_empty() {
                self.at(frame).merge(causes.ranked());
            }
        }
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }
}
