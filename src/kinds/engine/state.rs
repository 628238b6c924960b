//! The state that nodes of every kind have.

use super::inspection::Inspection;
use crate::kinds::api::{Layout, Scoring, Widths};
use crate::kinds::parts::{Bounds, Forecaster};
use crate::kinds::scoring::{PatchScorer, SurpriseScorer};
use crate::model::{Insight, Node, State};
use crate::numeric::{Lanes, filled};
use crate::record::{Record, RecordError, Schema};

/// How a node is connected to the batches at its ports.
pub(crate) struct Wiring {
    /// The column of a frame for each of a leaf's channels.
    pub columns: Box<[u32]>,
    /// For each channel that the node is about, 0 if it is context and else 1.
    pub scored: Box<[Lanes]>,
    /// The port and the message length of each child that is read.
    pub children: Box<[(usize, usize)]>,
    /// The port of each child whose link carries detail, and how much.
    pub detailed: Box<[(usize, Widths)]>,
    /// The detail that this node adds to each frame.
    pub detail: Widths,
}

/// Who turns the node's surprise into its part of the score.
pub(crate) enum Scorer {
    None,
    Kind,
    Surprise(Box<SurpriseScorer>),
    Patch(PatchScorer),
}

/// A node's model, scorer, forecasters and buffers.
pub(crate) struct NodeState {
    pub node: Node,
    pub wiring: Wiring,
    pub scorer: Scorer,
    /// One for each channel, once forecasts have been asked for.
    pub forecasters: Vec<Forecaster>,
    pub bounds: Vec<Bounds>,
    pub dimensions: usize,
    /// The length of the kind's own message, if it has one.
    pub message: Option<usize>,
    pub no_advice: Box<[Option<State>]>,
    pub values: Box<[f64]>,
    pub observation: Box<[Lanes]>,
    pub inspection: Inspection,
    /// What that has found, by row.
    pub insights: Vec<(u64, Insight)>,
}

/// What [`Node::save`] writes.
pub(crate) const MODEL_RECORD: Schema = Schema { kind: "model", version: Node::VERSION };

/// Restores a node from its [`MODEL_RECORD`].
pub(crate) fn load_model(node: &mut Node, record: &Record) -> Result<(), String> {
    node.load(MODEL_RECORD.contents(record).map_err(|error| error.to_string())?).map_err(|error| error.to_string())
}

impl NodeState {
    /// `is_patch` is whether the node is a leaf of an image.
    pub fn new(node: Node, parents: usize, layout: &Layout, wiring: Wiring, is_patch: bool) -> Self {
        Self {
            node,
            scorer: match layout.scoring {
                Scoring::None => Scorer::None,
                _ if is_patch => Scorer::Patch(PatchScorer::default()),
                Scoring::Surprise => Scorer::Surprise(Box::default()),
                Scoring::Custom => Scorer::Kind,
            },
            forecasters: Vec::new(),
            bounds: Vec::new(),
            dimensions: layout.dimensions,
            message: layout.message,
            no_advice: vec![None; parents].into(),
            values: vec![f64::NAN; wiring.columns.len()].into(),
            observation: filled(layout.dimensions, f32::NAN, 0.0),
            inspection: Inspection::default(),
            insights: Vec::new(),
            wiring,
        }
    }

    /// Keeps the insight into the frame at `row`, which has just been observed.
    #[inline(never)]
    pub(super) fn inspect(&mut self, row: u64) {
        self.inspection.next = false;
        self.insights.push((row, self.node.insight()));
    }

    /// The records of the scorer and the forecasters.
    pub fn save_parts(&self) -> Vec<Record> {
        let scorer = match &self.scorer {
            Scorer::None | Scorer::Kind => None,
            Scorer::Surprise(scorer) => Some(SurpriseScorer::RECORD.write(scorer)),
            Scorer::Patch(scorer) => Some(PatchScorer::RECORD.write(scorer)),
        };
        let forecasters = (!self.forecasters.is_empty()).then(|| Forecaster::RECORD.write(&self.forecasters));
        let bounds = (!self.bounds.is_empty()).then(|| Bounds::RECORD.write(&self.bounds));
        scorer.into_iter().chain(forecasters).chain(bounds).collect()
    }

    pub fn load_parts(&mut self, parts: &[Record]) -> Result<(), RecordError> {
        match &mut self.scorer {
            Scorer::None | Scorer::Kind => {}
            Scorer::Surprise(scorer) => *scorer = SurpriseScorer::RECORD.find(parts)?.unwrap_or_default(),
            Scorer::Patch(scorer) => *scorer = PatchScorer::RECORD.find(parts)?.unwrap_or_default(),
        }
        self.forecasters = Forecaster::RECORD.find(parts)?.unwrap_or_default();
        // Format 1 has no record of them.
        let implied = || self.forecasters.iter().map(Forecaster::bounds).collect();
        self.bounds = Bounds::RECORD.find(parts)?.unwrap_or_else(implied);
        Ok(())
    }

    /// Forgets the recent past, at a break in the stream.
    pub fn reset(&mut self) {
        self.node.reset();
        self.forecasters.iter_mut().for_each(Forecaster::reset);
        if let Scorer::Patch(scorer) = &mut self.scorer {
            scorer.tracker.reset();
        }
    }

    /// Takes the present as normal.
    pub fn accept(&mut self) {
        match &mut self.scorer {
            Scorer::None | Scorer::Kind => {}
            Scorer::Surprise(scorer) => scorer.0.baseline.accept(),
            Scorer::Patch(scorer) => scorer.tracker.accept(),
        }
    }
}
