use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::alarm::Alarm;
use super::labeller::Labeller;
use super::{AlarmSettings, Summary, Suspects};
use crate::topology::Graph;

/// What reaches the top of the network about one frame.
pub(crate) struct Row<'a> {
    pub summary: &'a Summary,
    pub suspects: Suspects,
    /// Every node's belief, by id, with NaN for those that were lost. Empty unless they were asked for.
    pub beliefs: &'a [f32],
    pub label: Option<&'a Arc<str>>,
    pub learning: bool,
}

/// The answers for one frame.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Verdict {
    pub surprise: f32,
    pub score: f32,
    pub alarm: bool,
    pub warm: bool,
    pub suspects: Suspects,
    /// The predicted class and its probability.
    pub label: Option<(Arc<str>, f32)>,
}

/// Turns rows into verdicts.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Readout {
    alarm: Alarm,
    labeller: Option<Labeller>,
}

impl Readout {
    /// Makes a new or loaded readout ready for `graph`, which may have gained nodes at its end. False if it cannot serve.
    pub fn prepare(&mut self, graph: &Graph, classify: bool) -> bool {
        if self.classes().is_empty() && (!classify || self.labeller.is_none()) {
            self.labeller = classify.then(|| Labeller::new(graph));
        }
        self.labeller.as_ref().is_none_or(|labeller| labeller.fits(graph))
    }

    /// Whether rows must bring every node's belief.
    pub fn classifies(&self) -> bool {
        self.labeller.is_some()
    }

    /// The classes seen so far.
    pub fn classes(&self) -> &[Arc<str>] {
        self.labeller.as_ref().map_or(&[], Labeller::classes)
    }

    /// Fails, with the limit, on a label that would be one class too many.
    pub fn read(&mut self, row: &Row<'_>, settings: &AlarmSettings) -> Result<Verdict, usize> {
        let (Summary { surprise, strain, judged, .. }, mut suspects) = (*row.summary, row.suspects);
        let share = 1.0 / judged.max(1) as f32;
        suspects.0.iter_mut().for_each(|suspect| suspect.contribution *= share);
        // An object covers few of an image's leaves, and would be lost in their mean.
        let spot = row.summary.spot.suspect().inspect(|&spot| suspects.0[0] = spot);
        let (score, warm) = (spot.map_or(strain * share, |spot| spot.contribution), self.alarm.is_warm());
        let alarm = self.alarm.rings(row.summary, settings);
        let label = self.labeller.as_mut().and_then(|labeller| labeller.predict(row.beliefs));
        if let (Some(labeller), Some(label), true) = (&mut self.labeller, row.label, row.learning) {
            labeller.learn(label)?;
        }
        Ok(Verdict { surprise, score, alarm, warm, suspects, label })
    }

    /// Forgets the recent past, at a break in the stream.
    pub fn reset(&mut self) {
        self.alarm.clear();
        self.labeller.iter_mut().for_each(Labeller::reset);
    }

    /// Takes the present as normal.
    pub fn accept(&mut self) {
        self.alarm.clear();
    }
}
