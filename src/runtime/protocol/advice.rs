use std::collections::VecDeque;

use super::message::AdviceBatch;
use crate::error::Result;
use crate::model::State;

/// The advice that a node has received from its parents and not yet used.
#[derive(Debug)]
pub(crate) struct AdviceQueues {
    parents: Vec<Parent>,
    /// What was last taken.
    taken: Vec<Option<State>>,
    /// Under the free schedule only the newest advice counts, so none is waited for. Nor is it by a node that gets none.
    newest_only: bool,
}

#[derive(Debug)]
struct Parent {
    queue: VecDeque<State>,
    newest: Option<State>,
    /// The parent's frame after the last one received.
    reached: u64,
}

impl AdviceQueues {
    /// `histories` holds each parent's states at the `lag` frames before `frame`.
    pub fn new(histories: impl Iterator<Item = VecDeque<State>>, frame: u64, newest_only: bool) -> Self {
        let parents: Vec<Parent> = histories.map(|queue| Parent { queue, newest: None, reached: frame }).collect();
        Self { taken: Vec::new(), parents, newest_only }
    }

    /// Fails, with the first frame never received, if advice that will be needed was lost.
    pub fn push(&mut self, port: u32, advice: &AdviceBatch) -> Result<(), u64> {
        let parent = &mut self.parents[port as usize];
        let end = advice.first + advice.states.len() as u64;
        if !self.newest_only {
            if advice.first != parent.reached {
                return Err(parent.reached);
            }
            parent.queue.extend(&advice.states);
        } else if end > parent.reached {
            parent.newest = advice.states.last().copied();
        }
        parent.reached = parent.reached.max(end);
        Ok(())
    }

    /// How many frames there is advice for.
    pub fn ready(&self) -> usize {
        let queued = self.parents.iter().map(|parent| parent.queue.len()).min();
        queued.filter(|_| !self.newest_only).unwrap_or(usize::MAX)
    }

    /// The advice for the next `count` frames: by frame, then by parent.
    pub fn take(&mut self, count: usize) -> &[Option<State>] {
        let parents = self.parents.len();
        self.taken.resize(count * parents, None);
        for (index, Parent { queue, newest, .. }) in self.parents.iter_mut().enumerate() {
            let taken = self.taken[index..].iter_mut().step_by(parents);
            if self.newest_only {
                taken.for_each(|advice| *advice = *newest);
            } else {
                taken.zip(queue.drain(..count)).for_each(|(advice, state)| *advice = Some(state));
            }
        }
        &self.taken
    }

    /// For each parent, the advice that the next frame will get and the parent's frame that it comes from.
    pub fn upcoming(&self) -> impl Iterator<Item = Option<(u64, State)>> {
        self.parents.iter().map(|parent| match self.newest_only {
            true => parent.reached.checked_sub(1).zip(parent.newest),
            false => parent.reached.checked_sub(parent.queue.len() as u64).zip(parent.queue.front().copied()),
        })
    }
}
