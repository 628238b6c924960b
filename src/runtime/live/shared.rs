use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use tokio::sync::{Semaphore, SemaphorePermit, TryAcquireError, watch};

use super::counters::AtomicCounters;
use super::gauges::Gauges;
use crate::config::Overflow;
use crate::error::{Error, Result};
use crate::runtime::plan::Plan;
use crate::runtime::protocol::COMMANDS_IN_FLIGHT;

/// What the handles of one network have in common. No node reads or writes any of it but for counting.
pub(crate) struct SharedState {
    pub plan: Arc<Plan>,
    pub capacity: usize,
    /// A permit for each frame that may still enter. Together with `commands`, it bounds every link.
    pub room: Arc<Semaphore>,
    pub commands: Arc<Semaphore>,
    /// Whether frames made from readings are waiting for room.
    pub behind: watch::Sender<bool>,
    pub counters: Arc<AtomicCounters>,
    pub(super) gauges: Option<Gauges>,
    closing: Arc<AtomicBool>,
    ending: Arc<OnceLock<Result<()>>>,
    /// That of the tasks which took over when channels were added.
    next: OnceLock<Arc<Self>>,
}

impl SharedState {
    pub fn new(plan: Arc<Plan>) -> Self {
        let capacity = plan.capacity();
        Self {
            gauges: plan.files.monitored.then(|| Gauges::new(&plan)),
            plan,
            capacity,
            room: Semaphore::new(capacity).into(),
            commands: Semaphore::new(COMMANDS_IN_FLIGHT).into(),
            behind: watch::Sender::new(false),
            counters: Arc::default(),
            closing: Arc::default(),
            ending: Arc::default(),
            next: OnceLock::new(),
        }
    }

    /// The state for tasks that take over with another plan. All but the plan and the gauges is common to both.
    pub fn successor(&self, plan: Arc<Plan>) -> Arc<Self> {
        let next = || Self {
            capacity: self.capacity,
            room: self.room.clone(),
            commands: self.commands.clone(),
            behind: self.behind.clone(),
            counters: self.counters.clone(),
            closing: self.closing.clone(),
            ending: self.ending.clone(),
            ..Self::new(plan)
        };
        Arc::clone(self.next.get_or_init(|| Arc::new(next())))
    }

    /// The state of the tasks that run now.
    pub fn latest(&self) -> &Self {
        std::iter::successors(Some(self), |shared| shared.next.get().map(Arc::as_ref)).last().unwrap_or(self)
    }

    /// Room for the first of `wanted` frames, or `None` if the overflow policy has dropped them all.
    pub async fn admit(&self, wanted: usize) -> Result<Option<SemaphorePermit<'_>>> {
        if self.plan.config.overflow == Overflow::DropNewest && !self.room.is_closed() {
            return Ok(self.try_admit(wanted).or_else(|| {
                self.drops_newest(wanted);
                None
            }));
        }
        // Half at a time, so that one part is computed while the other is read.
        let frames = wanted.min(self.capacity.div_ceil(2));
        self.room.acquire_many(frames as u32).await.map(Some).map_err(|_| self.why_closed())
    }

    /// What room there is now, for up to `wanted` frames.
    pub fn try_admit(&self, wanted: usize) -> Option<SemaphorePermit<'_>> {
        loop {
            let frames = wanted.min(self.room.available_permits()).min(self.capacity);
            match self.room.try_acquire_many(frames as u32) {
                Err(TryAcquireError::NoPermits) => {}
                room => return room.ok().filter(|_| frames > 0),
            }
        }
    }

    /// Lets frames keep their room until their results are read, and returns how many they are.
    pub fn occupy(&self, room: SemaphorePermit<'_>) -> usize {
        let frames = room.num_permits();
        room.forget();
        self.counters.frames.add(frames);
        frames
    }

    /// Counts `frames` that found no room as dropped, if that is the policy.
    pub fn drops_newest(&self, frames: usize) -> bool {
        let drops = self.plan.config.overflow == Overflow::DropNewest;
        self.counters.dropped_frames.add(if drops { frames } else { 0 });
        drops
    }

    /// Takes no more input. What is queued must get through without a reader, so unread results no longer take up room.
    pub fn close(&self) {
        if !self.closing.swap(true, Ordering::SeqCst) {
            self.room.add_permits(self.capacity);
        }
    }

    pub fn is_closing(&self) -> bool {
        self.closing.load(Ordering::SeqCst)
    }

    /// Whether a frame gives up its room when its result is read, and not as soon as that is computed.
    pub fn waits_for_reader(&self) -> bool {
        self.plan.config.overflow != Overflow::DropOldest && !self.is_closing()
    }

    pub fn fail(&self, error: Error) {
        self.end(Err(error));
    }

    /// Only the first ending counts.
    pub fn end(&self, ending: Result<()>) {
        let _ = self.ending.set(ending);
        self.room.close();
        self.behind.send_replace(false);
    }

    /// How the network ended, for a caller that has seen its last task go.
    pub fn ending(&self) -> Result<()> {
        self.ending.get().cloned().unwrap_or(Err(Error::Stopped))
    }

    /// The error for a call that comes too late.
    pub fn why_closed(&self) -> Error {
        self.ending.get().cloned().and_then(Result::err).unwrap_or(Error::Ended)
    }
}
