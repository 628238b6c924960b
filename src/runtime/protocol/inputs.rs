use std::collections::VecDeque;
use std::sync::Arc;

use super::message::{Batch, Entry, Mode};
use crate::graph::NodeId;
use crate::kinds::TUNING;
use crate::runtime::plan::{Nanos, Plan};

/// Lines up the batches from a task's ports, and says what to do next.
///
/// The two schedules differ here in one number: how long to wait for a port that has nothing.
#[derive(Debug)]
pub(crate) struct InputQueues {
    ports: Vec<PortQueue>,
    frame: u64,
    epoch: u64,
    patience: Option<Nanos>,
    /// How much longer it waits because hosts below hold their messages, and the same for the frames before `urgent_until`.
    hold: Nanos,
    urgent_hold: Nanos,
    urgent_until: u64,
    /// The ratio above which a finding may raise an alarm, and the score above which several together may.
    alarming: (f32, f32),
    /// The ports that hold no batch. With `waiting`, it spares a task with thousands of ports a scan for each message.
    silent: usize,
    /// The frame and epoch that wait for a silent port, and their deadline.
    waiting: Option<((u64, u64), Nanos)>,
}

#[derive(Debug)]
struct PortQueue {
    queue: VecDeque<Arc<Batch>>,
    /// The frame and epoch that this port has delivered up to.
    reached: (u64, u64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Next {
    /// Apply a command, given at a time, before the next frame.
    Mode(Mode, Nanos),
    /// Compute up to this many frames.
    Frames(usize),
    /// Wait for a message, or until a time.
    Wait(Option<Nanos>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Arrival {
    InTime,
    /// This many of the batch's frames are of no use any more.
    Late(usize),
    /// Under the exact schedule, the port never delivered this frame or the command before it.
    Gap(u64),
}

impl InputQueues {
    pub fn new(plan: &Plan, address: NodeId, frame: u64) -> Self {
        let (silent, patience, hold) = (plan.below(address).count(), plan.deadline(address), plan.holds.below(address));
        let ports = (0..silent).map(|_| PortQueue { queue: VecDeque::new(), reached: (frame, 0) }).collect();
        // An alarm that waits for a fault to last can come of any finding that keeps its incident open.
        let ratio = if plan.alarm.min_duration > 1 { TUNING.release } else { 1.0 };
        let (alarming, urgent_hold) = ((ratio, plan.deadband()), plan.holds.on_readings(address));
        Self { ports, frame, epoch: 0, patience, hold, urgent_hold, urgent_until: 0, alarming, silent, waiting: None }
    }

    /// The frame that is next to be computed.
    pub fn frame(&self) -> u64 {
        self.frame
    }

    pub fn ports(&self) -> usize {
        self.ports.len()
    }

    pub fn push(&mut self, port: u32, batch: Arc<Batch>) -> Arrival {
        let input = &mut self.ports[port as usize];
        let (frame, epoch) = input.reached;
        if self.patience.is_none() && (batch.first != frame || batch.mode.epoch > epoch + 1) {
            return Arrival::Gap(frame);
        } else if (batch.first, batch.mode.epoch) < input.reached {
            return Arrival::Late(batch.len);
        }
        input.reached = (batch.end(), batch.mode.epoch);
        let late = self.frame.clamp(batch.first, batch.end()) - batch.first;
        if batch.end() > self.frame || batch.mode.epoch > self.epoch {
            self.silent -= usize::from(input.queue.is_empty());
            self.waiting.take_if(|(position, _)| (batch.first.max(self.frame), batch.mode.epoch) < *position);
            if self.hold > self.urgent_hold
                && let Some(frame) = batch.last_above(self.alarming)
            {
                (self.urgent_until, self.waiting) = (self.urgent_until.max(frame + 1), None);
            }
            input.queue.push_back(batch);
        }
        if late == 0 { Arrival::InTime } else { Arrival::Late(late as usize) }
    }

    /// Moves on to the earliest command or frame that any port holds, once every port has a batch or its deadline is past.
    pub fn next(&mut self, now: impl Fn() -> Nanos) -> Next {
        let silent = self.silent > 0;
        if silent && self.patience.is_none() {
            return Next::Wait(None);
        }
        if let Some((_, deadline)) = self.waiting.filter(|&(_, deadline)| silent && now() < deadline) {
            return Next::Wait(Some(deadline));
        }
        let heads = || self.ports.iter().filter_map(|input| input.queue.front());
        let Some(earliest) = heads().min_by_key(|batch| (batch.first.max(self.frame), batch.mode.epoch)) else {
            return Next::Wait(None);
        };
        let (frame, mode) = (earliest.first.max(self.frame), earliest.mode);
        let stamp =
            if mode.epoch > self.epoch { earliest.opened } else { earliest.stamp((frame - earliest.first) as usize) };
        let held_until = stamp.saturating_add(if frame < self.urgent_until { self.urgent_hold } else { self.hold });
        let deadline = self.patience.filter(|_| silent).map(|patience| held_until.saturating_add(patience));
        self.waiting = deadline.filter(|&deadline| now() < deadline).map(|deadline| ((frame, mode.epoch), deadline));
        if self.waiting.is_some() {
            return Next::Wait(deadline);
        }
        let until = heads().map(|batch| if batch.first > frame { batch.first } else { batch.end() }).min();
        self.frame = frame;
        if mode.epoch > self.epoch {
            self.epoch = mode.epoch;
            self.advance(0);
            return Next::Mode(mode, stamp);
        }
        // Each frame has a deadline of its own, by which a silent port may yet deliver.
        Next::Frames(if silent { 1 } else { (until.unwrap_or(frame).saturating_sub(frame)).max(1) as usize })
    }

    /// What `port` holds for the frame that is `ahead` of the next one.
    #[inline]
    pub fn entry(&self, port: usize, ahead: usize) -> Option<Entry<'_>> {
        let batch = self.ports[port].queue.front()?;
        let index = (self.frame + ahead as u64).checked_sub(batch.first)? as usize;
        (index < batch.len).then_some((batch, index))
    }

    /// When the source took the frame that is `ahead` of the next one.
    pub fn stamp(&self, ahead: usize) -> Nanos {
        (0..self.ports()).find_map(|port| self.entry(port, ahead)).map_or(0, |(batch, index)| batch.stamp(index))
    }

    /// Whether some port holds a frame beyond the next one.
    pub fn has_backlog(&self) -> bool {
        self.ports.iter().any(|input| input.reached.0 > self.frame + 1)
    }

    /// How many frames, from the next one on, no port is still to deliver.
    pub fn ready(&self) -> u64 {
        self.ports.iter().map(|input| input.reached.0.saturating_sub(self.frame)).min().unwrap_or(0)
    }

    /// Moves past `count` frames, and drops the batches that are used up so that their senders can refill them.
    pub fn advance(&mut self, count: usize) {
        (self.frame, self.waiting) = (self.frame + count as u64, None);
        for PortQueue { queue, .. } in &mut self.ports {
            while queue.front().is_some_and(|batch| batch.end() <= self.frame && batch.mode.epoch <= self.epoch) {
                queue.pop_front();
                self.silent += usize::from(queue.is_empty());
            }
        }
    }
}
