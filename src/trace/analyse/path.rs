//! The chain of waits that decided when a frame's result came.

use std::collections::BTreeMap;

use serde::Serialize;

use super::matching::{MessageStatus, TracedMessage};
use crate::trace::event::{Event, Kind, Payload, TaskId};
use crate::trace::header::Header;

/// One step of a critical path. It displays as what the time was spent on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Step {
    /// What the time was spent on.
    pub(crate) kind: Activity,
    /// The task at which, or on the way to which, it was spent.
    pub node: String,
    /// The task that was waited for, or at which the link begins.
    pub peer: Option<String>,
    /// Where `node` ran, if the run had several hosts.
    pub host: Option<String>,
    /// Where `peer` ran.
    pub peer_host: Option<String>,
    /// How long it took.
    pub ns: u64,
}

/// What a frame's time is spent on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Activity {
    /// Waiting for a child that did not deliver. Where all deliver, the path runs through the slowest.
    Child,
    /// Waiting for a parent's advice.
    Advice,
    /// Ready, but behind earlier frames or without a core.
    Queue,
    /// On the way between two tasks.
    Link,
    /// Being computed, along with the rest of its batch.
    Compute,
}

/// One task's events for the frame.
#[derive(Default)]
struct TaskEvents {
    /// When each update began, got a core and ended. A node that has crashed may compute a frame twice.
    updates: Vec<(u64, u64, u64)>,
    inputs: Vec<Arrival>,
    advice: Vec<Arrival>,
    /// Until when it waited for each child that missed the deadline.
    missed: Vec<(u64, TaskId)>,
}

#[derive(Clone, Copy)]
struct Arrival {
    from: TaskId,
    sent: u64,
    arrived: u64,
}

/// Gathers one frame's events and messages, in any order.
#[derive(Default)]
pub(super) struct PathBuilder {
    tasks: BTreeMap<TaskId, TaskEvents>,
}

impl PathBuilder {
    pub fn event(&mut self, event: &Event) {
        let events = self.tasks.entry(event.task).or_default();
        match event.kind {
            Kind::Update { waited, took } => {
                events.updates.push((event.time, event.time + waited, event.time + waited + took))
            }
            Kind::Missed { child, overdue } => events.missed.push((event.time.saturating_sub(overdue), child)),
            _ => {}
        }
    }

    pub fn message(&mut self, TracedMessage { from, to, payload, sent, status, .. }: TracedMessage) {
        if let MessageStatus::Received { arrived, .. } = status {
            let events = self.tasks.entry(to).or_default();
            let list = if payload == Payload::Advice { &mut events.advice } else { &mut events.inputs };
            list.push(Arrival { from, sent, arrived });
        }
    }

    /// Walks back from the result at `end` to the input, or gives `None` if the trace lacks a part of the way.
    pub fn path(&self, header: &Header, end: u64) -> Option<Vec<Step>> {
        let start = self.tasks.get(&header.input())?.updates.first()?.0;
        let (mut task, mut sent, mut cursor, mut steps) = (header.output(), end, end.max(start), Vec::new());
        // Each step ends where the next begins, so they add up even if the clocks of two hosts disagree.
        let mut step = |kind, node, peer: Option<TaskId>, since: u64| {
            let since = since.clamp(start, cursor);
            let [host, peer_host] = [Some(node), peer].map(|task| header.host(task?).map(String::from));
            let (node, peer) = (header.name(node).to_owned(), peer.map(|peer| header.name(peer).to_owned()));
            let ns = std::mem::replace(&mut cursor, since) - since;
            match steps.last_mut() {
                Some(Step { kind: same, node: at, ns: more, .. }) if *same == kind && *at == node => *more += ns,
                _ if ns > 0 || matches!(kind, Activity::Link | Activity::Compute) => {
                    steps.push(Step { kind, node, peer, host, peer_host, ns })
                }
                _ => {}
            }
        };
        while task != header.input() {
            let events = self.tasks.get(&task)?;
            let &(began, computing, _) = events.updates.iter().rfind(|update| update.2 <= sent)?;
            step(Activity::Compute, task, None, computing);
            let missed = events.missed.iter().filter(|missed| missed.0 <= began);
            let used = |input: &&Arrival| missed.clone().all(|missed| missed.1 != input.from);
            // Of inputs that arrive together, the one that took longest counts, and never the feed to the output.
            let key = |input: &&Arrival| (input.arrived, input.from != header.input(), input.arrived - input.sent);
            let input = events.inputs.iter().filter(used).max_by_key(key)?;
            let advice = events.advice.iter().map(|advice| (advice.arrived, advice.from, Activity::Advice));
            let waits = missed.clone().map(|&(until, child)| (until, child, Activity::Child)).chain(advice);
            match waits.max_by_key(|wait| wait.0).filter(|wait| wait.0 > input.arrived) {
                Some((until, peer, kind)) => {
                    step(Activity::Queue, task, None, until);
                    step(kind, task, Some(peer), input.arrived);
                }
                None => step(Activity::Queue, task, None, input.arrived),
            }
            step(Activity::Link, task, Some(input.from), input.sent);
            // Children have lower ids than their parents, so this ends.
            (task, sent) = (input.from < task || input.from == header.input()).then_some((input.from, input.sent))?;
        }
        step(Activity::Queue, task, None, start);
        steps.reverse();
        Some(steps)
    }
}
