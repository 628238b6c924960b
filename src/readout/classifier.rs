//! Softmax regression, learned one example at a time.

use fearless_simd::Level;
use serde::{Deserialize, Serialize};

use crate::numeric::{exp, next_moments, sum_over, with_simd};

/// The most classes that a [`Classifier`] or a network tells apart.
pub const MAX_CLASSES: usize = 256;
/// Work that touches every class is done once in this many examples.
const PERIOD: u64 = 8;
/// A class whose probability is this close to right is left alone.
const CLOSE: f32 = 1e-4;
/// The share of an example's squared length that stands for the constant term.
const BIAS: f32 = 0.05;

/// An online classifier: features in, class out. Time and memory are linear in features and in classes.
///
/// It standardises its features, takes a gradient step on each example, and predicts with an average of its past
/// weights. Examples should come in mixed order. A feature that is not finite counts as missing.
///
/// ```
/// let mut classifier = destin::readout::Classifier::new(2);
/// for _ in 0..100 {
///     classifier.learn(&[0.9, 0.1], 0);
///     classifier.learn(&[0.2, 0.8], 1);
/// }
/// let (class, confidence) = classifier.predict(&[0.3, 0.9]).unwrap();
/// assert!(class == 1 && confidence > 0.9);
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Classifier {
    rate: f32,
    decay: f32,
    examples: u64,
    means: Vec<f32>,
    variances: Vec<f32>,
    /// Brings the features to about the same spread, and an example to a length of about 1.
    scales: Vec<f32>,
    classes: Vec<Class>,
    /// The latest example, standardised, and then the constant term.
    example: Vec<f32>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Class {
    weights: Vec<f32>,
    average: Vec<f32>,
}

impl Classifier {
    /// A classifier for examples of length `features` that knows no class yet.
    pub fn new(features: usize) -> Self {
        let zeros = vec![0.0; features];
        let mut example = zeros.clone();
        example.push(BIAS.sqrt());
        let (means, variances) = (zeros.clone(), zeros.clone());
        Self { rate: 2.0, decay: 0.0, examples: 0, means, variances, scales: zeros, classes: Vec::new(), example }
    }

    /// Sets the size of a step, in nats by which one wholly wrong example moves its own class. The default is 2.
    #[must_use]
    pub fn rate(self, rate: f32) -> Self {
        Self { rate, ..self }
    }

    /// Lets weights fade over about this number of `examples`, which guards against overfitting. By default they never do.
    #[must_use]
    pub fn memory(self, examples: u32) -> Self {
        Self { decay: (PERIOD as f32 / examples as f32).min(0.5), ..self }
    }

    /// The most probable class and its probability, or `None` before the first example.
    ///
    /// # Panics
    /// If `features` has another length than the classifier was made for.
    pub fn predict(&mut self, features: &[f32]) -> Option<(usize, f32)> {
        let mut probabilities = [0.0; MAX_CLASSES];
        with_simd!(Level::new(), _simd => {
            self.standardise(features);
            self.probabilities(|class| &class.average, &mut probabilities);
        });
        let known = probabilities.iter().copied().take(self.classes.len()).enumerate();
        known.reduce(|best, next| if next.1 > best.1 { next } else { best })
    }

    /// Learns one example. Classes are numbered from 0, and can first appear at any time.
    ///
    /// # Panics
    /// If `features` has another length than the classifier was made for, or `class` is not below [`MAX_CLASSES`].
    pub fn learn(&mut self, features: &[f32], class: usize) {
        assert!(class < MAX_CLASSES, "a classifier has at most {MAX_CLASSES} classes");
        while self.classes.len() <= class {
            let weights = vec![0.0; self.example.len()];
            self.classes.push(Class { average: weights.clone(), weights });
        }
        with_simd!(Level::new(), _simd => self.step(features, class));
    }

    #[inline(always)]
    fn step(&mut self, features: &[f32], class: usize) {
        self.examples += 1;
        self.measure(features);
        let early = self.examples < PERIOD * PERIOD;
        let due = early || self.examples.is_multiple_of(PERIOD);
        if due {
            self.rescale();
        }
        self.standardise(features);
        self.descend(class);
        if due {
            // The average reaches back over about the last eighth of all examples, and no further than weights last.
            let share = ((PERIOD * 8) as f32 / self.examples as f32).clamp(4.0 * self.decay.min(0.25), 1.0);
            for Class { weights, average } in &mut self.classes {
                for (weight, average) in weights.iter_mut().zip(average) {
                    *weight = flush(*weight * (1.0 - self.decay));
                    *average = flush(*average + share * (*weight - *average));
                }
            }
        }
    }

    /// Whether a classifier that was loaded is whole, and made for this number of `features`.
    pub(super) fn fits(&self, features: usize) -> bool {
        let mut rows = self.classes.iter().flat_map(|class| [&class.weights, &class.average]).chain([&self.example]);
        [&self.means, &self.variances, &self.scales].iter().all(|row| row.len() == features)
            && rows.all(|row| row.len() == features + 1)
            && self.classes.len() <= MAX_CLASSES
    }

    #[inline(always)]
    fn measure(&mut self, features: &[f32]) {
        let share = (1.0 / self.examples as f32).max(1e-5);
        for ((mean, variance), &feature) in self.means.iter_mut().zip(&mut self.variances).zip(features) {
            let next = next_moments(*mean, *variance, offset(feature, *mean), share);
            (*mean, *variance) = (flush(next.0), flush(next.1));
        }
    }

    #[inline(always)]
    fn rescale(&mut self) {
        // Features that hardly vary are mostly noise, so they are not raised all the way to the others.
        let variances = &self.variances;
        let floor = sum_over(variances, variances, |variance, _| variance) / variances.len() as f32 + 1e-20;
        let length = sum_over(variances, variances, |variance, _| variance / (variance + floor)).max(1.0);
        for (scale, variance) in self.scales.iter_mut().zip(variances) {
            *scale = 1.0 / ((variance + floor) * length).sqrt();
        }
    }

    #[inline(always)]
    fn standardise(&mut self, features: &[f32]) {
        assert!(features.len() == self.means.len(), "wrong number of features");
        for (((value, &feature), &mean), scale) in
            self.example.iter_mut().zip(features).zip(&self.means).zip(&self.scales)
        {
            *value = (offset(feature, mean) * scale).clamp(-8.0, 8.0);
        }
    }

    #[inline(always)]
    fn probabilities(&self, weights: impl Fn(&Class) -> &[f32], probabilities: &mut [f32; MAX_CLASSES]) {
        let probabilities = &mut probabilities[..self.classes.len()];
        for (logit, class) in probabilities.iter_mut().zip(&self.classes) {
            *logit = sum_over(weights(class), &self.example, |weight, value| weight * value);
        }
        let top = probabilities.iter().copied().fold(f32::MIN, f32::max);
        probabilities.iter_mut().for_each(|logit| *logit = exp((*logit - top).max(-60.0)));
        let sum: f32 = probabilities.iter().sum();
        probabilities.iter_mut().for_each(|probability| *probability /= sum);
    }

    #[inline(always)]
    fn descend(&mut self, class: usize) {
        let mut errors = [0.0; MAX_CLASSES];
        self.probabilities(|class| &class.weights, &mut errors);
        errors[class] -= 1.0;
        // An example far from all before it would otherwise leave weights that later ones never undo.
        let rate = self.rate / (sum_over(&self.example, &self.example, |value, _| value * value) / 4.0).max(1.0);
        for (class, error) in self.classes.iter_mut().zip(errors).filter(|(_, error)| error.abs() > CLOSE) {
            let step = rate * error;
            class.weights.iter_mut().zip(&self.example).for_each(|(weight, value)| *weight -= step * value);
        }
    }
}

/// How far a feature is from its mean: nowhere if it is missing, and never so far that its square overflows.
#[inline(always)]
fn offset(feature: f32, mean: f32) -> f32 {
    if feature.is_finite() { (feature - mean).clamp(-1e15, 1e15) } else { 0.0 }
}

/// Zero in place of a number that is on its way to becoming subnormal, which is slow.
#[inline(always)]
fn flush(value: f32) -> f32 {
    if value.abs() > 1e-25 { value } else { 0.0 }
}
