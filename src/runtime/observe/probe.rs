use std::sync::Arc;

use super::{Audience, Timed, cargo_of};
use crate::runtime::advice::Advisers;
use crate::runtime::gather::Gather;
use crate::runtime::recording::Decision;
use crate::runtime::{Message, Nanos, Note, Outcome};
use crate::topology::NodeId;
use crate::trace::{Cargo, Event, Kind, TaskId};

/// A task that never rests hands over its events once it holds so many.
const MOST_HELD: usize = 256;

/// Turns what one task does into events and decisions.
///
/// Reading the clock costs as much as all the rest of an event, so the messages that a task takes in at one go share a
/// time with the start of its update, and those that it sends share one with the end.
pub(super) struct Probe {
    audience: Arc<Audience>,
    address: NodeId,
    events: Vec<Event>,
    /// So many of the last events wait for the next reading of the clock.
    undated: usize,
    time: Nanos,
    /// Nothing that takes time has happened since `time` was read.
    fresh: bool,
    /// The frames of the batch being computed, and when that began.
    update: Option<Event>,
    /// The frame after the last one computed.
    frame: u64,
    /// They are handed over before the messages that they cause, so a recording lists causes before effects.
    decisions: Vec<Decision>,
}

impl Probe {
    pub fn new(audience: &Arc<Audience>, address: NodeId, time: Nanos) -> Self {
        let (audience, events, decisions) = (Arc::clone(audience), Vec::new(), Vec::new());
        let mut probe =
            Self { audience, address, events, undated: 0, time, fresh: false, update: None, frame: 0, decisions };
        probe.log(0, 0, Kind::Start);
        probe
    }

    pub fn received(&mut self, message: &Message, port: &impl Timed) {
        let plan = &self.audience.plan;
        let from = match message {
            Message::Up(input, _) => plan.below(self.address).nth(*input as usize),
            Message::Down(parent, _) => Some(plan.graph.parents(self.address)[*parent as usize].node),
            Message::Saved(saved) => Some(saved.node),
            Message::Failed(_) => None,
        };
        if let Some((from, (cargo, frame, count))) = from.zip(contents(message)) {
            let queued = port.arrival().map(|arrival| port.time().saturating_sub(arrival));
            self.fresh = false;
            self.log(frame, count, Kind::Receive { from: from as TaskId, cargo, queued });
        }
    }

    pub fn sending(&mut self, to: NodeId, message: &Message, port: &impl Timed) {
        self.date(port);
        match contents(message) {
            Some((cargo, frame, count)) => self.log(frame, count, Kind::Send { to: to as TaskId, cargo }),
            None => self.log(self.frame, 0, Kind::Crash),
        }
    }

    /// The batch is computed, and about to be sent.
    pub fn worked(&mut self, port: &impl Timed) {
        self.fresh = false;
        self.end_update(port.core_wait(), port);
    }

    /// The task is about to wait.
    pub fn rest(&mut self, port: &impl Timed) {
        if self.undated > 0 {
            self.date(port);
        }
        self.fresh = false;
        self.hand_over();
    }

    pub fn note(&mut self, note: Note<'_>, port: &impl Timed) {
        let task = self.address as TaskId;
        match note {
            Note::Computing { count, inputs, advisers } => self.computing(count, inputs, advisers, port),
            Note::Concluded { results } => self.concluded(results, port),
            Note::Late { port: input, first, count } => {
                let from = self.audience.plan.below(self.address).nth(input as usize).unwrap_or(self.address);
                self.log(first, count, Kind::Late { from: from as TaskId });
            }
            Note::Shed { frame } => self.log(frame, 1, Kind::Shed),
            Note::Restarted { frame, .. } => {
                self.decisions.retain(|decision| !decision.computes_from(frame));
                self.update.iter_mut().for_each(|update| update.count = frame.saturating_sub(update.frame) as u32);
                self.log(frame, 1, Kind::Restart);
            }
            Note::Restored { unit, mode } if self.decides() => {
                self.decisions.push(Decision::Restore { task, mode, saved: Box::new(unit.save()) })
            }
            Note::Restored { .. } => {}
            Note::Applied { from, to } => {
                self.decisions.extend(self.decides().then_some(Decision::Apply { task, from, to }));
                if to.ended {
                    self.date(port);
                    self.log(self.frame, 0, Kind::Stop);
                }
            }
        }
    }

    /// Under the exact schedule, the input decides everything.
    fn decides(&self) -> bool {
        self.audience.recording.is_some() && self.audience.plan.is_free()
    }

    fn computing(&mut self, count: usize, inputs: &Gather, advisers: Option<&Advisers>, port: &impl Timed) {
        let frame = inputs.frame();
        if self.update.is_none() {
            self.date(port);
        }
        let (time, task) = (self.time, self.address as TaskId);
        self.update.get_or_insert(Event { time, task, frame, count: 0, kind: Kind::Shed }).count += count as u32;
        self.frame = frame + count as u64;

        let plan = &self.audience.plan;
        let mut log = |kind| self.events.push(Event { time, task, frame, count: count as u32, kind });
        for (index, advice) in advisers.into_iter().flat_map(Advisers::upcoming).enumerate() {
            if let Some((given, _)) = advice {
                let parent = plan.graph.parents(self.address)[index].node as TaskId;
                log(Kind::Advised { parent, age: frame.saturating_sub(given) });
            }
        }
        if plan.is_free() {
            let height = if advisers.is_some() { plan.graph.layer(self.address) } else { plan.graph.layers() };
            for (_, child) in
                plan.below(self.address).enumerate().filter(|&(input, _)| inputs.entry(input, 0).is_none())
            {
                let deadline = inputs.stamp(0).saturating_add(plan.patience(height).unwrap_or(0));
                log(Kind::Missed { child: child as TaskId, overdue: port.now().saturating_sub(deadline) });
            }
            if self.audience.recording.is_some() {
                let step = |ahead| Decision::step(plan, self.address, inputs, ahead, advisers);
                self.decisions.extend((0..count).map(step));
            }
        }
    }

    fn concluded(&mut self, results: &[Outcome], port: &impl Timed) {
        self.decisions.extend(self.audience.recording.is_some().then(|| Decision::check(results)));
        self.fresh = false;
        self.end_update(0, port);
        for result in results {
            let Outcome { row, surprise, score, alarm, complete, .. } = *result;
            self.log(row, 1, Kind::Result { surprise, score, alarm, complete });
            for suspect in result.suspects.named() {
                let (node, channel, contribution) = (suspect.node, suspect.channel, suspect.contribution);
                let (observed, expected) = (suspect.observed, suspect.expected);
                let timing = !suspect.unfamiliar;
                self.log(row, 1, Kind::Cause { node, channel, contribution, observed, expected, timing });
            }
            if self.events.len() >= MOST_HELD {
                self.hand_over();
            }
        }
    }

    fn end_update(&mut self, waited: Nanos, port: &impl Timed) {
        self.date(port);
        if let Some(update) = self.update.take() {
            let took = self.time.saturating_sub(update.time + waited);
            self.events.push(Event { kind: Kind::Update { waited, took }, ..update });
        }
        self.audience.decide(&mut self.decisions);
        if self.events.len() >= MOST_HELD {
            self.hand_over();
        }
    }

    #[inline]
    fn log(&mut self, frame: u64, count: usize, kind: Kind) {
        self.events.push(Event { time: self.time, task: self.address as TaskId, frame, count: count as u32, kind });
        self.undated += usize::from(!self.fresh);
    }

    /// Reads the clock, unless that has just been done.
    #[inline]
    fn date(&mut self, port: &impl Timed) {
        if !self.fresh {
            (self.time, self.fresh) = (port.time(), true);
            let first = self.events.len() - std::mem::take(&mut self.undated);
            self.events[first..].iter_mut().for_each(|event| event.time = self.time);
        }
    }

    fn hand_over(&mut self) {
        if !self.events.is_empty() {
            self.audience.tell(self.events.iter().copied());
            self.events.clear();
        }
    }
}

impl Drop for Probe {
    fn drop(&mut self) {
        self.hand_over();
    }
}

/// The cargo, first frame and number of frames of any message but a failure.
#[inline]
fn contents(message: &Message) -> Option<(Cargo, u64, usize)> {
    match message {
        Message::Up(_, batch) => Some((cargo_of(batch), batch.first, batch.len)),
        Message::Down(_, advice) => Some((Cargo::Advice, advice.first, advice.states.len())),
        Message::Saved(saved) => Some((Cargo::Snapshot(saved.snapshot), 0, 0)),
        Message::Failed(_) => None,
    }
}
