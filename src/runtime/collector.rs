//! The task at the top, which turns what the roots send into results and the nodes' parts into snapshots.

use std::collections::VecDeque;
use std::sync::Arc;

use super::drafts::Drafts;
use super::gather::{Gather, Next};
use super::node::admit;
use super::summit::Summit;
use super::{Error, Message, Mode, Nanos, Note, Outcome, Plan, Port, Result, Snapshot};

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
pub(crate) async fn run(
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
        while let Some(snapshot) = collector.drafts.finished(|| port.now()) {
            deliver(Delivery::Snapshot(snapshot));
        }
        match collector.failure {
            Some((row, error)) if row <= collector.inputs.frame() => return Err(error),
            None if collector.mode.ended && collector.drafts.is_empty() => return Ok(()),
            _ => message = port.receive(until.into_iter().chain(collector.drafts.deadline()).min()).await,
        }
    }
}

pub(crate) struct Collector {
    plan: Arc<Plan>,
    summit: Summit,
    inputs: Gather,
    mode: Mode,
    /// The epochs of the commands that travel alone and have not passed yet.
    commands: VecDeque<u64>,
    drafts: Drafts,
    /// The failure at the earliest row, which is the cause of any others.
    failure: Option<(u64, Error)>,
}

impl Collector {
    pub fn new(plan: &Arc<Plan>, start: &Arc<Snapshot>) -> Self {
        Self {
            summit: Summit::new(plan, start),
            inputs: Gather::new(plan.below(plan.collector()).count(), start.rows(), plan.patience(plan.graph.layers())),
            mode: Mode::default(),
            commands: VecDeque::new(),
            drafts: Drafts::new(plan, start),
            failure: None,
            plan: Arc::clone(plan),
        }
    }

    fn accept(&mut self, message: Message, port: &mut impl Port) -> Result<()> {
        match message {
            Message::Up(from, batch) => {
                if let Some(feed) = &batch.feed {
                    self.commands.extend((batch.len == 0).then_some(batch.mode.epoch));
                    if let Some(stream) = &feed.saved {
                        self.drafts.add_stream(batch.mode.snapshots, stream);
                    }
                }
                admit(&self.plan, self.plan.collector(), &mut self.inputs, from, batch, port)?;
            }
            Message::Saved(saved) => self.drafts.add_node(*saved),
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
                    self.summit.apply(self.mode, mode);
                    port.note(Note::Applied { from: self.mode, to: mode });
                    if mode.snapshots != self.mode.snapshots {
                        self.drafts.add_readout(mode, &self.summit.readout, port.now());
                    }
                    self.mode = mode;
                    if self.commands.front() == Some(&mode.epoch) {
                        self.commands.pop_front();
                        deliver(Delivery::Command);
                    }
                }
                Next::Frames(count) => {
                    port.note(Note::Computing { count, inputs: &self.inputs, advisers: None });
                    let (mut results, inputs) = (Vec::with_capacity(count), &self.inputs);
                    let stepped = (0..count).try_for_each(|ahead| {
                        results
                            .push(self.summit.step(inputs.frame() + ahead as u64, |from| inputs.entry(from, ahead))?);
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
