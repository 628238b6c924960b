//! Streams, and a model with known parameters that plugs in through the public traits.

use destin::model::{Advice, Clustering, ModelError, Node, Predictor, Settings, Shape, State, Step, Transitions};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg32;

pub const PREDICTORS: [Predictor; 3] = [Predictor::Table, Predictor::Recurrent, Predictor::None];

pub fn seeded(seed: u64) -> Pcg32 {
    Pcg32::seed_from_u64(seed)
}

pub fn normal(random: &mut Pcg32) -> f32 {
    random.sample(rand_distr::StandardNormal)
}

pub fn shape(states: usize, dimensions: usize, advice: &[usize]) -> Shape {
    Shape { states, dimensions, advice: advice.to_vec(), seed: 7 }
}

/// `value` after a `change`, for types that have no literal outside their crate.
pub fn changed<T>(mut value: T, change: impl FnOnce(&mut T)) -> T {
    change(&mut value);
    value
}

pub fn using(transitions: Predictor) -> Settings {
    changed(Settings::default(), |it| it.transitions = transitions)
}

pub fn step(node: &mut Node, observation: &[f32], advice: &[Option<State>]) -> Step {
    let step = node.observe(observation, advice);
    node.learn(observation, 1.0);
    step
}

pub fn mean(values: &[f32]) -> f32 {
    values.iter().sum::<f32>() / values.len() as f32
}

/// The number of each instruction set that this CPU has, from 0 for the best.
pub fn levels() -> Vec<usize> {
    (0..Node::for_each_cpu(&Settings::default(), &shape(1, 1, &[])).len()).collect()
}

pub fn at_level(settings: &Settings, shape: &Shape, level: usize) -> Node {
    Node::for_each_cpu(settings, shape).swap_remove(level)
}

pub type Frame = (Vec<f32>, Vec<Option<State>>);

/// Noisy patterns that come and go, with values, whole frames and advice sometimes missing.
pub fn patchy_stream(shape: &Shape, frames: usize) -> Vec<Frame> {
    let random = &mut seeded(3);
    let patterns: Vec<Vec<f32>> = (0..6).map(|_| (0..shape.dimensions).map(|_| normal(random)).collect()).collect();
    let mut pattern = 0;
    let frame = |_| {
        pattern = (pattern + usize::from(random.random_bool(0.3))) % patterns.len();
        let missing = [0.0, 0.0, 0.0, 0.0, 0.0, 0.3, 0.3, 1.0][random.random_range(0..8)];
        let value = |mean: &f32| if random.random_bool(missing) { f32::NAN } else { mean + 0.4 * normal(random) };
        let observation = patterns[pattern].iter().map(value).collect();
        let advise = |&states: &usize| random.random_bool(0.9).then_some((pattern % states) as State);
        (observation, shape.advice.iter().map(advise).collect())
    };
    (0..frames).map(frame).collect()
}

/// Gaussian states on one dimension, and a transition matrix for each advice. No advice selects the first.
#[derive(Clone)]
pub struct Known {
    pub means: Vec<f32>,
    pub deviation: f32,
    pub matrices: Vec<Vec<Vec<f32>>>,
}

impl Known {
    pub fn node(&self, advice: &[usize], level: usize) -> Node {
        at_level(&Settings::default(), &shape(self.means.len(), 1, advice), level)
            .with_clustering(Box::new(self.clone()))
            .with_transitions(Box::new(self.clone()))
    }

    pub fn density(&self, state: usize, value: f32) -> f64 {
        let z = f64::from(value - self.means[state]) / f64::from(self.deviation);
        (-z * z / 2.0).exp() / (f64::from(self.deviation) * std::f64::consts::TAU.sqrt())
    }
}

impl Clustering for Known {
    fn score(&mut self, observation: &[f32], log_likelihoods: &mut [f32]) {
        for (state, score) in log_likelihoods.iter_mut().enumerate() {
            *score = self.density(state, observation[0]).ln() as f32;
        }
    }

    fn learn(&mut self, _: &[f32], _: &[f32], _: f32) {}

    fn mean(&self, state: State, _: usize) -> f32 {
        self.means[usize::from(state)]
    }

    fn save(&self) -> Vec<u8> {
        Vec::new()
    }

    fn load(&mut self, _: &[u8]) -> Result<(), ModelError> {
        Ok(())
    }
}

impl Transitions for Known {
    fn prior(&mut self, belief: &[f32], advice: Option<Advice>, prior: &mut [f32]) {
        let matrix = &self.matrices[advice.map_or(0, |advice| advice.state.into())];
        for (next, prior) in prior.iter_mut().enumerate() {
            *prior = matrix.iter().zip(belief).map(|(row, mass)| row[next] * mass).sum();
        }
    }

    fn learn(&mut self, _: &[f32], _: &[Option<State>], _: &[f32], _: f32) {}

    fn save(&self) -> Vec<u8> {
        Vec::new()
    }

    fn load(&mut self, _: &[u8]) -> Result<(), ModelError> {
        Ok(())
    }
}

#[track_caller]
pub fn assert_close(actual: &[f32], expected: &[f64], tolerance: f64) {
    let close = |(&actual, expected): (&f32, &f64)| (f64::from(actual) - expected).abs() <= tolerance;
    assert!(actual.len() == expected.len() && actual.iter().zip(expected).all(close), "{actual:?} is not {expected:?}");
}
