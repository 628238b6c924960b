use std::sync::Arc;

use super::faults::FaultDetector;
use super::horizon::Forecasts;
use super::incidents::Incidents;
use super::labeller::Labeller;
use super::regimes::Regimes;
use super::wear::Wear;
use crate::graph::Graph;
use crate::record::{Record, RecordError};

/// Turns rows into answers.
#[derive(Clone, Debug, Default)]
pub(crate) struct Readout {
    pub faults: FaultDetector,
    pub incidents: Incidents,
    pub forecasts: Forecasts,
    pub regimes: Regimes,
    pub wear: Wear,
    labeller: Option<Labeller>,
}

impl Readout {
    /// A record for each part.
    pub fn save(&self) -> Vec<Record> {
        let labeller = self.labeller.as_ref().map(|labeller| Labeller::RECORD.write(labeller));
        [FaultDetector::RECORD.write(&self.faults), Incidents::RECORD.write(&self.incidents)]
            .into_iter()
            .chain([
                Forecasts::RECORD.write(&self.forecasts),
                Regimes::RECORD.write(&self.regimes),
                Wear::RECORD.write(&self.wear),
            ])
            .chain(labeller)
            .collect()
    }

    pub fn load(records: &[Record]) -> Result<Self, RecordError> {
        let faults: FaultDetector = FaultDetector::RECORD.find(records)?.unwrap_or_default();
        if !faults.is_consistent() {
            return Err(RecordError::Damaged(FaultDetector::RECORD.kind));
        }
        let incidents: Incidents = Incidents::RECORD.find(records)?.unwrap_or_default();
        if !incidents.is_consistent() {
            return Err(RecordError::Damaged(Incidents::RECORD.kind));
        }
        let forecasts: Forecasts = Forecasts::RECORD.find(records)?.unwrap_or_default();
        if !forecasts.is_consistent() {
            return Err(RecordError::Damaged(Forecasts::RECORD.kind));
        }
        let (regimes, wear) =
            (Regimes::RECORD.find(records)?.unwrap_or_default(), Wear::RECORD.find(records)?.unwrap_or_default());
        Ok(Self { faults, incidents, forecasts, regimes, wear, labeller: Labeller::RECORD.find(records)? })
    }

    /// Makes a new or loaded readout ready for `graph`, which may have gained nodes at its end. False if it cannot serve.
    pub fn prepare(&mut self, graph: &Graph, classify: bool) -> bool {
        if self.classes().is_empty() && (!classify || self.labeller.is_none()) {
            self.labeller = classify.then(|| Labeller::new(graph));
        }
        self.labeller.as_ref().is_none_or(|labeller| labeller.fits(graph))
    }

    /// The classifier and the threshold are of use to another machine.
    pub fn for_sibling(self) -> Self {
        Self {
            faults: self.faults.for_sibling(),
            incidents: Incidents::default(),
            labeller: self.labeller,
            ..Self::default()
        }
    }

    /// Whether rows must bring the beliefs that the classifier reads.
    pub fn classifies(&self) -> bool {
        self.labeller.is_some()
    }

    /// The classes seen so far.
    pub fn classes(&self) -> &[Arc<str>] {
        self.labeller.as_ref().map_or(&[], Labeller::classes)
    }

    /// Predicts a frame's class and its probability from the `beliefs` of the nodes that have no states of their own, and
    /// then learns its `label`. Fails, with the limit, on a label that would be one class too many.
    pub fn classify(&mut self, beliefs: &[f32], label: Option<&Arc<str>>) -> Result<Option<(Arc<str>, f32)>, usize> {
        let Some(labeller) = &mut self.labeller else { return Ok(None) };
        let predicted = labeller.predict(beliefs);
        label.map_or(Ok(()), |label| labeller.learn(label)).map(|()| predicted)
    }

    /// Forgets the recent past, at a break in the stream.
    pub fn reset(&mut self) {
        self.faults.clear();
        self.forecasts.reset();
        self.labeller.iter_mut().for_each(Labeller::reset);
    }

    /// Takes the present as normal.
    pub fn accept(&mut self) {
        self.wear.accept();
        self.faults.clear();
    }
}
