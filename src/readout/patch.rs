//! Judges one patch of an image. There are thousands, so it does little.

use serde::{Deserialize, Serialize};

use super::strain::Strain;
use super::{AlarmSettings, Evidence, Spot, Summary};

/// How many frames the usual oddness averages over, at most, and what share of those seen so far. A young node is
/// surprised by everything, which must not count for long.
const MEMORY: f32 = 2000.0;
const YOUTH: f32 = 0.25;
/// Looks count from so many spreads above the usual, and for at most so many nats.
const LOOKS: (f32, f32) = (2.0, 10.0);
/// Something that arrives makes one improbable transition, and something that moves wrongly makes a run of them.
const RUN: f32 = 4.0;
/// The least variance of the surprise at looks, and of the oddness, in squared nats.
const FLOORS: (f32, f32) = (1.0, 0.1);
/// Oddness is news at so many spreads above the usual.
const BAR: f32 = 3.0;
/// A value is learned as no more than so many spreads from the usual.
const CLIP: f32 = 4.0;

/// Tells how a patch looks from how it moves, since the noise of many pixels would drown one transition.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Patch {
    count: f32,
    looks: Usual,
    /// The recent surprise at transitions and at unusual looks.
    oddness: f32,
    usual: Usual,
    pub strain: Strain,
}

impl Patch {
    /// Returns whether to learn the frame. Earlier frames decide that, so learning need not wait for this one's verdict.
    #[inline(always)]
    pub fn assess(&mut self, evidence: &Evidence<'_>, settings: &AlarmSettings, summary: &mut Summary) -> bool {
        let admitted = !evidence.learning || self.strain.admits(self.count, settings);
        let looks = self.looks.compare(-evidence.step.fit, FLOORS.0);
        let motion = evidence.step.surprise + evidence.step.fit;
        // The likelihood of a wild value can be too large to leave any digits for the prior.
        let nats = motion.clamp(1e-6, 2.0 * LOOKS.1) + (looks.excess - LOOKS.0).clamp(0.0, LOOKS.1);
        self.oddness += (nats - self.oddness) * (1.0 / RUN);
        let oddness = self.usual.compare(self.oddness, FLOORS.1);

        let excess = oddness.excess.max(0.0);
        self.strain.feel(0.25 * excess * excess, settings, summary);
        summary.novelty = summary.novelty.max(excess * (1.0 / BAR));
        summary.spot = Spot::new(self.strain.level, evidence.id as u32);
        if evidence.learning && admitted {
            self.count = (self.count + 1.0).min(MEMORY / YOUTH);
            let share = 1.0 / (1.0 + YOUTH * self.count);
            self.looks.learn(looks, share);
            self.usual.learn(oddness, share);
        }
        admitted
    }
}

/// A running mean and variance.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Usual {
    mean: f32,
    variance: f32,
}

/// A value's distance above the mean, in spreads, and the spread.
#[derive(Clone, Copy)]
struct Comparison {
    excess: f32,
    spread: f32,
}

impl Usual {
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
