use std::collections::VecDeque;

use super::message::Advice;
use crate::model::State;

/// The advice that a node has received from its parents and not yet used.
#[derive(Debug)]
pub(crate) struct Advisers {
    parents: Vec<Parent>,
    current: Vec<Option<State>>,
    /// Under the free schedule, only the newest advice counts.
    newest_only: bool,
}

#[derive(Debug)]
struct Parent {
    queue: VecDeque<State>,
    /// The parent's frame after the last one heard of.
    reached: u64,
}

impl Advisers {
    /// `histories` holds each parent's states at the `lag` frames before `frame`.
    pub fn new(histories: impl Iterator<Item = VecDeque<State>>, frame: u64, newest_only: bool) -> Self {
        let parents: Vec<Parent> = histories.map(|queue| Parent { queue, reached: frame }).collect();
        Self { current: vec![None; parents.len()], parents, newest_only }
    }

    /// Fails, with the first frame never heard of, if advice that will be needed was lost.
    pub fn push(&mut self, port: u32, advice: &Advice) -> Result<(), u64> {
        let parent = &mut self.parents[port as usize];
        let end = advice.first + advice.states.len() as u64;
        if !self.newest_only {
            if advice.first != parent.reached {
                return Err(parent.reached);
            }
            parent.queue.extend(&advice.states);
        } else if end > parent.reached {
            self.current[port as usize] = advice.states.last().copied();
        }
        parent.reached = parent.reached.max(end);
        Ok(())
    }

    /// How many frames there is advice for.
    pub fn ready(&self) -> usize {
        let queued = self.parents.iter().map(|parent| parent.queue.len()).min();
        queued.filter(|_| !self.newest_only).unwrap_or(usize::MAX)
    }

    /// The advice for the next frame, by parent.
    #[inline]
    pub fn take(&mut self) -> &[Option<State>] {
        if !self.newest_only {
            for (current, parent) in self.current.iter_mut().zip(&mut self.parents) {
                *current = parent.queue.pop_front();
            }
        }
        &self.current
    }

    /// For each parent, the advice that the next frame will get and the parent's frame that it comes from.
    pub fn upcoming(&self) -> impl Iterator<Item = Option<(u64, State)>> {
        self.parents.iter().zip(&self.current).map(|(parent, &current)| match self.newest_only {
            true => parent.reached.checked_sub(1).zip(current),
            false => parent.reached.checked_sub(parent.queue.len() as u64).zip(parent.queue.front().copied()),
        })
    }
}
