//! A node's two learned terms. The defaults are inlined into its kernel; any other is called through its trait.

use fearless_simd::{Level, Simd};

use super::centroids::{Centroids, IMPOSSIBLE};
use super::clustering::Gaussians;
use super::error::{decode, encode};
use super::lanes::{Block, flat_mut};
use super::recurrent::Recurrent;
use super::table::Table;
use super::{Advice, Clustering, ModelError, Predictor, Settings, Shape, State, Transitions};

/// No state's prior is less, so that no observation is impossible.
const LEAST_PRIOR: f32 = 1e-18;

/// `Pr(o | s')`
pub(super) enum Likelihood {
    Gaussians(Gaussians),
    Custom(Box<dyn Clustering>),
}

impl Likelihood {
    #[inline(always)]
    pub fn score<S: Simd>(&mut self, simd: S, observation: &[f32], states: usize, scores: &mut [Block]) {
        match self {
            Self::Gaussians(gaussians) => gaussians.centroids.score(simd, observation, scores),
            Self::Custom(custom) => score_custom(custom.as_mut(), observation, &mut flat_mut(scores)[..states]),
        }
    }

    pub fn centroids(&self) -> Option<&Centroids> {
        match self {
            Self::Gaussians(gaussians) => Some(&gaussians.centroids),
            Self::Custom(_) => None,
        }
    }

    pub fn mean(&self, state: State, dimension: usize) -> f32 {
        match self {
            Self::Gaussians(gaussians) => gaussians.centroids.mean(state.into(), dimension),
            Self::Custom(custom) => custom.mean(state, dimension),
        }
    }

    pub fn save(&self) -> Vec<u8> {
        match self {
            Self::Gaussians(gaussians) => encode(gaussians),
            Self::Custom(custom) => custom.save(),
        }
    }

    pub fn load(&mut self, bytes: &[u8]) -> Result<(), ModelError> {
        match self {
            Self::Gaussians(ours) => *ours = decode("states", bytes, |saved| ours.same_shape(saved))?,
            Self::Custom(custom) => custom.load(bytes)?,
        }
        Ok(())
    }
}

fn score_custom(custom: &mut dyn Clustering, observation: &[f32], scores: &mut [f32]) {
    custom.score(observation, scores);
    for score in scores {
        *score = if score.is_nan() { IMPOSSIBLE } else { score.clamp(IMPOSSIBLE, -IMPOSSIBLE) };
    }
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
        belief: &[Block],
        advice: &[Option<State>],
        states: usize,
        prior: &mut [Block],
    ) {
        match self {
            Self::Uniform => flat_mut(prior)[..states].fill(1.0 / states as f32),
            Self::Table(table) => table.prior(simd, belief, advice, prior),
            Self::Custom(custom, one) => {
                let belief = &super::lanes::flat(belief)[..states];
                mean_prior(custom.as_mut(), belief, advice, one, &mut flat_mut(prior)[..states]);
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
