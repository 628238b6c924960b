use std::cell::Cell;
use std::num::NonZeroU64;
use std::sync::Arc;

use super::recording::step_entry;
use super::sinks::{Sinks, payload_of};
use super::timed::Timed;
use crate::graph::NodeId;
use crate::model::Insight;
use crate::readout::{Incident, IncidentStatus};
use crate::runtime::outcome::Outcome;
use crate::runtime::plan::Nanos;
use crate::runtime::protocol::{AdviceQueues, InputQueues, Message, Note};
use crate::store::{LogEntry, ResultRecord};
use crate::trace::{Event, Kind, Payload, TaskId};

/// A task that never waits flushes its events once it holds this many.
const MOST_HELD: usize = 256;

thread_local! {
    /// The buffers that the last idle task has emptied. They are in the cache, which a task's own would not be.
    static SPARE: Cell<Option<Box<Buffers>>> = const { Cell::new(None) };
}

/// Turns what one task does into trace events and recording entries.
///
/// Reading the clock costs as much as all the rest of an event, so the messages that a task takes in at one go share a
/// time with the start of its update, and those that it sends share one with the end.
pub(super) struct Probe {
    sinks: Arc<Sinks>,
    task: TaskId,
    /// Where its senders and its parents start among the `Peers`.
    senders: u32,
    parents: u32,
    time: Nanos,
    /// Nothing that takes time has happened since `time` was read.
    fresh: bool,
    /// The frame after the last one computed.
    frame: u64,
    buffers: Option<Box<Buffers>>,
}

/// What a task holds only between waking and waiting.
#[derive(Default)]
struct Buffers {
    events: Vec<Event>,
    /// This many of the last events wait for the next reading of the clock.
    untimed: usize,
    update: Option<Update>,
    /// They are handed over before the messages that they cause, so a recording lists causes before effects.
    entries: Vec<LogEntry>,
}

/// The batch being computed.
struct Update {
    began: Nanos,
    frame: u64,
    count: u32,
}

impl Probe {
    pub fn new(sinks: &Arc<Sinks>, address: NodeId, time: Nanos) -> Self {
        let ((senders, parents), task) = (sinks.peers.starts(address), address as TaskId);
        let sinks = Arc::clone(sinks);
        let mut probe = Self { sinks, task, senders, parents, time, fresh: false, frame: 0, buffers: None };
        probe.log(0, 0, Kind::Start);
        probe
    }

    #[inline(never)]
    pub fn received(&mut self, message: &Message, port: &impl Timed) {
        let from = match message {
            Message::Up(input, _) => Some(self.sender(*input)),
            Message::Down(parent, _) => Some(self.parent(*parent)),
            Message::Saved(saved) => Some(saved.node as TaskId),
            Message::Failed(_) => None,
        };
        if let Some((from, (payload, frame, count))) = from.zip(contents(message)) {
            let queued = port.arrival().map(|arrival| port.time().saturating_sub(arrival));
            self.fresh = false;
            self.log(frame, count, Kind::Receive { from, payload, queued });
        }
    }

    #[inline(never)]
    pub fn sending(&mut self, to: NodeId, message: &Message, port: &impl Timed) {
        self.read_clock(port);
        match contents(message) {
            Some((payload, frame, count)) => self.log(frame, count, Kind::Send { to: to as TaskId, payload }),
            None => self.log(self.frame, 0, Kind::Crash),
        }
    }

    /// The batch is computed, and about to be sent.
    #[inline(never)]
    pub fn worked(&mut self, port: &impl Timed) {
        self.fresh = false;
        self.end_update(port.core_wait(), port);
    }

    /// The task is about to wait.
    #[inline(never)]
    pub fn idle(&mut self, port: &impl Timed) {
        if self.buffers.as_ref().is_some_and(|buffers| buffers.untimed > 0) {
            self.read_clock(port);
        }
        self.fresh = false;
        self.flush();
        if let Some(buffers) = self.buffers.take_if(|buffers| buffers.update.is_none() && buffers.entries.is_empty()) {
            SPARE.set(Some(buffers));
        }
    }

    #[inline(never)]
    pub fn note(&mut self, note: Note<'_>, port: &impl Timed) {
        let task = self.task;
        match note {
            Note::Computing { count, inputs, advice_queues } => self.computing(count, inputs, advice_queues, port),
            Note::Inspected { insights } => self.inspected(insights),
            Note::Concluded { results } => self.concluded(results, port),
            Note::Late { port: input, first, count } => {
                self.log(first, count, Kind::Late { from: self.sender(input) });
            }
            Note::Shed { frame } => self.log(frame, 1, Kind::Shed),
            Note::Restarted { frame, .. } => {
                let Buffers { entries, update, .. } = self.buffers();
                entries.retain(|entry| !matches!(entry, LogEntry::Step(step) if step.frame >= frame));
                update.iter_mut().for_each(|update| update.count = frame.saturating_sub(update.frame) as u32);
                self.log(frame, 1, Kind::Restart);
            }
            Note::Restored { unit, mode } if self.logs_steps() => {
                self.buffers().entries.push(LogEntry::Restore { task, mode: mode.into(), saved: Box::new(unit.save()) })
            }
            Note::Restored { .. } => {}
            Note::Applied { from, to } => {
                if self.logs_steps() {
                    self.buffers().entries.push(LogEntry::Apply { task, from: from.into(), to: to.into() });
                }
                if to.ended {
                    self.read_clock(port);
                    self.log(self.frame, 0, Kind::Stop);
                }
            }
        }
    }

    /// The rows whose number is a multiple of this are to be looked into.
    #[inline]
    pub fn inspects(&self) -> Option<NonZeroU64> {
        self.sinks.inspected
    }

    fn inspected(&mut self, insights: &[(u64, Insight)]) {
        let percent = |(state, probability): (_, f32)| (state, (100.0 * probability + 0.5) as u8);
        // A monitor's looks are no part of the trace.
        let Some(every) = self.inspects() else { return };
        for (row, insight) in insights.iter().filter(|(row, _)| *row % every == 0) {
            let Insight { surprise, advice_effect, .. } = *insight;
            let (believed, expected) = (percent(insight.believed), insight.expected.map(percent));
            self.push(self.time, *row, 1, Kind::Belief { believed, expected, surprise, advice_effect });
            for (parent, state) in (0..).zip(&insight.advice).filter_map(|(nth, advice)| Some((nth, (*advice)?))) {
                self.push(self.time, *row, 1, Kind::Advice { parent: self.parent(parent), state });
            }
        }
    }

    /// Under the exact schedule, the input decides everything.
    fn logs_steps(&self) -> bool {
        self.sinks.recording.is_some() && self.sinks.plan.is_free()
    }

    fn computing(
        &mut self,
        count: usize,
        inputs: &InputQueues,
        advice_queues: Option<&AdviceQueues>,
        port: &impl Timed,
    ) {
        let frame = inputs.frame();
        if self.buffers().update.is_none() {
            self.read_clock(port);
        }
        let began = self.time;
        self.buffers().update.get_or_insert(Update { began, frame, count: 0 }).count += count as u32;
        self.frame = frame + count as u64;
        for (parent, advice) in (0..).zip(advice_queues.into_iter().flat_map(AdviceQueues::upcoming)) {
            if let Some((given, _)) = advice {
                let age = frame.saturating_sub(given);
                self.push(self.time, frame, count, Kind::Advised { parent: self.parent(parent), age });
            }
        }
        if self.sinks.plan.is_free() {
            self.computing_free(count, inputs, advice_queues, port);
        }
    }

    fn computing_free(
        &mut self,
        count: usize,
        inputs: &InputQueues,
        advice_queues: Option<&AdviceQueues>,
        port: &impl Timed,
    ) {
        let address = self.task as NodeId;
        for input in (0..inputs.ports()).filter(|&input| inputs.entry(input, 0).is_none()) {
            let plan = &self.sinks.plan;
            let deadline = inputs.stamp(0).saturating_add(plan.patience(address).unwrap_or(0));
            let missed =
                Kind::Missed { child: self.sender(input as u32), overdue: port.now().saturating_sub(deadline) };
            self.push(self.time, inputs.frame(), count, missed);
        }
        if self.logs_steps() {
            if let Some(feed) =
                inputs.entry(0, 0).and_then(|(batch, _)| batch.feed.as_ref().filter(|_| batch.lacks_readings()))
            {
                let lacking = LogEntry::Lacking { task: self.task, frame: inputs.frame(), columns: feed.lost.clone() };
                self.buffers().entries.push(lacking);
            }
            for ahead in 0..count {
                let step = step_entry(&self.sinks.plan, address, inputs, ahead, advice_queues);
                self.buffers().entries.push(step);
            }
        }
    }

    fn concluded(&mut self, results: &[Outcome], port: &impl Timed) {
        if self.sinks.recording.is_some() {
            let records: Vec<_> = results.iter().map(Outcome::to_record).collect();
            self.buffers().entries.push(LogEntry::Results(ResultRecord::BATCH.write(&records)));
        }
        self.fresh = false;
        self.end_update(0, port);
        for result in results {
            let Outcome { row, surprise, score, alarm, complete, .. } = *result;
            self.log(row, 1, Kind::Result { surprise, score, alarm, complete });
            for cause in result.top_causes.ranked() {
                let (node, channel, contribution) = (cause.node, cause.channel, cause.contribution);
                let (observed, expected) = (cause.observed, cause.expected);
                let timing = !cause.unfamiliar;
                self.log(row, 1, Kind::Cause { node, channel, contribution, observed, expected, timing });
            }
            result.events().for_each(|incident| self.log(row, 1, self.incident(incident)));
            if self.buffers().events.len() >= MOST_HELD {
                self.flush();
            }
        }
    }

    fn incident(&self, incident: &Incident) -> Kind {
        let Incident { id, kind, status, .. } = *incident;
        let named = |name| self.sinks.header.tasks.iter().position(|task| task.name == name).map(|at| at as TaskId);
        match status {
            IncidentStatus::Closed => Kind::Closed { id },
            _ => Kind::Opened { id, kind, start: incident.start.row, node: incident.node.as_deref().and_then(named) },
        }
    }

    fn end_update(&mut self, waited: Nanos, port: &impl Timed) {
        self.read_clock(port);
        if let Some(Update { began, frame, count }) = self.buffers().update.take() {
            let took = self.time.saturating_sub(began.saturating_add(waited));
            self.push(began, frame, count as usize, Kind::Update { waited, took });
        }
        if let Some(buffers) = &mut self.buffers {
            self.sinks.log(&mut buffers.entries);
        }
        if self.buffers().events.len() >= MOST_HELD {
            self.flush();
        }
    }

    /// Adds an event of the present moment.
    #[inline(always)]
    fn log(&mut self, frame: u64, count: usize, kind: Kind) {
        self.push(self.time, frame, count, kind);
        self.buffers().untimed += usize::from(!self.fresh);
    }

    #[inline(always)]
    fn push(&mut self, time: Nanos, frame: u64, count: usize, kind: Kind) {
        let event = Event { time, task: self.task, frame, count: count as u32, kind };
        self.buffers().events.push(event);
    }

    #[inline(always)]
    fn buffers(&mut self) -> &mut Buffers {
        self.buffers.get_or_insert_with(|| SPARE.take().unwrap_or_default())
    }

    fn sender(&self, port: u32) -> TaskId {
        self.sinks.peers.get(self.senders + port)
    }

    fn parent(&self, nth: u32) -> TaskId {
        self.sinks.peers.get(self.parents + nth)
    }

    /// Reads the clock, unless that has just been done.
    #[inline]
    fn read_clock(&mut self, port: &impl Timed) {
        if !self.fresh {
            let time = port.time();
            (self.time, self.fresh) = (time, true);
            let Buffers { events, untimed, .. } = self.buffers();
            events.iter_mut().rev().take(std::mem::take(untimed)).for_each(|event| event.time = time);
        }
    }

    fn flush(&mut self) {
        if let Some(buffers) = self.buffers.as_mut().filter(|buffers| !buffers.events.is_empty()) {
            self.sinks.emit(buffers.events.iter().copied());
            buffers.events.clear();
        }
    }
}

impl Drop for Probe {
    fn drop(&mut self) {
        self.flush();
    }
}

/// The payload, first frame and number of frames of any message but a failure.
#[inline]
fn contents(message: &Message) -> Option<(Payload, u64, usize)> {
    match message {
        Message::Up(_, batch) => Some((payload_of(batch), batch.first, batch.len)),
        Message::Down(_, advice) => Some((Payload::Advice, advice.first, advice.states.len())),
        Message::Saved(saved) => Some((Payload::Snapshot(saved.snapshot), 0, 0)),
        Message::Failed(_) => None,
    }
}
