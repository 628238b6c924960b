//! Judges a leaf of any view by its whole surprise.

use serde::{Deserialize, Serialize};

use super::strain::{Strain, misfit};
use super::{AlarmSettings, Evidence, Summary};
use crate::model::Step;
use crate::topology::follow;

/// How many frames the usual surprise averages over.
const MEMORY: f32 = 4000.0;
/// A surprise is news at so many times its usual spread.
const BAR: f32 = 8.0;

/// The mean and spread of a leaf's past surprise.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Plain {
    count: f32,
    mean: f32,
    variance: f32,
    pub strain: Strain,
}

impl Plain {
    /// Returns whether to learn the frame.
    pub fn assess(&mut self, mut evidence: Evidence<'_>, settings: &AlarmSettings, summary: &mut Summary) -> bool {
        let Step { surprise, fit, .. } = evidence.step;
        // A nat is the least spread, since a smaller change of surprise means nothing.
        let spread = (self.variance + 1.0).sqrt();
        let excess = (surprise - self.mean) / spread;
        self.strain.feel(misfit([excess.max(0.0) * excess; 3]), settings, summary);
        summary.novelty = summary.novelty.max(excess / BAR);
        if self.strain.level > 0.0 {
            let unfamiliar = surprise + fit < 0.5 * (surprise - self.mean);
            evidence.accuse(0, self.strain.level, unfamiliar);
        }
        let admitted = !evidence.learning || self.strain.admits(self.count, settings);
        if evidence.learning && admitted {
            self.count = (self.count + 1.0).min(MEMORY);
            let gap = spread * excess.clamp(-BAR, BAR);
            self.mean += gap / self.count;
            follow(&mut self.variance, gap * gap, 1.0 / self.count);
        }
        admitted
    }
}
