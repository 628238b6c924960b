use std::sync::Arc;

use super::message::{Entry, Mode};
use crate::error::{Error, Result};
use crate::kinds::{Detail, Summary, TopCauses, Widths};
use crate::model::State;
use crate::readout::{Answers, Readout, RootSummary};
use crate::runtime::outcome::Outcome;
use crate::runtime::plan::Plan;
use crate::store::Snapshot;

/// The collector's computation: it makes a result from the roots' output.
pub(crate) struct ResultBuilder {
    plan: Arc<Plan>,
    pub readout: Readout,
    learning: bool,
    /// The last state received, for frames whose root was lost.
    state: State,
    roots: Vec<Widths>,
    /// The column that each forecast in the detail is for.
    forecasts: Vec<u32>,
    detail: Detail,
}

impl ResultBuilder {
    pub fn new(plan: &Arc<Plan>, start: &Snapshot) -> Self {
        let graph = &plan.graph;
        Self {
            readout: start.readout.clone(),
            learning: true,
            state: 0,
            roots: graph.roots().iter().map(|&root| plan.widths(graph.subtree(root))).collect(),
            forecasts: (0..plan.collector())
                .flat_map(|id| graph.forecasts(id))
                .map(|&channel| plan.columns[channel])
                .collect(),
            detail: Detail::default(),
            plan: Arc::clone(plan),
        }
    }

    pub fn apply(&mut self, from: Mode, to: Mode) {
        self.learning = to.frozen != Mode::ALL_LAYERS;
        if to.resets != from.resets {
            self.readout.reset();
        }
        if to.accepts != from.accepts {
            self.readout.accept();
        }
    }

    /// Port 0 is the source's, and the roots' follow.
    pub fn step<'a>(&mut self, row: u64, input: impl Fn(usize) -> Option<Entry<'a>>) -> Result<Outcome> {
        let (mut summary, mut received, mut complete) = (Summary::default(), false, true);
        let mut causes = TopCauses::default();
        self.detail.clear();
        for (root, &widths) in self.roots.iter().enumerate() {
            let entry = input(root + 1);
            if let Some((batch, index)) = entry {
                summary.merge(&batch.output.summaries[index]);
                causes.merge(batch.output.causes.get(index));
                received = true;
            }
            complete &= entry.is_some_and(|(batch, index)| batch.output.marks[index].complete);
            self.detail.carry(entry.map(|(batch, index)| (&batch.output, index)), widths);
        }
        self.state = input(1).map_or(self.state, |(batch, index)| batch.output.marks[index].state);

        let fed = input(0).and_then(|(batch, index)| batch.feed.as_ref().map(|feed| (feed, feed.offset + index)));
        let label = fed.and_then(|(feed, index)| feed.frames.labels.get(index)?.as_ref());
        let answers = if received {
            let at_top = RootSummary {
                summary: &summary,
                causes,
                beliefs: &self.detail.beliefs,
                label,
                learning: self.learning,
            };
            self.readout.read(&at_top, &self.plan.alarm).map_err(|limit| Error::TooManyClasses { row, limit })?
        } else {
            Answers { surprise: f32::NAN, score: f32::NAN, ..Answers::default() }
        };
        let stale = fed.and_then(|(feed, _)| feed.stale.clone());
        let all_stale = stale.as_ref().is_some_and(|stale| stale.len() == self.plan.columns.len());
        let (label, confidence) = answers.label.unzip();
        Ok(Outcome {
            row,
            time: fed.and_then(|(feed, index)| feed.frames.time(index)),
            surprise: answers.surprise,
            score: if all_stale { f32::NAN } else { answers.score },
            alarm: answers.alarm,
            warm: answers.warm,
            complete,
            state: self.state,
            label,
            confidence,
            top_causes: answers.causes,
            stale,
            frame: fed.filter(|_| self.plan.config.details).map(|(feed, index)| (Arc::clone(&feed.frames), index)),
            detail: self.requested_detail(),
            plan: Arc::clone(&self.plan),
        })
    }

    fn requested_detail(&mut self) -> Detail {
        let mut detail = Detail { surprises: self.detail.surprises.clone(), ..Detail::default() };
        if self.plan.config.beliefs {
            detail.beliefs.clone_from(&self.detail.beliefs);
        }
        if self.plan.config.forecast {
            detail.forecasts = vec![f64::NAN; self.plan.input.count()];
            for (&column, &forecast) in self.forecasts.iter().zip(&self.detail.forecasts) {
                if let Some(cell) = detail.forecasts.get_mut(column as usize).filter(|cell| cell.is_nan()) {
                    *cell = forecast;
                }
            }
        }
        detail
    }
}
