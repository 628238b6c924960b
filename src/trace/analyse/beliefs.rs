//! What each node believed at one frame, and the advice that it had.

use std::cmp::Reverse;

use serde::Serialize;

use crate::model::State;
use crate::trace::event::{Event, Kind, TaskId};
use crate::trace::header::Header;

/// One node's side of a frame.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct NodeBelief {
    pub node: String,
    pub layer: u32,
    /// The last row that the node observed, up to the one that is explained. An upper layer is not due at every row.
    pub row: u64,
    /// The most probable state after the observation.
    pub believed: State,
    pub believed_percent: u8,
    /// The most probable state before it, if the node learns transitions.
    pub expected: Option<State>,
    pub expected_percent: Option<u8>,
    pub surprise: f32,
    /// The surprise less what it would have been without advice.
    pub advice_effect: f32,
    pub advice: Vec<TracedAdvice>,
}

/// What one parent advised.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct TracedAdvice {
    pub from: String,
    /// The parent's state, unless the node made no use of it.
    pub state: Option<State>,
    /// In rows.
    pub age: Option<u64>,
}

#[derive(Clone, Default)]
struct NodeEvents {
    belief: Option<Event>,
    /// Each parent, with its state and age at that belief.
    advice: Vec<(TaskId, Option<State>, Option<u64>)>,
    /// Each parent, with the first frame of the latest update and the age of its advice there.
    ages: Vec<(TaskId, u64, u64)>,
}

pub(super) struct BeliefBuilder<'a> {
    header: &'a Header,
    frame: u64,
    nodes: Vec<NodeEvents>,
}

impl<'a> BeliefBuilder<'a> {
    pub fn new(header: &'a Header, frame: u64) -> Self {
        Self { header, frame, nodes: vec![NodeEvents::default(); header.tasks.len()] }
    }

    pub fn event(&mut self, event: &Event) {
        if event.frame > self.frame {
            return;
        }
        let NodeEvents { belief, advice, ages } = &mut self.nodes[event.task as usize];
        match event.kind {
            Kind::Advised { parent, age } => {
                ages.retain(|&(other, first, _)| other != parent && first == event.frame);
                ages.push((parent, event.frame, age));
            }
            Kind::Belief { .. } => {
                // Under the free schedule, one piece of advice serves a whole update and grows old.
                let since = |first| if self.header.lag.is_none() { event.frame.saturating_sub(first) } else { 0 };
                *belief = Some(*event);
                advice.clear();
                advice.extend(ages.iter().map(|&(parent, first, age)| (parent, None, age.checked_add(since(first)))));
            }
            Kind::Advice { parent, state } => match advice.iter_mut().find(|advice| advice.0 == parent) {
                Some(advice) => advice.1 = Some(state),
                None => advice.push((parent, Some(state), None)),
            },
            _ => {}
        }
    }

    /// From the top layer down.
    pub fn finish(self) -> Vec<NodeBelief> {
        let header = self.header;
        let belief = |NodeEvents { belief, advice, .. }: NodeEvents| {
            let Event { task, frame, kind: Kind::Belief { believed, expected, surprise, advice_effect }, .. } = belief?
            else {
                return None;
            };
            let named = |(parent, state, age)| TracedAdvice { from: header.name(parent).into(), state, age };
            let (expected, expected_percent) = expected.unzip();
            Some(NodeBelief {
                node: header.name(task).into(),
                layer: header.tasks[task as usize].layer?,
                row: frame,
                believed: believed.0,
                believed_percent: believed.1,
                expected,
                expected_percent,
                surprise,
                advice_effect,
                advice: advice.into_iter().map(named).collect(),
            })
        };
        let mut nodes: Vec<_> = self.nodes.into_iter().filter_map(belief).collect();
        nodes.sort_by_key(|node| Reverse(node.layer));
        nodes
    }
}
