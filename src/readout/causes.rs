//! The channels behind a score.

use serde::{Deserialize, Serialize};

use crate::kinds::RawFinding;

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

/// The causes that add most to a score, strongest first.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct TopCauses(pub [RawCause; 3]);

impl TopCauses {
    /// Adds up the findings about each subject, of which each contribution counts `scale` times.
    ///
    /// The node is that of the finding with the highest ratio, and so is the expected value unless it has none.
    pub fn of<'a>(by_subject: impl Iterator<Item = &'a [RawFinding]>, scale: f32) -> Self {
        let mut top = Self::default();
        for same in by_subject {
            let by_ratio = |one: &&RawFinding, other: &&RawFinding| one.ratio.total_cmp(&other.ratio);
            let best = same.iter().max_by(by_ratio).unwrap_or(&same[0]);
            let expecting = same.iter().filter(|found| found.finding.expected.is_finite()).max_by(by_ratio);
            top.add(RawCause {
                contribution: scale * same.iter().map(|found| found.contribution).sum::<f32>(),
                node: best.node,
                channel: best.channel,
                unfamiliar: same.iter().any(|found| found.finding.unfamiliar),
                observed: f64::NAN,
                expected: expecting.unwrap_or(best).finding.expected,
            });
        }
        top
    }

    /// A region of an image has no one channel or value.
    pub fn of_patch(contribution: f32, node: u32) -> Self {
        let mut top = Self::default();
        top.add(RawCause { contribution, node, observed: f64::NAN, expected: f64::NAN, ..RawCause::default() });
        top
    }

    /// The entries that are in use.
    #[inline]
    pub fn ranked(&self) -> &[RawCause] {
        &self.0[..self.0.iter().take_while(|cause| cause.contribution > 0.0).count()]
    }

    fn add(&mut self, mut cause: RawCause) {
        for held in &mut self.0 {
            if cause.contribution > held.contribution {
                std::mem::swap(held, &mut cause);
            }
        }
    }
}
