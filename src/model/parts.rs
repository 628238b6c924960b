//! A node's two learned terms. The defaults are inlined into its kernel; any other is called through its trait.

use std::sync::Arc;

use fearless_simd::{Level, Simd};

use super::centroids::{Centroids, IMPOSSIBLE, Nearest};
use super::clustering::Gaussians;
use super::error::{decode, encode};
use super::recurrent::Recurrent;
use super::table::Table;
use super::{Advice, Clustering, ModelError, Predictor, Settings, Shape, State, Transitions};
use crate::numeric::lanes::{Block, Size, flat, flat_mut};

/// No state's prior is less, so that no observation is impossible.
const LEAST_PRIOR: f32 = 1e-18;

/// One node's states, frozen, for any number of nodes to read. Clones are cheap.
#[derive(Clone, Debug)]
pub struct Shared(pub(super) Arc<Centroids>);

/// `Pr(o | s')`
pub(super) enum Likelihood {
    Gaussians(Gaussians),
    Shared(Shared),
    Custom(Box<dyn Clustering>),
}

impl Likelihood {
    #[inline(always)]
    pub fn score<S: Simd>(
        &mut self,
        simd: S,
        observation: &[f32],
        states: usize,
        scores: &mut [Block],
    ) -> Option<Nearest> {
        let centroids = match self {
            Self::Gaussians(gaussians) => &gaussians.centroids,
            Self::Shared(shared) => &*shared.0,
            Self::Custom(custom) => return score_custom(custom.as_mut(), observation, &mut flat_mut(scores)[..states]),
        };
        centroids.score(simd, observation, scores)
    }

    pub fn centroids(&self) -> Option<&Centroids> {
        match self {
            Self::Gaussians(gaussians) => Some(&gaussians.centroids),
            Self::Shared(shared) => Some(&shared.0),
            Self::Custom(_) => None,
        }
    }

    #[inline]
    pub fn mean(&self, state: State, dimension: usize) -> f32 {
        match self {
            Self::Gaussians(gaussians) => gaussians.centroids.mean(state.into(), dimension),
            Self::Shared(shared) => shared.0.mean(state.into(), dimension),
            Self::Custom(custom) => custom.mean(state, dimension),
        }
    }

    pub fn save(&self) -> Vec<u8> {
        match self {
            Self::Gaussians(gaussians) => encode(gaussians),
            Self::Shared(_) => Vec::new(),
            Self::Custom(custom) => custom.save(),
        }
    }

    pub fn load(&mut self, bytes: &[u8]) -> Result<(), ModelError> {
        match self {
            Self::Gaussians(ours) => *ours = decode("states", bytes, |saved| ours.same_shape(saved))?,
            Self::Shared(_) => decode("states", bytes, |()| true)?,
            Self::Custom(custom) => custom.load(bytes)?,
        }
        Ok(())
    }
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

/// `Pr(s' | s, c)`
pub(super) enum Dynamics {
    Uniform,
    Table(Table),
    /// The predictor, and room for its prior under one parent's advice.
    Custom(Box<dyn Transitions>, Box<[f32]>),
}

impl Dynamics {
    pub fn new(settings: &Settings, shape: &Shape, level: Level) -> Self {
        match settings.transitions {
            Predictor::Recurrent => Self::custom(Box::new(Recurrent::new(shape, level)), shape.states),
            Predictor::Table => Self::Table(Table::new(settings, shape)),
            Predictor::None => Self::Uniform,
        }
    }

    pub fn custom(transitions: Box<dyn Transitions>, states: usize) -> Self {
        Self::Custom(transitions, vec![0.0; states].into())
    }

    /// Writes the mean of the priors under each parent's advice.
    #[inline(always)]
    pub fn prior<S: Simd>(
        &mut self,
        simd: S,
        size: Size,
        belief: &[Block],
        advice: &[Option<State>],
        prior: &mut [Block],
    ) {
        match self {
            Self::Uniform => flat_mut(prior)[..size.states].fill(1.0 / size.states as f32),
            Self::Table(table) => table.prior(simd, size, belief, advice, prior),
            Self::Custom(custom, one) => {
                mean_prior(custom.as_mut(), &flat(belief)[..size.states], advice, one, flat_mut(prior));
            }
        }
    }

    pub fn save(&self) -> Vec<u8> {
        match self {
            Self::Uniform => Vec::new(),
            Self::Table(table) => encode(table),
            Self::Custom(custom, _) => custom.save(),
        }
    }

    pub fn load(&mut self, bytes: &[u8]) -> Result<(), ModelError> {
        match self {
            Self::Uniform => decode("transitions", bytes, |()| true)?,
            Self::Table(ours) => *ours = decode("transitions", bytes, |saved| ours.same_shape(saved))?,
            Self::Custom(custom, _) => custom.load(bytes)?,
        }
        Ok(())
    }
}

#[inline(never)]
fn mean_prior(
    custom: &mut dyn Transitions,
    belief: &[f32],
    advice: &[Option<State>],
    one: &mut [f32],
    mean: &mut [f32],
) {
    let parents = Advice::each(advice);
    let share = 1.0 / parents.len() as f32;
    mean.fill(0.0);
    for advice in parents {
        custom.prior(belief, advice, one);
        for (mean, one) in mean.iter_mut().zip(&*one) {
            *mean += share * one.max(LEAST_PRIOR);
        }
    }
}
