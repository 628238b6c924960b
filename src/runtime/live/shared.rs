use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use tokio::sync::{Semaphore, SemaphorePermit};

use super::counters::Tally;
use crate::runtime::source::COMMANDS_IN_FLIGHT;
use crate::runtime::{Error, Overflow, Plan, Result};

/// What the handles of one network have in common. No node reads or writes any of it but for counting.
pub(crate) struct Shared {
    pub plan: Arc<Plan>,
    pub capacity: usize,
    /// A permit for each frame that may still enter. Together with `commands`, it bounds every link.
    pub room: Semaphore,
    pub commands: Semaphore,
    pub tally: Tally,
    abandoned: AtomicBool,
    ending: OnceLock<Result<()>>,
}

impl Shared {
    pub fn new(plan: Arc<Plan>) -> Self {
        let capacity = plan.capacity();
        Self {
            plan,
            capacity,
            room: Semaphore::new(capacity),
            commands: Semaphore::new(COMMANDS_IN_FLIGHT),
            tally: Tally::default(),
            abandoned: AtomicBool::new(false),
            ending: OnceLock::new(),
        }
    }

    /// Room for the first of `wanted` frames, or `None` if the overflow policy has dropped them all.
    pub async fn admit(&self, wanted: usize) -> Result<Option<SemaphorePermit<'_>>> {
        if self.plan.config.overflow != Overflow::DropNewest {
            // Half at a time, so that one part is computed while the other is read.
            let frames = wanted.min(self.capacity.div_ceil(2));
            return self.room.acquire_many(frames as u32).await.map(Some).map_err(|_| self.why_closed());
        }
        loop {
            match wanted.min(self.room.available_permits()) {
                _ if self.room.is_closed() => return Err(self.why_closed()),
                0 => {
                    self.tally.dropped_frames.add(wanted);
                    return Ok(None);
                }
                frames => {
                    if let Ok(permit) = self.room.try_acquire_many(frames as u32) {
                        return Ok(Some(permit));
                    }
                }
            }
        }
    }

    /// The reader has gone, so unread results no longer take up room.
    pub fn abandon(&self) {
        self.abandoned.store(true, Ordering::SeqCst);
        self.room.add_permits(self.capacity);
    }

    pub fn is_abandoned(&self) -> bool {
        self.abandoned.load(Ordering::SeqCst)
    }

    pub fn fail(&self, error: Error) {
        self.end(Err(error));
    }

    /// Only the first ending counts.
    pub fn end(&self, ending: Result<()>) {
        let _ = self.ending.set(ending);
        self.room.close();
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
