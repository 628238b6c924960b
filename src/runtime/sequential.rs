use std::sync::Arc;

use super::outcome::Outcome;
use super::plan::Plan;
use super::protocol::{Batch, Command, Entries, Mode, ResultBuilder, Source, Unit};
use crate::error::{Error, Result};
use crate::graph::Graph;
use crate::model::State;
use crate::readout::Verdict;
use crate::store::Snapshot;
use crate::stream::{Assembler, FrameError, Frames, Reading, Time};

/// A network's nodes in a plain loop on the caller's thread, with no tasks and no channels.
///
/// It gives the same bits as the actors do under the exact schedule, which makes it their reference.
pub struct Sequential {
    plan: Arc<Plan>,
    source: Source,
    units: Vec<Unit>,
    builder: ResultBuilder,
    mode: Mode,
    /// Each node's output for the present frame.
    outputs: Vec<Batch>,
    advice: Vec<Option<State>>,
    /// For a network with a period.
    assembler: Option<Assembler>,
}

impl Sequential {
    pub(crate) fn new(plan: Arc<Plan>, start: &Snapshot) -> Result<Self> {
        let nodes = 0..plan.collector();
        Ok(Self {
            source: Source::new(&plan, start),
            units: nodes.clone().map(|id| Unit::new(&plan, id, start.node(id))).collect::<Result<_>>()?,
            builder: ResultBuilder::new(&plan, start),
            mode: Mode::default(),
            outputs: nodes.map(|_| Batch::default()).collect(),
            advice: Vec::new(),
            assembler: Assembler::new(&plan.config.readings, plan.input.count(), start.time()),
            plan,
        })
    }

    /// Computes and learns some frames, and returns one result for each.
    pub fn process(&mut self, frames: impl Into<Frames>) -> Result<Vec<Outcome>> {
        let frames = self.plan.accept(Arc::new(frames.into()))?;
        let (mut batches, mut results) = (Vec::new(), Vec::with_capacity(frames.len()));
        self.source.feed(&frames, 0..frames.len(), 0, |batch| batches.push(batch));
        batches.iter().try_for_each(|batch| self.compute(batch, &mut results))?;
        Ok(results)
    }

    /// Takes one reading, for a network with a [`period`](crate::Network::period), and returns the results of the periods
    /// that it closes. Only the times of readings close a period, never the clock.
    pub fn record(&mut self, channel: &str, time: impl Into<Time>, value: f64) -> Result<Vec<Outcome>> {
        let assembler = self.assembler.as_mut().ok_or(FrameError::NoPeriod)?;
        assembler.record(Reading { column: self.plan.column(channel)?, time: time.into(), offset: 0, value });
        self.process_closed()
    }

    /// Closes the periods that are still open, as at the end of the readings, and returns their results.
    pub fn flush(&mut self) -> Result<Vec<Outcome>> {
        self.assembler.iter_mut().for_each(Assembler::finish);
        self.process_closed()
    }

    fn process_closed(&mut self) -> Result<Vec<Outcome>> {
        self.assembler.as_mut().and_then(Assembler::take_frames).map_or(Ok(Vec::new()), |frames| self.process(frames))
    }

    /// Computes one of a source's batches.
    pub(super) fn compute(&mut self, batch: &Batch, results: &mut impl Extend<Outcome>) -> Result<()> {
        self.apply(batch.mode);
        (0..batch.len).try_for_each(|index| self.step(batch, index).map(|result| results.extend([result])))
    }

    /// Stops learning.
    pub fn freeze(&mut self) {
        self.command(&Command::Freeze(Mode::ALL_LAYERS));
    }

    /// Takes up learning again.
    pub fn thaw(&mut self) {
        self.command(&Command::Thaw);
    }

    /// Clears beliefs, windows and pooling, and keeps what was learned.
    pub fn reset(&mut self) {
        self.command(&Command::Reset);
    }

    /// Takes the present as normal.
    pub fn accept(&mut self) {
        self.command(&Command::Accept);
    }

    /// See [`Control::feedback`](crate::Control::feedback).
    pub fn feedback(&mut self, incident: u64, verdict: Verdict) -> Result<()> {
        self.builder.readout.incidents.judge(incident, &verdict).then_some(()).ok_or(Error::UnknownIncident(incident))
    }

    /// Ignores channels, as during maintenance: they count as missing, but not as stale.
    pub fn pause(&mut self, channels: &[&str]) -> Result<()> {
        self.command(&Command::Pause(self.plan.channels(channels)?));
        Ok(())
    }

    /// Reads paused channels again.
    pub fn resume(&mut self, channels: &[&str]) -> Result<()> {
        self.command(&Command::Resume(self.plan.channels(channels)?));
        Ok(())
    }

    /// The state after the last frame.
    pub fn snapshot(&self) -> Snapshot {
        let nodes = self.units.iter().map(|unit| Some(unit.save())).collect();
        self.plan.snapshot(self.source.stream().clone(), self.builder.readout.clone(), nodes)
    }

    /// The network's channels and nodes.
    pub fn graph(&self) -> &Graph {
        &self.plan.graph
    }

    fn command(&mut self, command: &Command) {
        let mode = self.source.command(command, 0).mode;
        self.apply(mode);
    }

    fn apply(&mut self, mode: Mode) {
        if mode != self.mode {
            self.units.iter_mut().for_each(|unit| unit.apply(&self.plan, self.mode, mode));
            self.builder.apply(self.mode, mode);
            self.mode = mode;
        }
    }

    fn step(&mut self, fed: &Batch, index: usize) -> Result<Outcome> {
        let (graph, row) = (&self.plan.graph, fed.first + index as u64);
        for (id, spec) in graph.nodes().iter().enumerate() {
            self.advice.clear();
            self.advice.extend(graph.parents(id).iter().map(|parent| self.units[parent.node].advice()));
            let (below, rest) = self.outputs.split_at_mut(id);
            let mut inputs = Entries::new();
            inputs.extend(spec.children.iter().map(|&child| Some((&below[child], 0))));
            inputs.extend(spec.children.is_empty().then_some(Some((fed, index))));
            rest[0].reopen(row, self.mode, 0);
            self.units[id].step(&self.plan, 1, &inputs, &self.advice, &mut rest[0]);
        }
        let root = |port: usize| (&self.outputs[graph.roots()[port]], 0);
        self.builder.step(row, |port| Some(port.checked_sub(1).map_or((fed, index), root)))
    }
}
