//! The task at the top, which turns what the roots send into results and the nodes' parts into snapshots.

use std::collections::VecDeque;
use std::sync::Arc;

use super::inputs::{InputQueues, Next};
use super::message::{Feedback, Message, Mode};
use super::node::admit;
use super::port::{Note, Port};
use super::results::ResultBuilder;
use super::snapshots::PendingSnapshots;
use crate::error::{Error, Result};
use crate::runtime::outcome::Outcome;
use crate::runtime::plan::{Nanos, Plan};
use crate::store::Snapshot;

/// What the collector hands over.
pub(crate) enum Delivery {
    /// The results of consecutive frames. Every frame has exactly one.
    Results(Vec<Outcome>),
    /// A command that travelled alone has passed through the network.
    Command,
    /// Snapshots come in the order in which they were asked for.
    Snapshot(Arc<Snapshot>),
}

/// Delivers until the stream has ended. After a failure, it first delivers every row that can still be completed.
pub(crate) async fn run_collector(
    mut collector: Collector,
    mut port: impl Port,
    mut deliver: impl FnMut(Delivery),
) -> Result<()> {
    let mut message = None;
    loop {
        while let Some(message) = message.take().or_else(|| port.try_receive()) {
            collector.accept(message, &mut port)?;
        }
        let until = collector.compute(&mut port, &mut deliver)?;
        while let Some(snapshot) = collector.pending.finished(|| port.now()) {
            deliver(Delivery::Snapshot(snapshot));
        }
        match collector.failure {
            Some((row, error)) if row <= collector.inputs.frame() => return Err(error),
            None if collector.mode.ended && collector.pending.is_empty() => return Ok(()),
            _ => message = port.receive(until.into_iter().chain(collector.pending.deadline()).min()).await,
        }
    }
}

pub(crate) struct Collector {
    plan: Arc<Plan>,
    builder: ResultBuilder,
    inputs: InputQueues,
    mode: Mode,
    /// The epochs of the commands that travel alone and have not passed yet.
    commands: VecDeque<(u64, Option<Box<Feedback>>)>,
    pending: PendingSnapshots,
    /// The failure at the earliest row, which is the cause of any others.
    failure: Option<(u64, Error)>,
}

impl Collector {
    pub fn new(plan: &Arc<Plan>, start: &Arc<Snapshot>) -> Self {
        Self {
            builder: ResultBuilder::new(plan, start),
            inputs: InputQueues::new(plan, plan.collector(), start.rows()),
            mode: Mode::default(),
            commands: VecDeque::new(),
            pending: PendingSnapshots::new(plan, start),
            failure: None,
            plan: Arc::clone(plan),
        }
    }

    fn accept(&mut self, message: Message, port: &mut impl Port) -> Result<()> {
        match message {
            Message::Up(from, batch) => {
                if let Some(feed) = &batch.feed {
                    self.commands.extend((batch.len == 0).then(|| (batch.mode.epoch, feed.feedback.clone())));
                    if let Some(stream) = &feed.saved {
                        self.pending.add_stream(batch.mode.snapshots, stream);
                    }
                }
                admit(&self.plan, self.plan.collector(), &mut self.inputs, from, batch, port)?;
            }
            Message::Saved(saved) => self.pending.add_node(*saved),
            Message::Failed(failure) if self.failure.as_ref().is_none_or(|(row, _)| failure.0 < *row) => {
                self.failure = Some(*failure);
            }
            Message::Failed(_) | Message::Down(..) => {}
        }
        Ok(())
    }

    /// Delivers all that is ready, and returns the time until which to wait for more.
    fn compute(&mut self, port: &mut impl Port, deliver: &mut impl FnMut(Delivery)) -> Result<Option<Nanos>> {
        loop {
            match self.inputs.next(|| port.now()) {
                Next::Wait(until) => return Ok(until),
                Next::Mode(mode, _) => {
                    self.builder.apply(self.mode, mode);
                    port.note(Note::Applied { from: self.mode, to: mode });
                    if mode.snapshots != self.mode.snapshots {
                        self.pending.add_readout(mode, &self.builder.readout, port.now());
                    }
                    self.mode = mode;
                    if self.commands.front().is_some_and(|&(epoch, _)| epoch == mode.epoch) {
                        if let Some((_, Some(feedback))) = self.commands.pop_front() {
                            let is_known = self.builder.readout.incidents.judge(feedback.incident, &feedback.verdict);
                            feedback.answer.try_send(is_known).ok();
                        }
                        deliver(Delivery::Command);
                    }
                }
                Next::Frames(count) => {
                    port.note(Note::Computing { count, inputs: &self.inputs, advice_queues: None });
                    let (mut results, inputs) = (Vec::with_capacity(count), &self.inputs);
                    let stepped = (0..count).try_for_each(|ahead| {
                        results
                            .push(self.builder.step(inputs.frame() + ahead as u64, |from| inputs.entry(from, ahead))?);
                        Ok::<(), Error>(())
                    });
                    self.inputs.advance(count);
                    port.note(Note::Concluded { results: &results });
                    deliver(Delivery::Results(results));
                    stepped?;
                }
            }
        }
    }
}
