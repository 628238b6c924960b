use std::cell::Cell;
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

thread_local! {
    /// The notes that the last task to rest has emptied. They are in the cache, which a task's own would not be.
    static SPARE: Cell<Option<Box<Notes>>> = const { Cell::new(None) };
}

/// Turns what one task does into events and decisions.
///
/// Reading the clock costs as much as all the rest of an event, so the messages that a task takes in at one go share a
/// time with the start of its update, and those that it sends share one with the end.
pub(super) struct Probe {
    audience: Arc<Audience>,
    task: TaskId,
    /// Where its senders and its parents start among the audience's peers.
    senders: u32,
    parents: u32,
    time: Nanos,
    /// Nothing that takes time has happened since `time` was read.
    fresh: bool,
    /// The frame after the last one computed.
    frame: u64,
    notes: Option<Box<Notes>>,
}

/// What a task holds only between waking and resting.
#[derive(Default)]
struct Notes {
    events: Vec<Event>,
    /// So many of the last events wait for the next reading of the clock.
    undated: usize,
    update: Option<Update>,
    /// They are handed over before the messages that they cause, so a recording lists causes before effects.
    decisions: Vec<Decision>,
}

/// The batch being computed.
struct Update {
    began: Nanos,
    frame: u64,
    count: u32,
}

impl Probe {
    pub fn new(audience: &Arc<Audience>, address: NodeId, time: Nanos) -> Self {
        let ((senders, parents), task) = (audience.peers.starts(address), address as TaskId);
        let audience = Arc::clone(audience);
        let mut probe = Self { audience, task, senders, parents, time, fresh: false, frame: 0, notes: None };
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
        if let Some((from, (cargo, frame, count))) = from.zip(contents(message)) {
            let queued = port.arrival().map(|arrival| port.time().saturating_sub(arrival));
            self.fresh = false;
            self.log(frame, count, Kind::Receive { from, cargo, queued });
        }
    }

    #[inline(never)]
    pub fn sending(&mut self, to: NodeId, message: &Message, port: &impl Timed) {
        self.date(port);
        match contents(message) {
            Some((cargo, frame, count)) => self.log(frame, count, Kind::Send { to: to as TaskId, cargo }),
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
    pub fn rest(&mut self, port: &impl Timed) {
        if self.notes.as_ref().is_some_and(|notes| notes.undated > 0) {
            self.date(port);
        }
        self.fresh = false;
        self.hand_over();
        if let Some(notes) = self.notes.take_if(|notes| notes.update.is_none() && notes.decisions.is_empty()) {
            SPARE.set(Some(notes));
        }
    }

    #[inline(never)]
    pub fn note(&mut self, note: Note<'_>, port: &impl Timed) {
        let task = self.task;
        match note {
            Note::Computing { count, inputs, advisers } => self.computing(count, inputs, advisers, port),
            Note::Concluded { results } => self.concluded(results, port),
            Note::Late { port: input, first, count } => {
                self.log(first, count, Kind::Late { from: self.sender(input) });
            }
            Note::Shed { frame } => self.log(frame, 1, Kind::Shed),
            Note::Restarted { frame, .. } => {
                let Notes { decisions, update, .. } = self.notes();
                decisions.retain(|decision| !decision.computes_from(frame));
                update.iter_mut().for_each(|update| update.count = frame.saturating_sub(update.frame) as u32);
                self.log(frame, 1, Kind::Restart);
            }
            Note::Restored { unit, mode } if self.decides() => {
                self.notes().decisions.push(Decision::Restore { task, mode, saved: Box::new(unit.save()) })
            }
            Note::Restored { .. } => {}
            Note::Applied { from, to } => {
                if self.decides() {
                    self.notes().decisions.push(Decision::Apply { task, from, to });
                }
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
        if self.notes().update.is_none() {
            self.date(port);
        }
        let began = self.time;
        self.notes().update.get_or_insert(Update { began, frame, count: 0 }).count += count as u32;
        self.frame = frame + count as u64;
        for (parent, advice) in (0..).zip(advisers.into_iter().flat_map(Advisers::upcoming)) {
            if let Some((given, _)) = advice {
                let age = frame.saturating_sub(given);
                self.push(self.time, frame, count, Kind::Advised { parent: self.parent(parent), age });
            }
        }
        if self.audience.plan.is_free() {
            self.computing_freely(count, inputs, advisers, port);
        }
    }

    fn computing_freely(&mut self, count: usize, inputs: &Gather, advisers: Option<&Advisers>, port: &impl Timed) {
        let address = self.task as NodeId;
        for input in (0..inputs.ports()).filter(|&input| inputs.entry(input, 0).is_none()) {
            let plan = &self.audience.plan;
            let height = if advisers.is_some() { plan.graph.layer(address) } else { plan.graph.layers() };
            let deadline = inputs.stamp(0).saturating_add(plan.patience(height).unwrap_or(0));
            let missed =
                Kind::Missed { child: self.sender(input as u32), overdue: port.now().saturating_sub(deadline) };
            self.push(self.time, inputs.frame(), count, missed);
        }
        if self.decides() {
            for ahead in 0..count {
                let step = Decision::step(&self.audience.plan, address, inputs, ahead, advisers);
                self.notes().decisions.push(step);
            }
        }
    }

    fn concluded(&mut self, results: &[Outcome], port: &impl Timed) {
        if self.audience.recording.is_some() {
            self.notes().decisions.push(Decision::check(results));
        }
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
            if self.notes().events.len() >= MOST_HELD {
                self.hand_over();
            }
        }
    }

    fn end_update(&mut self, waited: Nanos, port: &impl Timed) {
        self.date(port);
        if let Some(Update { began, frame, count }) = self.notes().update.take() {
            let took = self.time.saturating_sub(began.saturating_add(waited));
            self.push(began, frame, count as usize, Kind::Update { waited, took });
        }
        if let Some(notes) = &mut self.notes {
            self.audience.decide(&mut notes.decisions);
        }
        if self.notes().events.len() >= MOST_HELD {
            self.hand_over();
        }
    }

    /// Adds an event of the present moment.
    #[inline(always)]
    fn log(&mut self, frame: u64, count: usize, kind: Kind) {
        self.push(self.time, frame, count, kind);
        self.notes().undated += usize::from(!self.fresh);
    }

    #[inline(always)]
    fn push(&mut self, time: Nanos, frame: u64, count: usize, kind: Kind) {
        let event = Event { time, task: self.task, frame, count: count as u32, kind };
        self.notes().events.push(event);
    }

    #[inline(always)]
    fn notes(&mut self) -> &mut Notes {
        self.notes.get_or_insert_with(|| SPARE.take().unwrap_or_default())
    }

    fn sender(&self, port: u32) -> TaskId {
        self.audience.peers.get(self.senders + port)
    }

    fn parent(&self, nth: u32) -> TaskId {
        self.audience.peers.get(self.parents + nth)
    }

    /// Reads the clock, unless that has just been done.
    #[inline]
    fn date(&mut self, port: &impl Timed) {
        if !self.fresh {
            let time = port.time();
            (self.time, self.fresh) = (time, true);
            let Notes { events, undated, .. } = self.notes();
            events.iter_mut().rev().take(std::mem::take(undated)).for_each(|event| event.time = time);
        }
    }

    fn hand_over(&mut self) {
        if let Some(notes) = self.notes.as_mut().filter(|notes| !notes.events.is_empty()) {
            self.audience.tell(notes.events.iter().copied());
            notes.events.clear();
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
