//! The node task.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use super::advice::AdviceQueues;
use super::inputs::{Arrival, InputQueues, Next};
use super::message::{AdviceBatch, Batch, Entries, Message, Mode, Saved, reuse};
use super::port::{Note, Port};
use super::unit::Unit;
use crate::error::{Error, Result};
use crate::graph::NodeId;
use crate::kinds::TUNING;
use crate::model::State;
use crate::runtime::clock::release_time;
use crate::runtime::plan::{Nanos, Plan};
use crate::store::{NodeRecord, Snapshot};

/// The buffers of so few frames are always worth keeping.
const SHORT: usize = 4;

/// A node, wherever it runs: take in what has arrived, compute every frame that is ready, and send the lot at once.
///
/// It returns when the stream has ended or the node has failed.
pub(crate) async fn run_node(mut actor: Box<Actor>, mut port: impl Port) {
    if actor.mode.is_none() {
        port.note(Note::Restored { unit: &actor.unit, mode: Mode::default() });
    }
    let mut message = None;
    loop {
        while let Some(message) = message.take().or_else(|| port.try_receive()) {
            actor.accept(message, &mut port);
        }
        let began = actor.plan.is_free().then(|| port.now());
        let kept = if actor.unsent { actor.out.len } else { 0 };
        let mut pause = actor.compute(&mut port);
        if actor.unsent {
            let computed = actor.out.len - kept;
            port.work(actor.updates_from(kept)).await;
            if let Some(pace) = began.and_then(|began| port.now().saturating_sub(began).checked_div(computed as u64)) {
                actor.paces = [pace, actor.paces[0]];
            }
            match (&mut pause, actor.kept_until(&port)) {
                (Pause::Wait(until), Some(release)) => *until = Some(until.map_or(release, |until| until.min(release))),
                _ => actor.send(&mut port),
            }
        }
        match pause {
            Pause::Busy => {}
            Pause::Wait(until) => message = port.receive(until).await,
            Pause::Ended => return,
        }
    }
}

/// Why an actor stopped computing.
enum Pause {
    /// Its batch must go before it can carry on.
    Busy,
    Wait(Option<Nanos>),
    Ended,
}

/// A unit with its side of the protocol.
pub(crate) struct Actor {
    plan: Arc<Plan>,
    id: NodeId,
    unit: Unit,
    inputs: InputQueues,
    advice_queues: AdviceQueues,
    /// `None` for a node that rejoins a running network, until it learns the mode from its first input.
    mode: Option<Mode>,
    /// A command that has to wait until the batch before it has gone.
    command: Option<(Mode, Nanos)>,
    out: Arc<Batch>,
    unsent: bool,
    /// The most frames in a batch, and for how long its host holds one.
    longest: usize,
    hold: Nanos,
    /// Whether any of its children takes advice.
    advises: bool,
    /// Advice that has been held back, and the buffers of the last that was sent.
    held: Vec<State>,
    advice: Arc<AdviceBatch>,
    /// Under the free schedule, the state to go back to after a panic.
    fallback: Option<Box<NodeRecord>>,
    /// Under the free schedule, how long after a frame's time the last task above stops waiting for it.
    due: Option<Nanos>,
    /// Under the free schedule, the time for each frame in the last two batches. The lesser counts, so one pause does not.
    paces: [Nanos; 2],
    failure: Option<Box<(u64, Error)>>,
}

impl Actor {
    /// Boxed, because a future keeps room for each place that its arguments move to.
    pub fn new(plan: &Arc<Plan>, id: NodeId, start: &Snapshot) -> Result<Box<Self>> {
        let parents = plan.graph.parents(id).iter();
        let histories = parents.map(|parent| NodeRecord::history(start.node(parent.node), plan.lag));
        Ok(Box::new(Self {
            id,
            unit: Unit::new(plan, id, start.node(id))?,
            inputs: InputQueues::new(plan, id, start.rows()),
            advice_queues: AdviceQueues::new(histories, start.rows(), plan.is_free() || !plan.is_advised(id)),
            mode: Some(Mode::default()),
            command: None,
            out: Arc::default(),
            unsent: false,
            longest: plan.longest_batch(id),
            hold: plan.holds.own(id),
            advises: plan.graph.children(id).any(|child| plan.is_advised(child.node)),
            held: Vec::new(),
            advice: Arc::default(),
            fallback: start.node(id).filter(|_| plan.is_free()).cloned().map(Box::new),
            due: plan.above(id).filter_map(|above| plan.patience(above.node)).max(),
            paces: [0; 2],
            failure: None,
            plan: Arc::clone(plan),
        }))
    }

    /// A node that comes back from `snapshot` into a network that has carried on without it, under the free schedule.
    pub fn rejoin(plan: &Arc<Plan>, id: NodeId, snapshot: &Snapshot) -> Result<Box<Self>> {
        let mut actor = Self::new(plan, id, snapshot)?;
        actor.mode = None;
        actor.unit.reset(plan);
        Ok(actor)
    }

    /// The updates in the batch from frame `first` on. A parent that is not due makes none, while a leaf reads every frame.
    fn updates_from(&self, first: usize) -> usize {
        let marks = &self.out.output.marks[first..self.out.len];
        if self.plan.graph.layer(self.id) == 0 {
            marks.len()
        } else {
            marks.iter().filter(|mark| mark.observed).count()
        }
    }

    fn accept(&mut self, message: Message, port: &mut impl Port) {
        let lost = match message {
            Message::Up(from, batch) => admit(&self.plan, self.id, &mut self.inputs, from, batch, port).err(),
            Message::Down(from, advice) => self.advice_queues.push(from, &advice).err().map(|row| {
                let parent = self.plan.graph.parents(self.id)[from as usize].node;
                self.plan.lost(parent, self.id, row)
            }),
            Message::Saved(_) | Message::Failed(_) => None,
        };
        if let Some(error) = lost {
            self.failure.get_or_insert_with(|| Box::new((0, error)));
        }
    }

    /// Fills the outgoing batch. Users bring their own learners, so a panic in here must be reported.
    fn compute(&mut self, port: &mut impl Port) -> Pause {
        if let Some(failure) = self.failure.take() {
            port.send(self.plan.collector(), Message::Failed(failure));
            return Pause::Ended;
        }
        catch_unwind(AssertUnwindSafe(|| self.fill(port))).unwrap_or_else(|panic| {
            self.recover(&text_of(&*panic), port);
            Pause::Busy
        })
    }

    fn fill(&mut self, port: &mut impl Port) -> Pause {
        loop {
            let next = match self.command.take() {
                Some((mode, stamp)) => Next::Mode(mode, stamp),
                None => self.inputs.next(|| port.now()),
            };
            let room = self.longest - if self.unsent { self.out.len } else { 0 };
            match next {
                Next::Wait(until) => return Pause::Wait(until),
                Next::Mode(mode, stamp) if self.unsent => {
                    self.command = Some((mode, stamp));
                    return Pause::Busy;
                }
                Next::Mode(mode, stamp) => {
                    self.apply(mode, port);
                    self.open(stamp);
                    if mode.ended {
                        return Pause::Ended;
                    }
                }
                Next::Frames(_) if self.advice_queues.ready() == 0 => return Pause::Wait(None),
                Next::Frames(_) if self.unsent && (room == 0 || self.out.end() != self.inputs.frame()) => {
                    return Pause::Busy;
                }
                Next::Frames(_) if self.would_be_late(port) => {
                    port.note(Note::Shed { frame: self.inputs.frame() });
                    self.inputs.advance(1);
                }
                Next::Frames(count) => self.step(count.min(room).min(self.advice_queues.ready()), port),
            }
        }
    }

    /// Whether the next frame will miss its parents' deadline while newer ones wait. Computing it would only keep a slow
    /// node behind for good.
    ///
    /// It leaves with all that is ready. That work counts twice, to leave as much time again for the link.
    fn would_be_late(&self, port: &impl Port) -> bool {
        self.due.is_some_and(|patience| {
            let work = || self.paces[0].min(self.paces[1]).saturating_mul(2 * self.inputs.ready());
            self.inputs.has_backlog()
                && port.now().saturating_add(work()) > self.inputs.stamp(0).saturating_add(patience)
        })
    }

    fn apply(&mut self, mode: Mode, port: &mut impl Port) {
        let before = self.mode.replace(mode).unwrap_or(mode);
        self.unit.apply(&self.plan, before, mode);
        port.note(Note::Applied { from: before, to: mode });
        if mode.snapshots != before.snapshots {
            let part = self.unit.save();
            self.fallback = self.plan.is_free().then(|| Box::new(part.clone()));
            let saved = Saved { node: self.id, snapshot: mode.snapshots, part };
            port.send(self.plan.collector(), Message::Saved(Box::new(saved)));
        }
    }

    fn open(&mut self, stamp: Nanos) {
        reuse(&mut self.out).reopen(self.inputs.frame(), *self.mode.get_or_insert_default(), stamp);
        self.unsent = true;
    }

    fn step(&mut self, count: usize, port: &mut impl Port) {
        if !self.unsent {
            self.open(self.inputs.stamp(0));
        }
        port.note(Note::Computing { count, inputs: &self.inputs, advice_queues: Some(&self.advice_queues) });
        let (out, inputs) = (reuse(&mut self.out), &self.inputs);
        if self.plan.is_free() {
            out.stamps.extend((0..count).map(|ahead| inputs.stamp(ahead)));
        }
        let mut entries = Entries::new();
        entries.extend((0..inputs.ports()).map(|from| inputs.entry(from, 0)));
        self.unit.inspect(port.inspection());
        self.unit.step(&self.plan, count, &entries, self.advice_queues.take(count), out);
        drop(entries);
        if !self.unit.insights().is_empty() {
            port.note(Note::Inspected { insights: self.unit.insights() });
        }
        self.inputs.advance(count);
    }

    fn recover(&mut self, message: &str, port: &mut impl Port) {
        let row = if self.unsent { self.out.end() } else { self.inputs.frame() };
        let restored = self.plan.is_free().then(|| Unit::new(&self.plan, self.id, self.fallback.as_deref()));
        let Some(Ok(unit)) = restored else {
            let error = Error::Panicked { node: self.plan.name(self.id).into(), row, message: message.into() };
            self.failure = Some(Box::new((row, error)));
            return;
        };
        port.note(Note::Restarted { frame: row, message });
        let mode = self.mode.unwrap_or_default();
        self.unit = unit;
        self.unit.reset(&self.plan);
        self.unit.apply(&self.plan, mode, mode);
        port.note(Note::Restored { unit: &self.unit, mode });
        if self.unsent {
            self.inputs.advance((row + 1).saturating_sub(self.inputs.frame()) as usize);
        }
    }

    /// When the batch is to leave, unless that is now. Its host holds it only while it has nothing that bears on an alarm,
    /// and no score beyond the deadband, since the rows up to an alarm do not wait for what is held.
    fn kept_until(&self, port: &impl Port) -> Option<Nanos> {
        let is_kept = self.hold > 0 && self.out.last_above((TUNING.release, self.plan.deadband())).is_none();
        is_kept.then(|| release_time(self.out.opened, self.hold)).filter(|&release| port.now() < release)
    }

    fn send(&mut self, port: &mut impl Port) {
        self.unsent = false;
        for parent in self.plan.above(self.id) {
            port.send(parent.node, Message::Up(parent.port, Arc::clone(&self.out)));
        }
        if self.advises {
            self.advise(port);
        }
        // A long batch kept by each node of a large image would be a fifth of all memory, and out of the cache by its next turn.
        if self.out.len > SHORT && self.plan.is_large() && self.plan.config.grid.is_some() {
            self.out = Arc::default();
        }
    }

    fn advise(&mut self, port: &mut impl Port) {
        let mut marks = &self.out.output.marks[..self.out.len];
        // Under the free schedule children keep only the newest advice, so a node that was not due has nothing to tell them.
        if self.plan.is_free() {
            marks = &marks[marks.len() - usize::from(marks.iter().any(|mark| mark.observed))..];
        }
        self.held.extend(marks.iter().map(|mark| mark.state));
        // While less than `lag` is held, the children can always go on.
        let due = if port.holds_advice() && !self.plan.is_free() { self.plan.lag.div_ceil(2) } else { 1 };
        if self.held.len() >= due {
            let advice = reuse(&mut self.advice);
            advice.first = self.out.end() - self.held.len() as u64;
            std::mem::swap(&mut advice.states, &mut self.held);
            self.held.clear();
            for child in self.plan.graph.children(self.id).filter(|child| self.plan.is_advised(child.node)) {
                port.send(child.node, Message::Down(child.port, Arc::clone(&self.advice)));
            }
        }
    }
}

/// Hands a batch to the inputs of the task at `address`, and accounts for one that is late or follows a loss.
pub(crate) fn admit(
    plan: &Plan,
    address: NodeId,
    inputs: &mut InputQueues,
    from: u32,
    batch: Arc<Batch>,
    port: &mut impl Port,
) -> Result<()> {
    let first = batch.first;
    match inputs.push(from, batch) {
        Arrival::InTime => {}
        Arrival::Late(count) => port.note(Note::Late { port: from, first, count }),
        Arrival::Gap(row) => {
            return Err(plan.lost(plan.below(address).nth(from as usize).unwrap_or(address), address, row));
        }
    }
    Ok(())
}

fn text_of(panic: &(dyn Any + Send)) -> String {
    let text = panic.downcast_ref::<&str>().copied().or(panic.downcast_ref::<String>().map(String::as_str));
    text.unwrap_or("no message").into()
}
