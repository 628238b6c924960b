//! Random periodic features of a few recent samples. Their means differ wherever the distribution of shapes does.

use fearless_simd::prelude::*;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg32;
use serde::{Deserialize, Serialize};

use crate::numeric::{Lanes, follow};

/// With more channels than this, their levels and motion say enough.
const CHANNELS: usize = 2;
/// The samples that a feature reads. They are 1, 2, 4 or 8 rows apart.
const TAPS: usize = 4;
const PAST: usize = TAPS << (Shapes::VECTORS - 1);
/// The largest weight of a sample, in periods for each mean deviation of its channel.
const FREQUENCY: f32 = 0.43;
/// The rows over which a channel's centre and mean deviation are averaged.
const SPAN: f32 = 256.0;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Shapes {
    /// For each vector, the weights of its taps and then its phases.
    weights: [[Lanes; TAPS + 1]; Self::VECTORS],
    scales: [Scale; CHANNELS],
    is_pair: bool,
    count: f32,
    row: u8,
    sums: [Lanes; Self::VECTORS],
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Scale {
    centre: f32,
    deviation: f32,
    /// The latest samples, in mean deviations from the centre.
    past: [f32; PAST],
}

impl Shapes {
    pub const VECTORS: usize = 4;

    pub fn new(channels: usize) -> Option<Self> {
        let mut random = Pcg32::seed_from_u64(0);
        let mut draw = |reach: f32| Lanes(std::array::from_fn(|_| reach * (2.0 * random.random::<f32>() - 1.0)));
        (channels <= CHANNELS).then(|| Self {
            weights: std::array::from_fn(|_| std::array::from_fn(|tap| draw(if tap < TAPS { FREQUENCY } else { 0.5 }))),
            scales: Default::default(),
            is_pair: channels > 1,
            count: 0.0,
            row: 0,
            sums: Default::default(),
        })
    }

    #[inline(always)]
    pub fn read<S: Simd>(&mut self, simd: S, levels: &Lanes) {
        (self.count, self.row) = ((self.count + 1.0).min(SPAN), self.row.wrapping_add(1));
        let (share, row, last) = (1.0 / self.count, usize::from(self.row) + PAST, usize::from(self.is_pair));
        for (scale, &level) in self.scales[..=last].iter_mut().zip(&levels.0) {
            follow(&mut scale.centre, level, share);
            follow(&mut scale.deviation, (level - scale.centre).abs(), share);
            scale.past[row % PAST] = (level - scale.centre) / (scale.deviation + 1e-6);
        }
        for (vector, (sum, weights)) in self.sums.iter_mut().zip(&self.weights).enumerate() {
            let mut phase = weights[TAPS].get(simd);
            for (tap, weight) in weights[..TAPS].iter().enumerate() {
                phase += weight.get(simd) * self.scales[tap & last].past[(row - (tap << vector)) % PAST];
            }
            sum.set(sum.get(simd) + (phase - phase.floor() - 0.5).abs());
        }
    }

    pub fn take(&mut self) -> [Lanes; Self::VECTORS] {
        std::mem::take(&mut self.sums)
    }

    pub fn recentre(&mut self) {
        self.count = 0.0;
    }
}
