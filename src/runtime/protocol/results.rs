use std::ops::Range;
use std::sync::Arc;

use super::message::{Entry, Mode};
use crate::error::{Error, Result};
use crate::kinds::{AlarmSettings, Detail, RawFinding, Summary, Widths};
use crate::model::State;
use crate::readout::{Faults, Findings, Moment, Readout, Row};
use crate::runtime::outcome::Outcome;
use crate::runtime::plan::Plan;
use crate::store::Snapshot;
use crate::stream::LocalTime;

/// The collector's computation: it makes a result from the roots' output.
pub(crate) struct ResultBuilder {
    plan: Arc<Plan>,
    pub readout: Readout,
    learning: bool,
    alarm: AlarmSettings,
    /// The last state received, for frames whose root was lost.
    state: State,
    roots: Vec<Widths>,
    /// The column that each forecast in the detail is for.
    forecasts: Vec<u32>,
    /// Where the beliefs that a classifier is shown lie in the detail.
    classified: Vec<Range<usize>>,
    /// Scratch space for one frame.
    detail: Detail,
    findings: Vec<RawFinding>,
    features: Vec<f32>,
    values: Vec<f64>,
    /// The wear of each column, if it was asked for. It changes only now and then.
    wear: Option<Arc<[f32]>>,
}

impl ResultBuilder {
    pub fn new(plan: &Arc<Plan>, start: &Snapshot) -> Self {
        let graph = &plan.graph;
        Self {
            readout: start.readout.clone(),
            learning: true,
            alarm: plan.alarm,
            state: 0,
            roots: graph.roots().iter().map(|&root| plan.widths(graph.subtree(root))).collect(),
            forecasts: (0..plan.collector())
                .flat_map(|id| graph.forecasts(id))
                .map(|&channel| plan.columns[channel])
                .collect(),
            classified: (0..plan.collector())
                .filter(|&id| plan.config.classify && !graph.layout(id).own_states)
                .map(|id| plan.widths(0..id).beliefs..plan.widths(0..id + 1).beliefs)
                .collect(),
            detail: Detail::default(),
            findings: Vec::new(),
            features: Vec::new(),
            values: vec![f64::NAN; graph.channels().names().len()],
            wear: wear_by_column(plan, &start.readout),
            plan: Arc::clone(plan),
        }
    }

    pub fn apply(&mut self, from: Mode, to: Mode) {
        self.learning = to.frozen != Mode::ALL_LAYERS;
        self.alarm = to.alarm.map_or(self.plan.alarm, Into::into);
        if to.resets != from.resets {
            self.readout.reset();
        }
        if to.accepts != from.accepts {
            self.readout.accept();
            self.wear = wear_by_column(&self.plan, &self.readout);
        }
    }

    /// Port 0 is the source's, and the roots' follow.
    pub fn step<'a>(&mut self, row: u64, input: impl Fn(usize) -> Option<Entry<'a>>) -> Result<Outcome> {
        let (mut summary, mut received, mut complete) = (Summary::default(), false, true);
        self.findings.clear();
        self.detail.clear();
        for (root, &widths) in self.roots.iter().enumerate() {
            let entry = input(root + 1);
            if let Some((batch, index)) = entry {
                summary.merge(&batch.output.summaries[index]);
                self.findings.extend_from_slice(batch.output.findings(index..index + 1));
                received = true;
            }
            complete &= entry.is_some_and(|(batch, index)| batch.output.marks[index].complete);
            self.detail.carry(entry.map(|(batch, index)| (&batch.output, index)), widths);
        }
        self.state = input(1).map_or(self.state, |(batch, index)| batch.output.marks[index].state);

        let fed = input(0).and_then(|(batch, index)| batch.feed.as_ref().map(|feed| (feed, feed.offset + index)));
        let (mut time, mut stamp) = (None, None);
        if let Some((feed, index)) = fed {
            feed.frames.gather(index, &self.plan.columns, &mut self.values);
            (time, stamp) = (feed.frames.time(index), feed.frames.stamps.get(index).cloned());
        }
        let moment = Moment { row, time, stamp };
        summary.score += self.readout.incidents.observe(&moment, &self.values, &mut self.findings);
        let (mut faults, mut label) = (Faults { score: f32::NAN, ..Faults::default() }, None);
        if received {
            let findings = Findings {
                summary,
                findings: &mut self.findings,
                context: &self.plan.context,
                channels: self.plan.scored,
                learning: self.learning,
                has_value: fed.is_some_and(|(feed, index)| feed.frames.has_value(index)),
                time: fed.and_then(|(feed, index)| feed.frames.local_time(index)),
            };
            faults = self.readout.faults.read(findings, &self.alarm);
            let known = fed.and_then(|(feed, index)| feed.frames.labels.get(index)?.as_ref()).filter(|_| self.learning);
            self.features.clear();
            self.classified
                .iter()
                .for_each(|belief| self.features.extend_from_slice(&self.detail.beliefs[belief.clone()]));
            label =
                self.readout.classify(&self.features, known).map_err(|limit| Error::TooManyClasses { row, limit })?;
        }
        for cause in
            faults.causes.0.iter_mut().filter(|cause| cause.contribution > 0.0 && self.plan.config.grid.is_none())
        {
            let column = self.plan.columns.get(cause.channel as usize).zip(fed);
            cause.observed =
                column.map_or(f64::NAN, |(&column, (feed, index))| feed.frames.value(index, column as usize));
        }
        let stale = fed.and_then(|(feed, _)| feed.stale.clone());
        let all_stale = stale.as_ref().is_some_and(|stale| stale.len() == self.plan.columns.len());
        let (label, confidence) = label.unzip();
        let score = if all_stale { f32::NAN } else { faults.score };
        let evidence = Row {
            moment,
            stale: stale.as_deref().unwrap_or_default(),
            findings: &self.findings,
            score,
            alarm: faults.alarm,
            is_image: self.plan.config.grid.is_some(),
            name: &|subject| self.plan.subject_name(subject).into(),
        };
        let (incidents, alarm) = self.readout.incidents.update(&evidence, self.readout.faults.open());
        self.readout.regimes.add(self.state, time, self.values.iter().copied());
        if self.readout.wear.update(self.state, self.values.iter().copied(), self.learning) {
            self.wear = wear_by_column(&self.plan, &self.readout);
        }
        let mut detail = self.requested_detail();
        self.look_ahead(row, fed.and_then(|(feed, index)| feed.frames.local_time(index)), &mut detail.forecasts)?;
        Ok(Outcome {
            row,
            time,
            surprise: if received && self.plan.config.deadband.is_none() { summary.surprise } else { f32::NAN },
            score,
            alarm,
            warm: faults.warm,
            complete,
            state: self.state,
            label,
            confidence,
            top_causes: faults.causes,
            stale,
            incidents: incidents.into(),
            frame: fed
                .filter(|_| self.plan.config.details || self.plan.files.monitored)
                .map(|(feed, index)| (Arc::clone(&feed.frames), index)),
            detail,
            horizon: self.plan.config.horizon.map_or(1, |_| self.readout.forecasts.rows()),
            wear: self.wear.clone(),
            plan: Arc::clone(&self.plan),
        })
    }

    /// Turns each column's forecast of the next row into one for the horizon, and appends the ends of the bands.
    fn look_ahead(&mut self, row: u64, time: Option<LocalTime>, cells: &mut Vec<f64>) -> Result<()> {
        let Some(horizon) = self.plan.config.horizon else { return Ok(()) };
        let too_far = |rows| {
            Error::Config(format!("horizon is {rows} rows at the rate of this stream, and the limit is 100,000"))
        };
        self.readout.forecasts.begin(horizon, row, time).map_err(too_far)?;
        let count = cells.len();
        cells.resize(3 * count, f64::NAN);
        for (channel, (&column, &value)) in self.plan.columns.iter().zip(&self.values).enumerate() {
            let (column, learning) = (column as usize, self.learning);
            if column < count {
                let ahead = self.readout.forecasts.update(channel, value, cells[column], learning);
                [cells[column], cells[count + column], cells[2 * count + column]] =
                    [ahead.value, ahead.low, ahead.high];
            }
        }
        Ok(())
    }

    fn requested_detail(&mut self) -> Detail {
        let mut detail = Detail { surprises: self.detail.surprises.clone(), ..Detail::default() };
        if self.plan.config.beliefs {
            detail.beliefs.clone_from(&self.detail.beliefs);
        }
        if self.plan.config.forecasts() {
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

fn wear_by_column(plan: &Plan, readout: &Readout) -> Option<Arc<[f32]>> {
    let mut wear = plan.config.wear.then(|| vec![0.0; plan.input.count()])?;
    for (channel, &column) in plan.columns.iter().enumerate() {
        wear.get_mut(column as usize).into_iter().for_each(|cell| *cell = readout.wear.of(channel));
    }
    Some(wear.into())
}
