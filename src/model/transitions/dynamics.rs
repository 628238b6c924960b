//! A node's transitions. The default is inlined into its kernel; any other is called through its trait.

use fearless_simd::{Level, Simd};

use super::custom::{Advice, Transitions};
use super::recurrent::Recurrent;
use super::table::Table;
use crate::model::error::{ModelError, load_part};
use crate::model::settings::{Predictor, Settings, Shape, State};
use crate::numeric::{Lanes, Size, flat, flat_mut};
use crate::record::to_postcard;

/// No state's prior is less, so that no observation is impossible.
const LEAST_PRIOR: f32 = 1e-18;

/// `Pr(s' | s, c)`
pub(crate) enum Dynamics {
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
        belief: &[Lanes],
        advice: &[Option<State>],
        prior: &mut [Lanes],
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
            Self::Table(table) => to_postcard(table),
            Self::Custom(custom, _) => custom.save(),
        }
    }

    pub fn load(&mut self, bytes: &[u8]) -> Result<(), ModelError> {
        match self {
            Self::Uniform => load_part("transitions", bytes, |()| true)?,
            Self::Table(ours) => *ours = load_part("transitions", bytes, |saved| ours.same_shape(saved))?,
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
