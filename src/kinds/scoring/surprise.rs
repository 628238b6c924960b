//! Scores a node of any kind by its whole surprise.

use serde::{Deserialize, Serialize};

use super::fault::{FaultTracker, misfit};
use crate::kinds::api::{Blame, Evidence, Report};
use crate::model::Step;
use crate::numeric::follow;
use crate::record::Schema;

/// How many frames the usual surprise averages over.
const MEMORY: f32 = 4000.0;
/// A surprise is novel at this many times its usual spread.
const BAR: f32 = 8.0;

/// The mean and spread of a node's past surprise.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct SurpriseScorer {
    count: f32,
    mean: f32,
    variance: f32,
    pub tracker: FaultTracker,
}

impl SurpriseScorer {
    pub const RECORD: Schema = Schema { kind: "surprise scorer", version: 1 };

    /// Returns whether to learn the frame. `expected` gives the value expected of a leaf's first channel.
    pub fn report(&mut self, evidence: &Evidence<'_>, report: &mut Report<'_>, expected: impl FnOnce() -> f64) -> bool {
        let (settings, summary) = (evidence.alarm, &mut *report.summary);
        let Step { surprise, fit, .. } = evidence.step;
        // A nat is the least spread, since a smaller change of surprise means nothing.
        let spread = (self.variance + 1.0).sqrt();
        let excess = (surprise - self.mean) / spread;
        self.tracker.update(misfit([excess.max(0.0) * excess; 3]), settings, summary);
        summary.novelty = summary.novelty.max(excess / BAR);
        if self.tracker.level > 0.0 {
            let unfamiliar = surprise + fit < 0.5 * (surprise - self.mean);
            let contribution = self.tracker.level;
            match evidence.values.first() {
                Some(&observed) => {
                    report.blame_channel(0, Blame { contribution, observed, expected: expected(), unfamiliar })
                }
                None => report.blame_node(contribution, unfamiliar),
            }
        }
        let admitted = !evidence.learning || self.tracker.admits(self.count, settings);
        if evidence.learning && admitted {
            self.count = (self.count + 1.0).min(MEMORY);
            let gap = spread * excess.clamp(-BAR, BAR);
            self.mean += gap / self.count;
            follow(&mut self.variance, gap * gap, 1.0 / self.count);
        }
        admitted
    }
}
