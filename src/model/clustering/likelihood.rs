//! A node's likelihood. The default is inlined into its kernel; any other is called through its trait.

use std::sync::Arc;

use fearless_simd::prelude::*;

use super::centroids::{Centroids, IMPOSSIBLE, Nearest};
use super::custom::Clustering;
use super::gaussians::Gaussians;
use crate::model::error::{ModelError, load_part};
use crate::model::settings::State;
use crate::numeric::{Lanes, flat_mut, largest, position};
use crate::record::to_postcard;

/// One node's states, frozen, for any number of nodes to read. Clones are cheap.
#[derive(Clone, Debug)]
pub struct Shared(pub(crate) Arc<Centroids>);

/// `Pr(o | s')`
pub(crate) enum Likelihood {
    Gaussians(Gaussians),
    Shared(Shared),
    Custom(Box<dyn Clustering>),
    /// The states are kept elsewhere, and an observation is the log-likelihood of each.
    Given,
}

impl Likelihood {
    #[inline(always)]
    pub fn score<S: Simd>(
        &mut self,
        simd: S,
        observation: &[f32],
        states: usize,
        scores: &mut [Lanes],
    ) -> Option<Nearest> {
        let centroids = match self {
            Self::Gaussians(gaussians) => &gaussians.centroids,
            Self::Shared(shared) => &*shared.0,
            Self::Custom(custom) => return score_custom(custom.as_mut(), observation, &mut flat_mut(scores)[..states]),
            Self::Given => return Some(take_given(simd, observation, scores)),
        };
        centroids.score(simd, observation, scores)
    }

    pub fn centroids(&self) -> Option<&Centroids> {
        match self {
            Self::Gaussians(gaussians) => Some(&gaussians.centroids),
            Self::Shared(shared) => Some(&shared.0),
            Self::Custom(_) | Self::Given => None,
        }
    }

    #[inline]
    pub fn mean(&self, state: State, dimension: usize) -> f32 {
        match self {
            Self::Gaussians(gaussians) => gaussians.centroids.mean(state.into(), dimension),
            Self::Shared(shared) => shared.0.mean(state.into(), dimension),
            Self::Custom(custom) => custom.mean(state, dimension),
            Self::Given => f32::NAN,
        }
    }

    pub fn save(&self) -> Vec<u8> {
        match self {
            Self::Gaussians(gaussians) => to_postcard(gaussians),
            Self::Shared(_) | Self::Given => Vec::new(),
            Self::Custom(custom) => custom.save(),
        }
    }

    pub fn load(&mut self, bytes: &[u8]) -> Result<(), ModelError> {
        match self {
            Self::Gaussians(ours) => *ours = load_part("states", bytes, |saved| ours.same_shape(saved))?,
            Self::Shared(_) | Self::Given => load_part("states", bytes, |()| true)?,
            Self::Custom(custom) => custom.load(bytes)?,
        }
        Ok(())
    }
}

#[inline(always)]
fn take_given<S: Simd>(simd: S, log_likelihoods: &[f32], scores: &mut [Lanes]) -> Nearest {
    let (whole, rest) = log_likelihoods.as_chunks();
    for (scores, &given) in scores.iter_mut().zip(whole) {
        scores.set(Lanes(given).get(simd).max(IMPOSSIBLE));
    }
    for (score, given) in flat_mut(&mut scores[whole.len()..]).iter_mut().zip(rest) {
        *score = given.max(IMPOSSIBLE);
    }
    let fit = largest(simd, scores);
    Nearest { state: position(simd, scores, fit) as State, fit, present: 1.0 }
}

#[inline(never)]
fn score_custom(custom: &mut dyn Clustering, observation: &[f32], scores: &mut [f32]) -> Option<Nearest> {
    observation.iter().find(|value| value.is_finite())?;
    custom.score(observation, scores);
    let mut nearest = Nearest { fit: IMPOSSIBLE, ..Nearest::default() };
    for (state, score) in (0..).zip(scores) {
        *score = if score.is_nan() { IMPOSSIBLE } else { score.clamp(IMPOSSIBLE, -IMPOSSIBLE) };
        if *score > nearest.fit {
            (nearest.state, nearest.fit) = (state, *score);
        }
    }
    Some(nearest)
}
