//! What up to sixteen channels usually read at each time of a day or a week.

use fearless_simd::{f32x16, prelude::*};
use serde::{Deserialize, Serialize};

use crate::kinds::tuning::TUNING;
use crate::numeric::{Lanes, flush, keep, or_zero};

/// The count, the mean and the variance.
const MOMENTS: usize = 3;

/// A Gaussian for each slot of a period. A slot learns a visit once it is over, so no reading is compared with itself.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Profile {
    /// The length of a slot in seconds, and their number.
    width: u32,
    slots: u32,
    channels: usize,
    /// By slot, field and channel. It is empty until a row has a time.
    table: Vec<f32>,
    /// The slot of the last row, and its fields.
    slot: usize,
    fields: [Lanes; MOMENTS],
    /// The number of readings in the present visit, and the sums of their gaps from the mean and of the squares of those.
    visit: [Lanes; MOMENTS],
    /// The number of visits to any slot, and their mean squared gap.
    pooled: [Lanes; 2],
}

/// Some readings beside what their slot expects.
pub(super) struct Comparison<S: Simd> {
    /// The distance above the slot's mean, and the same in its standard deviations. NaN if the slot knows too little.
    pub gap: f32x16<S>,
    pub z: f32x16<S>,
}

impl Profile {
    pub fn new(width: u32, period: u32, channels: usize) -> Self {
        let (fields, visit, pooled) = Default::default();
        Self { width, slots: period / width, channels, table: Vec::new(), slot: 0, fields, visit, pooled }
    }

    pub fn same_shape(&self, other: &Self) -> bool {
        (self.width, self.slots, self.channels) == (other.width, other.slots, other.channels)
            && [0, self.len()].contains(&other.table.len())
            && other.slot < self.slots as usize
    }

    fn len(&self) -> usize {
        self.slots as usize * MOMENTS * self.channels
    }

    pub fn mean(&self) -> &Lanes {
        &self.fields[1]
    }

    /// Moves to the slot of a local time, and returns whether that is another one.
    #[inline(always)]
    pub fn seek<S: Simd>(&mut self, simd: S, seconds: i64) -> bool {
        let slot = seconds.div_euclid(self.width.into()).rem_euclid(self.slots.into()) as usize;
        if slot == self.slot {
            return false;
        }
        self.end_visit(simd);
        self.table.resize(self.len(), 0.0);
        let (channels, left) = (self.channels, std::mem::replace(&mut self.slot, slot));
        for (field, lanes) in self.fields.iter_mut().enumerate() {
            self.table[(left * MOMENTS + field) * channels..][..channels].copy_from_slice(&lanes.0[..channels]);
            lanes.0[..channels].copy_from_slice(&self.table[(slot * MOMENTS + field) * channels..][..channels]);
        }
        true
    }

    /// Compares levels with the present slot, whose variance is at least `floor`, and adds them to the visit.
    #[inline(always)]
    pub fn compare<S: Simd>(&mut self, level: f32x16<S>, floor: f32x16<S>, learning: bool) -> Comparison<S> {
        let simd = level.simd;
        let (count, mean, variance) = (self.fields[0].get(simd), self.fields[1].get(simd), self.fields[2].get(simd));
        // A few visits say little about the variance, so it backs off to that of all slots.
        let prior = 0.5 * TUNING.prior;
        let spread = ((variance * count + self.pooled[1].get(simd) * prior) / (count + prior) + floor).sqrt();
        let (gap, is_known, limit) = (level - mean, count.simd_ge(2.0), spread * TUNING.clip);
        if learning {
            let learned = or_zero(gap);
            let learned = is_known.select(learned.min(limit).max(-limit), learned);
            let one = keep(!level.is_nan(), f32x16::splat(simd, 1.0));
            for (sum, term) in self.visit.iter_mut().zip([one, learned, learned * learned]) {
                sum.set(sum.get(simd) + term);
            }
        }
        let gap = is_known.select(gap, f32x16::splat(simd, f32::NAN));
        Comparison { gap, z: gap / spread }
    }

    #[inline(always)]
    fn end_visit<S: Simd>(&mut self, simd: S) {
        let [readings, gaps, squares] = std::mem::take(&mut self.visit);
        let (seen, readings) = (readings.get(simd).simd_gt(0.0), readings.get(simd).max(1.0));
        let (gap, square) = (gaps.get(simd) / readings, squares.get(simd) / readings);
        let (count, mean, variance) = (self.fields[0].get(simd), self.fields[1].get(simd), self.fields[2].get(simd));
        let (visits, pooled, again) = (self.pooled[0].get(simd), self.pooled[1].get(simd), seen & count.simd_gt(0.0));
        let visits = again.select((visits + 1.0).min(2.0 * self.slots as f32), visits);
        self.pooled[0].set(visits);
        self.pooled[1].set(flush(pooled + keep(again, (square - pooled) / visits.max(1.0))));

        let count = seen.select((count + 1.0).min(TUNING.brief), count);
        let rate = keep(seen, f32x16::splat(simd, 1.0) / count.max(1.0));
        self.fields[0].set(count);
        self.fields[1].set(flush(mean + gap * rate));
        self.fields[2].set(flush(variance + ((square - gap * gap * rate).max(0.0) - variance) * rate));
    }
}
