//! The blocks since the stream last changed, and the test that ends them.

use fearless_simd::{f32x16, prelude::*};
use serde::{Deserialize, Serialize};

use super::features::{Features, Role};
use crate::numeric::{LANES, Lanes, flush};

/// The weight of each block of the window, oldest first. The taper keeps a periodic signal's phase out of the mean.
const TAPER: [f32; WINDOW] = [0.038, 0.1085, 0.162, 0.1915, 0.1915, 0.162, 0.1085, 0.038];
pub(super) const WINDOW: usize = 8;
/// The blocks that a stay's statistics average over, and those that the stream's do.
const RECENT: f32 = 128.0;
const MEMORY: f32 = 20_000.0;
/// The variance of a window's mean as a share of that of its blocks, until that is learned.
const PRIOR: f32 = 0.25;
/// A variance learns no more than this many times itself, and a spread no more than this many standard deviations.
const CLIP: f32 = 4.0;
/// The least noise of a window's mean, as a share of the feature's spread in the whole stream.
const FINEST: f32 = 0.14;
/// For how many blocks the window must differ from the rest of the stay.
const PERSISTENCE: f32 = 4.0;
/// By how many blocks a stay may fall short of the window when its regime is first sought.
const EARLY: f32 = 2.0;
/// The z-score of a block from which it ends the stay at once.
const STEPPED: f32 = 4.5;
/// The z-score from which a level or a motion counts as changed, and how much of that is needed for each root of a channel.
const MARGIN: f32 = 2.2;
const EXCESS: f32 = 0.7;
/// The mean z-score from which all motions do together, and all shapes.
const MOVED: f32 = 1.2;
const SHAPED: f32 = 1.2;

/// Sixteen features.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Track {
    pub role: Role,
    /// The latest blocks, oldest first, and the variance of the rows in each.
    blocks: [Lanes; WINDOW],
    within: [Lanes; WINDOW],
    /// The mean of the window, and that of the stay's earlier blocks, of which `left` is the last.
    window: Lanes,
    earlier: Lanes,
    pub left: Lanes,
    /// The variance in the stay of the blocks of a window, and of its rows.
    between: Lanes,
    pub rows: Lanes,
    /// The variance of a window's mean, and that as a share of `between`, which outlasts a stay.
    pub noise: Lanes,
    ratio: Lanes,
    /// The mean and the variance of all windows.
    centre: Lanes,
    pub spread: Lanes,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Stay {
    pub tracks: Vec<Track>,
    pub channels: f32,
    /// Its blocks. It starts below zero after a step, which the next blocks still hold.
    pub age: f32,
    /// For how many blocks the window has differed.
    differed: f32,
    /// The windows that `spread` and `ratio` rest on.
    windows: f32,
    compared: f32,
}

/// Adds up the z-scores of all features.
#[derive(Default)]
pub(super) struct Evidence {
    excess: f32,
    motion: f32,
    shapes: (f32, f32),
}

impl Evidence {
    #[inline(always)]
    pub fn add<S: Simd>(&mut self, role: Role, z: f32x16<S>) {
        match role {
            Role::Shape => self.shapes = (self.shapes.0 + z.reduce_sum(), self.shapes.1 + LANES as f32),
            _ => self.excess += (z - MARGIN).max(0.0).reduce_sum(),
        }
        self.motion += if role == Role::Motion { z.min(2.0 * MARGIN).reduce_sum() } else { 0.0 };
    }

    pub fn is_difference(&self, channels: f32) -> bool {
        // The mean of few z-scores is more often high by chance.
        let motions = 2.0 * channels;
        self.excess > EXCESS * channels.sqrt()
            || self.motion > MOVED * (motions + motions.sqrt())
            || self.shapes.0 > SHAPED * self.shapes.1
    }
}

impl Stay {
    pub fn new(features: &Features) -> Self {
        let track = |role| {
            let (blocks, within, window, earlier, left, between, rows, noise, centre, spread) = Default::default();
            let ratio = Lanes([PRIOR; LANES]);
            Track { role, blocks, within, window, earlier, left, between, rows, noise, ratio, centre, spread }
        };
        let (tracks, channels) = (features.roles().map(track).collect(), features.channels() as f32);
        Self { tracks, channels, age: -1.0, differed: 0.0, windows: 0.0, compared: 0.0 }
    }

    pub fn same_shape(&self, other: &Self) -> bool {
        self.tracks.iter().map(|track| track.role).eq(other.tracks.iter().map(|track| track.role))
    }

    pub fn restart(&mut self) {
        (self.age, self.differed) = (-2.0, 0.0);
    }

    /// The blocks of the stay that have left the window.
    pub fn earlier(&self) -> f32 {
        self.age - WINDOW as f32
    }

    /// Takes the block that `features` has filled. Returns whether the window shows the stay, and no change.
    #[inline(always)]
    pub fn add<S: Simd>(&mut self, simd: S, features: &mut Features, learning: bool) -> bool {
        self.age = (self.age + 1.0).min(MEMORY);
        let earlier = self.earlier();
        features.take(
            simd,
            #[inline(always)]
            |index, mean, within| self.tracks[index].push(mean, within, earlier),
        );
        if earlier > 0.0 && self.has_stepped(simd) {
            self.restart();
            self.age += 1.0;
            features.recentre();
        }
        if self.earlier() <= 0.0 {
            // The oldest blocks weigh so little that the regime can be told before they are gone.
            let is_ready = self.earlier() >= -EARLY;
            for track in self.tracks.iter_mut().filter(|_| is_ready) {
                track.measure(simd, 0.0, true);
            }
            return is_ready;
        }
        let learns_ratio = learning && earlier >= WINDOW as f32 && self.differed < 2.0;
        self.windows = (self.windows + f32::from(learning)).min(MEMORY);
        self.compared = (self.compared + f32::from(learns_ratio)).min(4.0 * RECENT);
        let mut evidence = Evidence::default();
        for track in &mut self.tracks {
            track.measure(simd, earlier, self.differed == 0.0);
            if learning {
                track.learn_spread(simd, self.windows);
            }
            if earlier > 2.0 {
                let gap = track.window.get(simd) - track.earlier.get(simd);
                let square = flush(gap * gap * (earlier / self.age));
                let tolerated = track.noise.get(simd) + track.spread.get(simd) * (FINEST * FINEST) + 1e-12;
                evidence.add(track.role, (square / tolerated).sqrt());
                if learns_ratio {
                    track.learn_ratio(square, self.compared);
                }
            }
        }
        self.differed = if evidence.is_difference(self.channels) { self.differed + 1.0 } else { 0.0 };
        if self.differed >= PERSISTENCE {
            // The latest blocks begin the next stay.
            (self.age, self.differed) = (PERSISTENCE, 0.0);
            return false;
        }
        self.differed == 0.0
    }

    /// Whether the newest block is far from the window before it, beside how much the readings vary.
    #[inline(always)]
    fn has_stepped<S: Simd>(&self, simd: S) -> bool {
        let mut any = false;
        for track in self.tracks.iter().filter(|track| track.role == Role::Level) {
            let gap = track.blocks[WINDOW - 1].get(simd) - track.window.get(simd);
            let variance = track.rows.get(simd) + track.spread.get(simd) * (FINEST * FINEST) + 1e-12;
            any |= (gap * gap).simd_gt(variance * (STEPPED * STEPPED)).any_true();
        }
        any
    }
}

impl Track {
    /// The mean of the whole stay, which has so many `earlier` blocks.
    #[inline(always)]
    pub fn mean<S: Simd>(&self, simd: S, earlier: f32) -> f32x16<S> {
        let (window, earlier) = (self.window.get(simd), earlier.max(0.0));
        window + (self.earlier.get(simd) - window) * (earlier / (earlier + WINDOW as f32))
    }

    /// By how much the second half of the window lies above the first.
    #[inline(always)]
    pub fn trend<S: Simd>(&self, simd: S) -> f32x16<S> {
        let mut sum = f32x16::splat(simd, 0.0);
        for (old, new) in self.blocks.iter().zip(&self.blocks[WINDOW / 2..]) {
            sum += new.get(simd) - old.get(simd);
        }
        sum * (2.0 / WINDOW as f32)
    }

    #[inline(always)]
    fn push<S: Simd>(&mut self, mean: f32x16<S>, within: f32x16<S>, earlier: f32) {
        let simd = mean.simd;
        self.left = self.blocks[0];
        approach(&mut self.earlier, self.left.get(simd), earlier.clamp(1.0, RECENT));
        for (kept, new) in [(&mut self.blocks, mean), (&mut self.within, within)] {
            kept.copy_within(1.., 0);
            kept[WINDOW - 1].set(flush(new));
        }
    }

    /// Works out the window's mean and noise. The stay's variances follow while it `is_steady`.
    #[inline(always)]
    fn measure<S: Simd>(&mut self, simd: S, earlier: f32, is_steady: bool) {
        let [mut mean, mut between, mut within] = [f32x16::splat(simd, 0.0); 3];
        // Taken from one block, a constant has no rounding error.
        let first = self.blocks[0].get(simd);
        for (block, weight) in self.blocks.iter().zip(TAPER) {
            mean += (block.get(simd) - first) * weight;
        }
        mean += first;
        for (block, rows) in self.blocks.iter().zip(&self.within) {
            between += (block.get(simd) - mean) * (block.get(simd) - mean) * (1.0 / WINDOW as f32);
            within += rows.get(simd) * (1.0 / WINDOW as f32);
        }
        self.window.set(mean);
        let least = self.spread.get(simd) * 1e-4;
        for (kept, present) in [(&mut self.between, between), (&mut self.rows, between + within)] {
            if earlier == 0.0 {
                kept.set(flush(present));
            } else if is_steady {
                approach(kept, present.min(kept.get(simd) * CLIP + least), (earlier + 4.0).min(RECENT));
            }
        }
        // A window that is much steadier than its stay shows that the stay began across a change.
        let noise = self.ratio.get(simd) * self.between.get(simd);
        self.noise.set(flush(if self.role == Role::Level { noise.min(between * CLIP) } else { noise }));
    }

    #[inline(always)]
    fn learn_spread<S: Simd>(&mut self, simd: S, windows: f32) {
        let (centre, spread) = (self.centre.get(simd), self.spread.get(simd));
        let (gap, limit) = (self.window.get(simd) - centre, (spread + self.between.get(simd)).sqrt() * CLIP + 1e-3);
        // An error code must not make all regimes look alike.
        let gap = if windows > 1.0 { gap.min(limit).max(-limit) } else { gap };
        approach(&mut self.centre, centre + gap, windows);
        approach(&mut self.spread, gap * gap * (1.0 - 1.0 / windows), windows);
    }

    #[inline(always)]
    fn learn_ratio<S: Simd>(&mut self, square: f32x16<S>, compared: f32) {
        let simd = square.simd;
        let ratio = (square / (self.between.get(simd) + 1e-12)).min(self.ratio.get(simd) * CLIP);
        // Clipping takes a tenth off the mean.
        approach(&mut self.ratio, ratio * 1.1 + 1e-3, compared + WINDOW as f32);
    }
}

/// Moves a running mean of `count` values to take in the last.
#[inline(always)]
pub(super) fn approach<S: Simd>(mean: &mut Lanes, value: f32x16<S>, count: f32) {
    let before = mean.get(value.simd);
    mean.set(flush(before + (value - before) * (1.0 / count)));
}
