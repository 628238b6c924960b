//! From the beliefs and labels of a stream to a predicted class.

use std::ops::Range;
use std::sync::Arc;

use fearless_simd::{Level, Simd};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg32;
use serde::{Deserialize, Serialize};

use super::classifier::{Classifier, MAX_CLASSES};
use crate::graph::Graph;
use crate::kinds::Pool;
use crate::numeric::with_simd;
use crate::record::Schema;

/// The examples kept of each class.
const KEPT: usize = 256;
/// A new example takes the place of a kept one at least once in this many, so that a class can change over time.
const TURNOVER: u32 = 32;
/// Frames under one label are much alike, so only one in this many becomes an example.
const SPACING: u32 = 16;
/// The kept examples that are learned again for each new one: one for every two frames since the last, within these bounds.
const REHEARSALS: (u32, u32) = (8, 256);
/// How much a frame's own beliefs count beside the pooled ones. They serve classes that come and go within a pool.
const PRESENT: f32 = 0.3;

/// Predicts each frame's class from pooled beliefs, and then learns its label.
///
/// A stream shows one class for a long time, which makes a plain learner forget the others. So the classifier learns
/// from a store of examples, drawn evenly from all classes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Labeller {
    sources: Sources,
    pool: Pool,
    /// Scratch space for the features of one example.
    #[serde(skip)]
    features: Vec<f32>,
    classifier: Classifier,
    names: Vec<Arc<str>>,
    stores: Vec<Store>,
    /// The class of the last example, and the frames since.
    last: Option<(usize, u32)>,
    random: Pcg32,
}

/// Where the beliefs that become features lie among those of all nodes that have no states of their own.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Sources {
    pooled: Vec<Range<usize>>,
    present: Vec<Range<usize>>,
    /// How much each feature counts.
    weights: Vec<f32>,
}

/// A random sample of one class's examples, with a byte for each feature.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Store {
    examples: Vec<serde_bytes::ByteBuf>,
    offered: u32,
}

impl Labeller {
    pub const RECORD: Schema = Schema { kind: "labeller", version: 1 };

    pub fn new(graph: &Graph) -> Self {
        let sources = Sources::of(graph);
        Self {
            features: Vec::new(),
            classifier: Classifier::new(sources.features()).rate(0.25).memory(20_000),
            pool: sources.pool(),
            sources,
            names: Vec::new(),
            stores: Vec::new(),
            last: None,
            random: Pcg32::seed_from_u64(0),
        }
    }

    /// Whether a labeller that was loaded is whole, and reads nodes that `graph` has. Nodes added since go unread.
    pub fn fits(&self, graph: &Graph) -> bool {
        let (len, stores) = (self.sources.weights.len(), &self.stores);
        let offered = Sources::of(graph);
        offered.pooled.starts_with(&self.sources.pooled)
            && offered.present.starts_with(&self.sources.present)
            && self.pool.fits(&self.sources.pool())
            && (self.sources.features(), self.names.len()) == (len, stores.len())
            && self.classifier.fits(len)
            && stores.len() <= MAX_CLASSES
            && stores
                .iter()
                .all(|store| !store.examples.is_empty() && store.examples.iter().all(|kept| kept.len() == len))
    }

    pub fn classes(&self) -> &[Arc<str>] {
        &self.names
    }

    /// The class of the frame at which all nodes have these `beliefs`, and its probability.
    pub fn predict(&mut self, beliefs: &[f32]) -> Option<(Arc<str>, f32)> {
        with_simd!(Level::new(), simd => self.describe(simd, beliefs));
        self.last = self.last.map(|(class, since)| (class, since.saturating_add(1)));
        let (class, confidence) = self.classifier.predict(&self.features)?;
        Some((Arc::clone(self.names.get(class)?), confidence))
    }

    /// Makes the features of a frame.
    #[inline(always)]
    fn describe<S: Simd>(&mut self, simd: S, beliefs: &[f32]) {
        self.features.resize(self.sources.weights.len(), 0.0);
        let mut start = 0;
        for belief in self.sources.pooled.iter().map(|source| &beliefs[source.clone()]) {
            if !belief[0].is_nan() {
                self.pool.add(start..start + belief.len(), belief);
            }
            start += belief.len();
        }
        self.pool.tick(simd);
        let (pooled, present) = self.features.split_at_mut(start);
        self.pool.read(pooled);
        let mut start = 0;
        for belief in self.sources.present.iter().map(|source| &beliefs[source.clone()]) {
            present[start..start + belief.len()].copy_from_slice(belief);
            start += belief.len();
        }
        self.features.iter_mut().zip(&self.sources.weights).for_each(|(feature, weight)| *feature *= weight);
    }

    /// Learns the label of the frame just predicted. Fails, with the limit, if it is one class too many.
    pub fn learn(&mut self, label: &Arc<str>) -> Result<(), usize> {
        let class = self.names.iter().position(|name| name == label).unwrap_or(self.names.len());
        if class == MAX_CLASSES {
            return Err(MAX_CLASSES);
        } else if class == self.names.len() {
            self.names.push(Arc::clone(label));
            self.stores.push(Store::default());
        } else if self.last.is_some_and(|(last, since)| last == class && since < SPACING) {
            return Ok(());
        }
        let since = self.last.replace((class, 0)).map_or(0, |(_, since)| since);
        self.stores[class].offer(&self.features, &mut self.random);
        for _ in 0..(since / 2).clamp(REHEARSALS.0, REHEARSALS.1) {
            let class = self.random.random_range(0..self.stores.len());
            self.stores[class].recall(&mut self.features, &mut self.random);
            self.classifier.learn(&self.features, class);
        }
        Ok(())
    }

    pub fn reset(&mut self) {
        self.pool.reset();
        self.last = None;
    }
}

impl Sources {
    fn of(graph: &Graph) -> Self {
        let (mut sources, mut end) = (Self::default(), 0);
        for (id, node) in graph.nodes().iter().enumerate().filter(|&(id, _)| !graph.layout(id).own_states) {
            let (belief, layout) = (end..end + node.model.states, graph.layout(id));
            end = belief.end;
            if layout.pooled_feature > 0.0 {
                sources.pooled.push(belief.clone());
                sources.weights.extend(belief.clone().map(|_| layout.pooled_feature));
            }
            if layout.present_feature {
                sources.present.push(belief);
            }
        }
        sources.weights.resize(sources.features(), PRESENT);
        sources
    }

    fn features(&self) -> usize {
        self.pooled.iter().chain(&self.present).map(Range::len).sum()
    }

    fn pool(&self) -> Pool {
        Pool::new(self.pooled.iter().map(Range::len))
    }
}

impl Store {
    /// The byte of a missing feature. The others run from 0 to 1 in the bytes below.
    const MISSING: u8 = u8::MAX;
    const ONE: f32 = 254.0;

    fn offer(&mut self, features: &[f32], random: &mut Pcg32) {
        self.offered = (self.offered.saturating_add(1)).min(KEPT as u32 * TURNOVER);
        let mut place = self.examples.len();
        if place < KEPT {
            self.examples.push(vec![0; features.len()].into());
        } else {
            place = random.random_range(0..self.offered) as usize;
        }
        for (byte, feature) in self.examples.get_mut(place).into_iter().flatten().zip(features) {
            *byte = if feature.is_nan() { Self::MISSING } else { (feature * Self::ONE + 0.5) as u8 };
        }
    }

    fn recall(&self, features: &mut [f32], random: &mut Pcg32) {
        let example = &self.examples[random.random_range(0..self.examples.len())];
        for (feature, &byte) in features.iter_mut().zip(example) {
            *feature = if byte == Self::MISSING { f32::NAN } else { f32::from(byte) / Self::ONE };
        }
    }
}
