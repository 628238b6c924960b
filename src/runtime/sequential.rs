use std::sync::Arc;

use super::activity::{NodeActivity, NodeReadings};
use super::outcome::Outcome;
use super::plan::Plan;
use super::protocol::{Batch, Command, Entries, Mode, ResultBuilder, Source, Unit};
use crate::error::{Error, Result};
use crate::graph::Graph;
use crate::kinds::{AlarmSettings, Inspection};
use crate::model::State;
use crate::readout::Verdict;
use crate::store::Snapshot;
use crate::stream::{Assembler, Channels, FrameError, Frames, Reading, Time};

/// The buffers of so few frames are always worth keeping.
const SHORT: usize = 4;

/// A network's nodes in a plain loop on the caller's thread, with no tasks and no channels.
///
/// It gives the same bits as the actors do under the exact schedule, which makes it their reference.
pub struct Sequential {
    pub(super) plan: Arc<Plan>,
    source: Source,
    units: Vec<Unit>,
    builder: ResultBuilder,
    mode: Mode,
    /// Each node's output for the present frames.
    outputs: Vec<Batch>,
    advice: Vec<Option<State>>,
    /// For a network with a period.
    assembler: Option<Assembler>,
    /// The most frames that a node computes in one turn.
    stride: usize,
    /// By node, once [`activity`](Self::activity) has been called.
    readings: Vec<NodeReadings>,
}

impl Sequential {
    pub(crate) fn new(plan: Arc<Plan>, start: &Snapshot) -> Result<Self> {
        let nodes = 0..plan.collector();
        let mut assembler = Assembler::new(&plan.config.readings, plan.input.count(), start.time());
        if let Some((assembler, saved)) = assembler.as_mut().zip(start.stream.open_periods.as_ref()) {
            assembler.restore(saved, &plan.input, start.rows());
        }
        Ok(Self {
            source: Source::new(&plan, start),
            units: nodes.clone().map(|id| Unit::new(&plan, id, start.node(id))).collect::<Result<_>>()?,
            builder: ResultBuilder::new(&plan, start),
            mode: Mode::default(),
            outputs: nodes.map(|_| Batch::default()).collect(),
            advice: Vec::new(),
            assembler,
            stride: 1,
            readings: Vec::new(),
            plan,
        })
    }

    /// Has each node compute as many frames at a time as an actor does, which is faster and gives the same bits.
    pub(super) fn batched(self) -> Self {
        Self { stride: self.plan.batch.min(self.plan.lag), ..self }
    }

    /// Computes and learns some frames, and returns one result for each.
    pub fn process(&mut self, frames: impl Into<Frames>) -> Result<Vec<Outcome>> {
        let frames = self.plan.accept(Arc::new(frames.into()))?;
        let (mut batches, mut results) = (Vec::new(), Vec::with_capacity(frames.len()));
        self.source.feed(&frames, 0..frames.len(), 0, |batch| batches.push(batch));
        batches.iter().try_for_each(|batch| self.compute(batch, &mut results))?;
        // The buffers of a batch, kept by each network of a fleet, would be a large part of its memory.
        if self.stride.min(frames.len()) > SHORT {
            self.outputs.fill_with(Batch::default);
        }
        Ok(results)
    }

    /// Takes one reading, for a network with a [`period`](crate::Network::period), and returns the results of the periods
    /// that it closes. Only the times of readings close a period, never the clock.
    pub fn record(&mut self, channel: &str, time: impl Into<Time>, value: f64) -> Result<Vec<Outcome>> {
        self.record_local(channel, time, 0, value)
    }

    /// See [`Input::record_local`](crate::Input::record_local).
    pub fn record_local(
        &mut self,
        channel: &str,
        time: impl Into<Time>,
        offset: i32,
        value: f64,
    ) -> Result<Vec<Outcome>> {
        let assembler = self.assembler.as_mut().ok_or(FrameError::NoPeriod)?;
        assembler.record(Reading { column: self.plan.column(channel)?, time: time.into(), offset, value });
        self.process_closed()
    }

    /// Lets the clock run on to `time` without readings, and returns the results of the periods that this closes.
    pub fn advance(&mut self, time: impl Into<Time>) -> Result<Vec<Outcome>> {
        let time = time.into();
        self.assembler.iter_mut().filter(|it| it.due().is_some()).for_each(|assembler| assembler.wait_until(time.0));
        self.process_closed()
    }

    /// Closes the periods that are still open, as at the end of the readings, and returns their results. Under
    /// [`keep_open`](crate::topology::Readings::keep_open), those in which more readings are due stay open.
    pub fn flush(&mut self) -> Result<Vec<Outcome>> {
        let finish =
            if self.plan.config.readings.keep_open { Assembler::finish_if_complete } else { Assembler::finish };
        self.assembler.iter_mut().for_each(finish);
        self.process_closed()
    }

    fn process_closed(&mut self) -> Result<Vec<Outcome>> {
        self.assembler.as_mut().and_then(Assembler::take_frames).map_or(Ok(Vec::new()), |frames| self.process(frames))
    }

    /// Computes one of a source's batches.
    pub(super) fn compute(&mut self, batch: &Batch, results: &mut impl Extend<Outcome>) -> Result<()> {
        self.apply(batch.mode);
        let (len, stride) = (batch.len, self.stride);
        (0..len).step_by(stride).try_for_each(|index| self.step(batch, index, stride.min(len - index), results))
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

    /// See [`Control::set_alarm`](crate::Control::set_alarm).
    pub fn set_alarm(&mut self, settings: AlarmSettings) -> Result<()> {
        self.command(&Command::alarm(settings)?);
        Ok(())
    }

    /// See [`Control::add_channels`](crate::Control::add_channels).
    pub fn add_channels(&mut self, names: &[&str]) -> Result<()> {
        self.restart(self.plan.with_channels(&names.iter().map(|&name| name.into()).collect::<Vec<_>>())?)
    }

    /// Says which channels frames hold from now on. They are matched by name, as when a model is
    /// [restored](crate::Network::restore).
    #[doc(hidden)]
    pub fn set_channels(&mut self, names: &[String]) -> Result<()> {
        if self.plan.input.names() == names {
            Ok(())
        } else {
            self.restart(self.plan.with_input(Channels::Named(names.into()))?)
        }
    }

    fn restart(&mut self, plan: Plan) -> Result<()> {
        let start = Snapshot { graph: Arc::clone(&plan.graph), ..self.snapshot() };
        let mut next = Self { stride: self.stride, ..Self::new(Arc::new(plan), &start)? };
        std::mem::swap(&mut next.source, &mut self.source);
        next.source.restart(&next.plan);
        *self = next;
        Ok(())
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

    /// The state after the last frame. It also holds the readings whose period is still open.
    pub fn snapshot(&self) -> Snapshot {
        let nodes = self.units.iter().map(|unit| Some(unit.save())).collect();
        let mut stream = self.source.stream().clone();
        if let Some(assembler) = &self.assembler {
            stream.open_periods = Some(assembler.save(&self.plan.input, stream.rows));
        }
        self.plan.snapshot(stream, self.builder.readout.clone(), nodes)
    }

    /// What its frames hold, in their order.
    pub fn channels(&self) -> &Channels {
        &self.plan.input
    }

    /// The network's channels and nodes.
    pub fn graph(&self) -> &Graph {
        &self.plan.graph
    }

    /// What each node made of a recent frame. A call has each node looked into at the next frame that it observes, so the
    /// first finds no readings. Nothing is sent or queued here, and those counts are 0.
    pub fn activity(&mut self) -> Vec<NodeActivity> {
        self.readings.resize_with(self.units.len(), NodeReadings::default);
        self.units.iter_mut().for_each(|unit| unit.inspect(Inspection { every: None, next: true }));
        let latest = self.readings.iter().map(NodeReadings::latest).enumerate();
        latest.map(|(node, latest)| NodeActivity { node, beliefs_sent: 0, advice_sent: 0, queued: 0, latest }).collect()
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

    /// Computes `count` frames of a batch, from `index` on.
    fn step(&mut self, fed: &Batch, index: usize, count: usize, results: &mut impl Extend<Outcome>) -> Result<()> {
        let (graph, row) = (&self.plan.graph, fed.first + index as u64);
        for (id, spec) in graph.nodes().iter().enumerate() {
            self.advice.clear();
            for ahead in 0..count {
                self.advice.extend(graph.parents(id).iter().map(|parent| self.units[parent.node].advice(ahead)));
            }
            let (below, rest) = self.outputs.split_at_mut(id);
            let mut inputs = Entries::new();
            inputs.extend(spec.children.iter().map(|&child| Some((&below[child], 0))));
            inputs.extend(spec.children.is_empty().then_some(Some((fed, index))));
            rest[0].reopen(row, self.mode, 0);
            self.units[id].step(&self.plan, count, &inputs, &self.advice, &mut rest[0]);
            if let Some(readings) = self.readings.get_mut(id)
                && let Some((row, insight)) = self.units[id].insights().last()
            {
                readings.add(*row, insight, (!insight.advice.is_empty()).then_some(self.plan.lag as u64));
                self.units[id].inspect(Inspection::default());
            }
        }
        for ahead in 0..count {
            let root = |port: usize| (&self.outputs[graph.roots()[port]], ahead);
            let input = |port: usize| Some(port.checked_sub(1).map_or((fed, index + ahead), root));
            results.extend([self.builder.step(row + ahead as u64, input)?]);
        }
        Ok(())
    }
}
