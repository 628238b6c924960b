//! The regimes that have been seen.

use fearless_simd::{f32x16, prelude::*};
use serde::{Deserialize, Serialize};

use super::features::{Features, Role};
use super::stay::{Evidence, Stay, Track, WINDOW, approach};
use crate::numeric::{LANES, Lanes, clamp, flush, ln_in_range};

/// By what share of its spread in the whole stream a level, a motion and a shape may differ between two stays in a regime.
const LEVEL: f32 = 0.18;
const MOTION: f32 = 0.65;
const SHAPE: f32 = 0.2;
/// A level may also differ by this share of how far it swings.
const SWING: f32 = 0.6;
/// The share of a trend in the window that counts as noise, so that the way to a regime does not start another.
const TREND: f32 = 0.55;
/// Another regime is taken if it is this much nearer.
const NEARER: f32 = 0.7;
/// The one that is left narrows if its variance is over this many times that of the stay.
const WIDE: f32 = 12.0;
/// The z-score of a reading from which it is a step.
const STEP: f32 = 4.5;
/// The least spread of a regime's readings, as a share of the spread in the whole stream.
const NARROWEST: f32 = 0.1;
/// The blocks of a stay that must have left the window before it starts a regime, and before it teaches one.
const STARTS: f32 = 1.0;
const TEACHES: f32 = 4.0;
/// The noise of a regime's own mean, as a share of that of a window.
const SAMPLED: f32 = 0.6;
/// It is more while the regime has fewer blocks than this.
const YOUNG: f32 = 16.0;
/// The blocks that a regime averages over.
const AVERAGED: f32 = 1000.0;

#[derive(Clone, Serialize, Deserialize)]
struct Regime {
    means: Vec<Lanes>,
    /// The variance of each channel's readings, and one over their spread.
    variances: Vec<Lanes>,
    sharpness: Vec<Lanes>,
    blocks: f32,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Known {
    regimes: Vec<Regime>,
    capacity: usize,
    pub present: usize,
}

impl Known {
    pub fn new(capacity: usize) -> Self {
        Self { regimes: Vec::new(), capacity, present: 0 }
    }

    /// Whether regimes that were loaded can stand in for `fresh`.
    pub fn fits(&self, fresh: &Self, features: &Features) -> bool {
        let (vectors, levels) = (features.roles().count(), features.levels().count());
        let is_whole =
            |it: &Regime| (it.means.len(), it.variances.len(), it.sharpness.len()) == (vectors, levels, levels);
        self.capacity == fresh.capacity
            && self.regimes.len() <= self.capacity
            && self.present < self.regimes.len().max(1)
            && self.regimes.iter().all(is_whole)
    }

    /// The regime that the present levels plainly belong to, if that is another one.
    #[inline(always)]
    pub fn stepped_to<S: Simd>(&self, simd: S, features: &Features) -> Option<usize> {
        let present = self.regimes.get(self.present)?;
        let mut is_far = false;
        for (index, level) in features.levels().enumerate() {
            is_far |= present.z(simd, index, level).simd_gt(STEP).any_true();
        }
        if !is_far {
            return None;
        }
        let mut best = (None, 0.5 * present.misfit(simd, features, present));
        for (number, regime) in self.regimes.iter().enumerate() {
            let misfit = regime.misfit(simd, features, present);
            best = if misfit < best.1 { (Some(number), misfit) } else { best };
        }
        best.0
    }

    /// Finds the regime of a stay, or starts one.
    #[inline(always)]
    pub fn place<S: Simd>(&mut self, simd: S, stay: &Stay, learning: bool) {
        let (earlier, mut distances) = (stay.earlier(), smallvec::from_elem::<f32, 16>(0.0, self.regimes.len()));
        for (index, track) in stay.tracks.iter().enumerate() {
            let (mean, scale) = (
                track.mean(simd, earlier),
                f32x16::splat(simd, 1.0) / tolerance(simd, track, stay.age, AVERAGED).sqrt(),
            );
            // All shapes together weigh as much as eight features of each channel.
            let weight = if track.role == Role::Shape { 2.0 / LANES as f32 } else { 1.0 / stay.channels };
            for (distance, regime) in distances.iter_mut().zip(&self.regimes) {
                *distance += weight * ((mean - regime.means[index].get(simd)).abs() * scale).min(20.0).reduce_sum();
            }
        }
        let nearest = (0..distances.len()).min_by(|&one, &other| distances[one].total_cmp(&distances[other]));
        if let Some(nearest) = nearest.filter(|&it| distances[it] < NEARER * distances[self.present]) {
            let left = &mut self.regimes[std::mem::replace(&mut self.present, nearest)];
            // A regime that draws in the stays of others is too wide.
            for (variance, track) in left.variances.iter_mut().zip(&stay.tracks).filter(|_| learning) {
                let (before, wide) = (variance.get(simd), track.rows.get(simd) * WIDE);
                variance.set(flush(before.min(wide.max(before * 0.25))));
            }
        }
        if !learning || earlier < STARTS {
            return;
        }
        if self.regimes.get(self.present).is_none_or(|regime| regime.differs(simd, stay)) {
            self.start(simd, stay);
        } else if earlier > TEACHES {
            self.regimes[self.present].learn(simd, stay);
        }
        for regime in &mut self.regimes {
            for ((sharpness, variance), track) in regime.sharpness.iter_mut().zip(&regime.variances).zip(&stay.tracks) {
                let variance = variance.get(simd) + track.spread.get(simd) * (NARROWEST * NARROWEST) + 1e-12;
                sharpness.set(f32x16::splat(simd, 1.0) / variance.sqrt());
            }
        }
    }

    #[inline(always)]
    fn start<S: Simd>(&mut self, simd: S, stay: &Stay) {
        let mut means = vec![Lanes::default(); stay.tracks.len()];
        for (mean, track) in means.iter_mut().zip(&stay.tracks) {
            mean.set(track.mean(simd, stay.earlier()));
        }
        let levels = stay.tracks.iter().filter(|track| track.role == Role::Level);
        let variances: Vec<Lanes> = levels.map(|track| track.rows).collect();
        let regime = Regime { means, sharpness: variances.clone(), variances, blocks: WINDOW as f32 };
        if self.regimes.len() < self.capacity {
            self.present = self.regimes.len();
            self.regimes.push(regime);
        } else if let Some(freed) = self.merge_closest(simd, stay) {
            (self.present, self.regimes[freed]) = (freed, regime);
        }
    }

    /// Merges the pair that loses least by it, by Ward's criterion, and returns the number of the lesser.
    #[inline(always)]
    fn merge_closest<S: Simd>(&mut self, simd: S, stay: &Stay) -> Option<usize> {
        let mut best = (None, f32::INFINITY);
        for (first, one) in self.regimes.iter().enumerate() {
            for (second, other) in self.regimes[..first].iter().enumerate() {
                let mut loss = 0.0;
                for ((ours, its), track) in one.means.iter().zip(&other.means).zip(&stay.tracks) {
                    let z = clamp((ours.get(simd) - its.get(simd)) / (track.spread.get(simd) + 1e-12).sqrt(), 1e6);
                    loss += (z * z).reduce_sum() / (1.0 / one.blocks + 1.0 / other.blocks);
                }
                let pair = if one.blocks > other.blocks { [first, second] } else { [second, first] };
                best = if loss < best.1 { (Some(pair), loss) } else { best };
            }
        }
        let pair = best.0?;
        let [kept, freed] = self.regimes.get_disjoint_mut(pair).ok()?;
        let blocks = kept.blocks + freed.blocks;
        for (ours, its) in
            kept.means.iter_mut().chain(&mut kept.variances).zip(freed.means.iter().chain(&freed.variances))
        {
            approach(ours, its.get(simd), blocks / freed.blocks);
        }
        kept.blocks = blocks.min(AVERAGED);
        Some(pair[1])
    }
}

impl Regime {
    #[inline(always)]
    fn z<S: Simd>(&self, simd: S, index: usize, level: &Lanes) -> f32x16<S> {
        (level.get(simd) - self.means[index].get(simd)).abs() * self.sharpness[index].get(simd)
    }

    /// How badly the present levels fit. No one channel decides it, and being wider than the `present` regime counts too.
    #[inline(always)]
    fn misfit<S: Simd>(&self, simd: S, features: &Features, present: &Self) -> f32 {
        let mut sum = f32x16::splat(simd, 0.0);
        for (index, level) in features.levels().enumerate() {
            let wider = (present.sharpness[index].get(simd) / self.sharpness[index].get(simd)).max(1.0);
            sum += (self.z(simd, index, level) - 1.0).max(0.0).min(2.0 * STEP) + ln_in_range(wider);
        }
        sum.reduce_sum()
    }

    #[inline(always)]
    fn differs<S: Simd>(&self, simd: S, stay: &Stay) -> bool {
        let mut evidence = Evidence::default();
        for (mean, track) in self.means.iter().zip(&stay.tracks) {
            let trend = flush(track.trend(simd) * if track.role == Role::Shape { 0.0 } else { TREND });
            let variance = tolerance(simd, track, stay.age, self.blocks) + trend * trend;
            evidence.add(track.role, (track.mean(simd, stay.earlier()) - mean.get(simd)).abs() / variance.sqrt());
        }
        evidence.is_difference(stay.channels)
    }

    /// Learns the block that has just left the window, which is too old to hold an unnoticed change.
    #[inline(always)]
    fn learn<S: Simd>(&mut self, simd: S, stay: &Stay) {
        self.blocks = (self.blocks + 1.0).min(AVERAGED);
        for (mean, track) in self.means.iter_mut().zip(&stay.tracks) {
            approach(mean, track.left.get(simd), self.blocks);
        }
        for (variance, track) in self.variances.iter_mut().zip(&stay.tracks) {
            approach(variance, track.rows.get(simd), self.blocks);
        }
    }
}

/// The variance of the gap between a regime of so many `blocks` and the mean of one of its stays, which is `age` long.
#[inline(always)]
fn tolerance<S: Simd>(simd: S, track: &Track, age: f32, blocks: f32) -> f32x16<S> {
    let (share, swing) = match track.role {
        Role::Level => (LEVEL, SWING),
        Role::Motion => (MOTION, 0.0),
        Role::Shape => (SHAPE, 0.0),
    };
    let sampling = WINDOW as f32 / age.min(4.0 * WINDOW as f32) + SAMPLED.max(YOUNG / blocks);
    track.noise.get(simd) * sampling
        + track.spread.get(simd) * (share * share)
        + track.rows.get(simd) * (swing * swing)
        + 1e-12
}
