use std::f64::consts::TAU;
use std::sync::Arc;

use rand::{Rng, RngExt};

use crate::runtime::Nanos;
use crate::scenario::{Distribution, Link};

/// The time that a message spends in flight.
#[derive(Clone, Debug)]
pub(crate) enum Delay {
    Constant(Nanos),
    Uniform {
        mean: f64,
        half_width: f64,
    },
    Normal {
        mean: f64,
        deviation: f64,
    },
    /// The mean and deviation are those of the logarithm.
    LogNormal {
        mean: f64,
        deviation: f64,
    },
    Sampled(Arc<[Nanos]>),
    Replayed {
        samples: Arc<[Nanos]>,
        next: usize,
    },
}

impl Delay {
    pub fn new(spec: &Link) -> Self {
        let latency = spec.latency.unwrap_or_default().0;
        let (mean, jitter) = (latency as f64, spec.jitter.unwrap_or_default().0 as f64);
        match (&spec.samples, spec.distribution.unwrap_or_default()) {
            (Some(samples), _) if spec.replay => {
                Self::Replayed { samples: samples.iter().map(|sample| sample.0).collect(), next: 0 }
            }
            (Some(samples), _) => Self::Sampled(samples.iter().map(|sample| sample.0).collect()),
            _ if jitter == 0.0 => Self::Constant(latency),
            (_, Distribution::Uniform) => Self::Uniform { mean, half_width: jitter },
            (_, Distribution::Normal) => Self::Normal { mean, deviation: jitter },
            (_, Distribution::LogNormal) => {
                let variance = libm::log1p((jitter / mean) * (jitter / mean));
                Self::LogNormal { mean: libm::log(mean) - variance / 2.0, deviation: variance.sqrt() }
            }
        }
    }

    /// A draw below zero counts as zero.
    #[inline]
    pub fn draw(&mut self, random: &mut impl Rng) -> Nanos {
        let nanos = match *self {
            Self::Constant(nanos) => return nanos,
            Self::Sampled(ref samples) => return samples[random.random_range(0..samples.len())],
            Self::Replayed { ref samples, ref mut next } => {
                return samples[std::mem::replace(next, (*next + 1) % samples.len())];
            }
            Self::Uniform { mean, half_width } => mean + half_width * (2.0 * random.random::<f64>() - 1.0),
            Self::Normal { mean, deviation } => mean + deviation * gaussian(random),
            Self::LogNormal { mean, deviation } => libm::exp(mean + deviation * gaussian(random)),
        };
        (nanos + 0.5) as Nanos
    }
}

/// The Box-Muller transform, on functions that give the same bits everywhere.
fn gaussian(random: &mut impl Rng) -> f64 {
    let (radius, angle): (f64, f64) = (1.0 - random.random::<f64>(), random.random());
    (-2.0 * libm::log(radius)).sqrt() * libm::cos(TAU * angle)
}
