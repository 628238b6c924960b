//! What each node sees of its inputs.

mod channel;
mod character;
mod lead;
mod level;
mod pool;
mod preview;
mod regression;
mod relations;
mod running;
mod trend;

use fearless_simd::Simd;
use serde::{Deserialize, Serialize};

use super::{NodeSpec, pixels};
use crate::model::Node;
use crate::numeric::dispatch::out_of_line;
use character::Character;
use lead::Lead;
pub(super) use level::Level;
use pool::combine;
pub(crate) use pool::{Pool, sum_over};
pub(crate) use preview::{Glimpse, Preview};
pub(crate) use relations::Relations;
pub(crate) use running::{approach, follow, greater, lesser};

/// How a node's inputs become its observation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum View {
    /// Each channel's value, centred and scaled by its own history.
    Raw,
    /// Brightness, in bytes.
    Pixels,
    /// The pattern in a patch of bytes, whatever its brightness and contrast.
    Contrast,
    /// The children's beliefs side by side.
    Beliefs,
    /// One channel's value and trend, as shares of its range. Such a leaf finds what is new.
    Level,
    /// How far each of several channels is from what the others imply, and how rough. Such a leaf finds what is abnormal.
    Relations,
    /// One channel's smoothed level, and how much it moves and jitters.
    Character,
    /// One channel's smoothed level alone, for the classifier.
    Place,
    /// Which of two channels runs ahead, for the classifier.
    Lead,
    /// How often each child was in each state since the stream last changed.
    Pooled,
}

impl View {
    pub(super) fn reads_channels(self) -> bool {
        !matches!(self, Self::Beliefs | Self::Pooled)
    }

    /// Whether the view can be of so many channels or children.
    pub(super) fn takes(self, inputs: usize) -> bool {
        match self {
            Self::Character | Self::Place | Self::Level => inputs == 1,
            Self::Relations => inputs <= Relations::MOST,
            Self::Lead => inputs == 2,
            _ => true,
        }
    }

    /// Whether the node's surprise counts towards the score. That of a node that skips frames does not.
    pub(crate) fn is_scored(self) -> bool {
        !matches!(self, Self::Character | Self::Place | Self::Lead | Self::Pooled)
    }

    /// Whether the node's states are worth averaging over time. A pooling parent only advises its other children.
    pub(crate) fn is_pooled(self) -> bool {
        !matches!(self, Self::Level | Self::Relations | Self::Place | Self::Lead)
    }

    /// The length of the observation made from `inputs` channel values or belief entries.
    pub(crate) fn dimensions(self, inputs: usize) -> usize {
        match self {
            Self::Character => Character::DIMENSIONS,
            Self::Level => Level::DIMENSIONS,
            Self::Relations => Relations::FEATURES * inputs,
            Self::Place | Self::Lead => 1,
            _ => inputs,
        }
    }

    /// How many of a leaf's `channels`, from the first, it forecasts.
    pub(super) fn forecasts(self, channels: usize) -> usize {
        if matches!(self, Self::Raw | Self::Level) { channels } else { 0 }
    }
}

/// A [`View`] with what it remembers. NaN is a missing value, on the way in and on the way out.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Viewer {
    Scaled(Vec<Scale>),
    Pixels,
    Contrast,
    Beliefs,
    Level(Box<Level>),
    Relations(Box<Relations>),
    Character(Box<Character>),
    Lead(Box<Lead>),
    Pooled { pool: Box<Pool>, begun: bool },
}

impl Viewer {
    /// The viewer of `spec`, which is one of `nodes`.
    pub fn new(spec: &NodeSpec, nodes: &[NodeSpec]) -> Self {
        let inputs = spec.channels.len();
        match spec.view {
            View::Raw => Self::Scaled(vec![Scale::default(); inputs]),
            View::Level => Self::Level(Box::default()),
            View::Relations => Self::Relations(Box::new(Relations::new(inputs))),
            View::Pixels => Self::Pixels,
            View::Contrast => Self::Contrast,
            View::Beliefs => Self::Beliefs,
            View::Character | View::Place => Self::Character(Box::default()),
            View::Lead => Self::Lead(Box::default()),
            View::Pooled => {
                let states = spec.children.iter().map(|&child| spec.observes(&nodes[child]));
                Self::Pooled { pool: Box::new(Pool::new(states.filter(|&states| states > 0))), begun: false }
            }
        }
    }

    /// Whether a viewer that was loaded can stand in for `fresh`.
    pub fn fits(&self, fresh: &Self) -> bool {
        match (self, fresh) {
            (Self::Scaled(loaded), Self::Scaled(fresh)) => loaded.len() == fresh.len(),
            (Self::Relations(loaded), Self::Relations(fresh)) => loaded.same_shape(fresh),
            (Self::Pooled { pool: loaded, .. }, Self::Pooled { pool: fresh, .. }) => loaded.fits(fresh),
            _ => std::mem::discriminant(self) == std::mem::discriminant(fresh),
        }
    }

    /// Makes a leaf's observation from the values of its channels.
    #[inline(always)]
    pub fn see<S: Simd>(&mut self, simd: S, values: &[f64], observation: &mut [f32]) {
        match self {
            Self::Scaled(scales) => {
                for ((seen, scale), &value) in observation.iter_mut().zip(scales).zip(values) {
                    *seen = scale.standardise(value);
                }
            }
            Self::Level(level) => level.see(values[0], observation),
            Self::Relations(relations) => out_of_line!(simd, relations.see(simd, values, observation)),
            Self::Character(character) => character.see(values[0]),
            Self::Lead(lead) => lead.see(values),
            Self::Pixels | Self::Beliefs | Self::Pooled { .. } => pixels::brightness(values, observation),
            Self::Contrast => pixels::contrast(values, observation),
        }
    }

    /// Makes the part of a parent's observation that comes from the child whose states are `entries` of all inputs.
    #[inline(always)]
    pub fn see_child(&mut self, entries: std::ops::Range<usize>, belief: Option<&[f32]>, observation: &mut [f32]) {
        match (self, belief) {
            (Self::Pooled { pool, .. }, Some(belief)) => pool.add(entries, belief),
            (Self::Pooled { .. }, None) => {}
            (_, Some(belief)) => combine(&mut observation[entries], belief, |_, mass| mass),
            (_, None) => observation[entries].fill(f32::NAN),
        }
    }

    /// Ends a frame whose inputs were all seen. Returns how much its observation is worth learning, or `None` if there
    /// is no new one and the node is to keep its belief.
    #[inline(always)]
    pub fn look<S: Simd>(&mut self, simd: S, observation: &mut [f32]) -> Option<f32> {
        match self {
            Self::Character(character) => character.look(observation).then_some(1.0),
            Self::Lead(lead) => lead.look(observation).then_some(1.0),
            Self::Pooled { pool, begun } => {
                // A node that has learned nothing yet has no belief worth passing up.
                let due = pool.tick(simd) && (*begun || pool.is_settled());
                *begun |= due;
                due.then(|| out_of_line!(simd, pool.read(observation))).map(|()| f32::from(pool.is_settled()))
            }
            _ => Some(1.0),
        }
    }

    /// Learns from the values just seen. If that changes the units of the observation, the states of `node` move with them.
    #[inline(always)]
    pub fn learn<S: Simd>(&mut self, simd: S, values: &[f64], node: &mut Node) {
        match self {
            Self::Level(level) => {
                let is_unsettled = level.learn(values[0]);
                if is_unsettled {
                    level.settle(node);
                }
            }
            Self::Relations(relations) => out_of_line!(simd, relations.learn(simd, values, node)),
            Self::Scaled(scales) => scales.iter_mut().zip(values).for_each(|(scale, &value)| scale.learn(value)),
            Self::Character(character) => character.learn(values[0]),
            _ => {}
        }
    }

    /// Makes the change of units that a [`Preview`] may have stopped for.
    pub fn settle(&mut self, node: &mut Node) {
        if let Self::Level(level) = self {
            level.settle(node);
        }
    }

    /// The value of a leaf's `channel`th channel that an observation stands for.
    pub fn value(&self, channel: usize, mut observation: impl FnMut(usize) -> f32) -> f64 {
        let mut seen = || f64::from(observation(channel));
        match self {
            Self::Scaled(scales) => scales[channel].mean + seen() * scales[channel].variance.sqrt(),
            Self::Level(level) => level.value(seen()),
            Self::Relations(relations) => relations.value(channel),
            _ => seen() / f64::from(pixels::PER_LEVEL),
        }
    }

    /// A leaf's `value`, or the nearest one that is not wild for its channel. NaN if it is missing.
    pub fn tame(&self, value: f64) -> f64 {
        match self {
            _ if !value.is_finite() => f64::NAN,
            Self::Level(level) if level.has_varied() => level.within_reach(value),
            _ => value.clamp(-running::LARGEST, running::LARGEST),
        }
    }

    /// Clears windows and pooling.
    pub fn reset(&mut self) {
        match self {
            Self::Level(level) => level.reset(),
            Self::Relations(relations) => relations.reset(),
            Self::Character(character) => character.reset(),
            Self::Lead(lead) => **lead = Lead::default(),
            Self::Pooled { pool, .. } => pool.reset(),
            _ => {}
        }
    }
}

/// The running mean and variance of one channel.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Scale {
    count: f64,
    mean: f64,
    variance: f64,
}

impl Scale {
    fn standardise(&self, value: f64) -> f32 {
        let offset = if self.count == 0.0 { value * 0.0 } else { value - self.mean };
        (offset / self.variance.sqrt().max(f64::MIN_POSITIVE)).clamp(-30.0, 30.0) as f32
    }

    fn learn(&mut self, value: f64) {
        if value.abs() < 1e150 {
            self.count = (self.count + 1.0).min(10_000.0);
            let offset = value - self.mean;
            self.mean += offset / self.count;
            self.variance += (offset * (value - self.mean) - self.variance) / self.count;
        }
    }
}
