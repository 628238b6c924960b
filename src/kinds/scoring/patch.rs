//! Scores one patch of an image. There are thousands, so it does little.

use serde::{Deserialize, Serialize};

use super::fault::FaultTracker;
use crate::kinds::api::{Aspect, Evidence, Finding, Persistence, Report, WorstPatch};
use crate::numeric::ln_in_range;
use crate::record::Schema;

/// How many frames the usual surprise averages over, at most, and what share of those seen so far. A young node is
/// surprised by everything, which must not count for long.
const MEMORY: f32 = 2000.0;
const YOUTH: f32 = 0.25;
/// The standard deviations above its mean from which appearance counts, and the most nats that it adds.
const APPEARANCE: (f32, f32) = (2.0, 10.0);
/// Something that arrives makes one improbable transition, and something that moves wrongly makes a run of them.
const RUN: f32 = 4.0;
/// The least variance of the appearance, and of the smoothed surprise, in squared nats.
const FLOORS: (f32, f32) = (1.0, 0.1);
/// Surprise is novel at this many spreads above the usual.
const BAR: f32 = 3.0;
/// The bar rises by this share each time the number of patches grows by a factor of e, since each is a chance to err.
const PER_PATCH: f32 = 0.3;
/// A value is learned as no more than this many spreads from the usual.
const CLIP: f32 = 4.0;

/// Scores a patch's appearance apart from its motion, since the noise of many pixels would drown one transition.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct PatchScorer {
    count: f32,
    appearance: Baseline,
    /// The recent surprise at transitions and at unusual appearance.
    surprise: f32,
    usual: Baseline,
    pub tracker: FaultTracker,
}

impl PatchScorer {
    pub const RECORD: Schema = Schema { kind: "patch scorer", version: 1 };

    /// Returns whether to learn the frame. Earlier frames decide that, so learning need not wait for this one's score.
    #[inline(always)]
    pub fn report(&mut self, evidence: &Evidence<'_>, report: &mut Report<'_>) -> bool {
        let (settings, learning) = (evidence.conditions.alarm, evidence.conditions.learning);
        let admitted = !learning || self.tracker.admits(self.count, settings);
        let appearance = self.appearance.compare(-evidence.step.fit, FLOORS.0);
        let motion = evidence.step.surprise + evidence.step.fit;
        // The likelihood of a wild value can be too large to leave any digits for the prior.
        let nats = motion.clamp(1e-6, 2.0 * APPEARANCE.1) + (appearance.excess - APPEARANCE.0).clamp(0.0, APPEARANCE.1);
        self.surprise += (nats - self.surprise) * (1.0 / RUN);
        let surprise = self.usual.compare(self.surprise, FLOORS.1);

        let excess = surprise.excess.max(0.0);
        let is_fault = self.tracker.update(0.25 * excess * excess, settings);
        report.summary.worst_patch = WorstPatch::new(self.tracker.level, report.node);
        if is_fault || excess * report.gain > 0.5 * BAR {
            let bar = BAR * (1.0 + PER_PATCH * ln_in_range(evidence.conditions.channels));
            let ratio = if is_fault { (excess / bar).max(1.1 / report.gain) } else { excess / bar };
            report.add(None, 0.0, ratio, || Finding {
                aspect: Aspect::Shape,
                persistence: Persistence::Lasting,
                expected: f64::NAN,
                unfamiliar: false,
            });
        }
        if learning && admitted {
            self.count = (self.count + 1.0).min(MEMORY / YOUTH);
            let share = 1.0 / (1.0 + YOUTH * self.count);
            self.appearance.learn(appearance, share);
            self.usual.learn(surprise, share);
        }
        admitted
    }
}

/// A running mean and variance.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Baseline {
    mean: f32,
    variance: f32,
}

/// A value's distance above the mean, in spreads, and the spread.
#[derive(Clone, Copy)]
struct Comparison {
    excess: f32,
    spread: f32,
}

impl Baseline {
    #[inline(always)]
    fn compare(&self, value: f32, floor: f32) -> Comparison {
        let spread = (self.variance + floor).sqrt();
        // The division need not wait for the value.
        Comparison { excess: (value - self.mean) * (1.0 / spread), spread }
    }

    #[inline(always)]
    fn learn(&mut self, Comparison { excess, spread }: Comparison, share: f32) {
        let gap = spread * excess.clamp(-CLIP, CLIP);
        self.mean += share * gap;
        // The small term keeps the variance of a still image from becoming subnormal.
        self.variance += share * (gap * gap + 1e-6 - self.variance);
    }
}
