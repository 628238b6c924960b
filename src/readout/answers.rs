use std::sync::Arc;

use super::alarm::Alarm;
use super::labeller::Labeller;
use crate::graph::Graph;
use crate::kinds::{AlarmSettings, Summary, TopCauses};
use crate::record::{Record, RecordError};

/// What reaches the top of the network about one frame.
pub(crate) struct RootSummary<'a> {
    pub summary: &'a Summary,
    pub causes: TopCauses,
    /// Every node's belief, by id, with NaN for those that were lost. Empty unless they were asked for.
    pub beliefs: &'a [f32],
    pub label: Option<&'a Arc<str>>,
    pub learning: bool,
}

/// The answers for one frame.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Answers {
    pub surprise: f32,
    pub score: f32,
    pub alarm: bool,
    pub warm: bool,
    pub causes: TopCauses,
    /// The predicted class and its probability.
    pub label: Option<(Arc<str>, f32)>,
}

/// Turns rows into answers.
#[derive(Clone, Debug, Default)]
pub(crate) struct Readout {
    alarm: Alarm,
    labeller: Option<Labeller>,
}

impl Readout {
    /// A record for each part.
    pub fn save(&self) -> Vec<Record> {
        let labeller = self.labeller.as_ref().map(|labeller| Labeller::RECORD.write(labeller));
        [Alarm::RECORD.write(&self.alarm)].into_iter().chain(labeller).collect()
    }

    pub fn load(records: &[Record]) -> Result<Self, RecordError> {
        Ok(Self { alarm: Alarm::RECORD.find(records)?.unwrap_or_default(), labeller: Labeller::RECORD.find(records)? })
    }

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
    pub fn read(&mut self, row: &RootSummary<'_>, settings: &AlarmSettings) -> Result<Answers, usize> {
        let (Summary { surprise, score_sum, scored, .. }, mut causes) = (*row.summary, row.causes);
        let share = 1.0 / scored.max(1) as f32;
        causes.0.iter_mut().for_each(|cause| cause.contribution *= share);
        // An object covers few of an image's leaves, and would be lost in their mean.
        let worst_patch = row.summary.worst_patch.cause().inspect(|&worst_patch| causes.0[0] = worst_patch);
        let (score, warm) =
            (worst_patch.map_or(score_sum * share, |worst_patch| worst_patch.contribution), self.alarm.is_warm());
        let alarm = self.alarm.should_alarm(row.summary, settings);
        let label = self.labeller.as_mut().and_then(|labeller| labeller.predict(row.beliefs));
        if let (Some(labeller), Some(label), true) = (&mut self.labeller, row.label, row.learning) {
            labeller.learn(label)?;
        }
        Ok(Answers { surprise, score, alarm, warm, causes, label })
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
