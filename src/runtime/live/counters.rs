use std::sync::atomic::{AtomicU64, Ordering};

/// What a network has done since it started.
///
/// Once it has ended, `frames + dropped_frames` is all that it was given, and `frames` is `delivered + dropped_results`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Counters {
    /// Frames that entered the network.
    pub frames: u64,
    /// Frames refused under [`Overflow::DropNewest`](crate::Overflow::DropNewest).
    pub dropped_frames: u64,
    /// Results computed.
    pub results: u64,
    /// Results that the output has taken for its reader.
    pub delivered: u64,
    /// Results discarded under [`Overflow::DropOldest`](crate::Overflow::DropOldest).
    pub dropped_results: u64,
    /// Results with an alarm.
    pub alarms: u64,
    /// Readings discarded because their period had closed or their time was far from all others.
    pub late_readings: u64,
    /// Under the free schedule, results that some part of the network missed.
    pub incomplete: u64,
    /// Under the free schedule, frames that a node discarded because they came or would have left too late.
    pub late_frames: u64,
    /// Under the free schedule, times that a node went back to its last snapshot.
    pub restarts: u64,
    /// Checkpoints written.
    pub checkpoints: u64,
    /// Checkpoints that could not be written.
    pub failed_checkpoints: u64,
    /// On several machines, packets that did not arrive. The exact schedule sends them again.
    pub lost_packets: u64,
    /// On several machines, packets that were malformed, too large or from another release.
    pub rejected_packets: u64,
}

#[derive(Default)]
pub(crate) struct Count(AtomicU64);

impl Count {
    pub fn add(&self, amount: usize) {
        if amount > 0 {
            self.0.fetch_add(amount as u64, Ordering::Relaxed);
        }
    }

    pub fn get(&self) -> u64 {
        self.0.load(Ordering::Relaxed)
    }
}

/// The live side of [`Counters`].
#[derive(Default)]
pub(crate) struct AtomicCounters {
    pub frames: Count,
    pub dropped_frames: Count,
    pub results: Count,
    pub delivered: Count,
    pub dropped_results: Count,
    pub alarms: Count,
    pub late_readings: Count,
    pub incomplete: Count,
    pub late_frames: Count,
    pub restarts: Count,
    pub checkpoints: Count,
    pub failed_checkpoints: Count,
    pub lost_packets: Count,
    pub rejected_packets: Count,
    /// Commands that changed the network's state.
    pub commands: Count,
}

impl AtomicCounters {
    pub fn read(&self) -> Counters {
        Counters {
            frames: self.frames.get(),
            dropped_frames: self.dropped_frames.get(),
            results: self.results.get(),
            delivered: self.delivered.get(),
            dropped_results: self.dropped_results.get(),
            alarms: self.alarms.get(),
            late_readings: self.late_readings.get(),
            incomplete: self.incomplete.get(),
            late_frames: self.late_frames.get(),
            restarts: self.restarts.get(),
            checkpoints: self.checkpoints.get(),
            failed_checkpoints: self.failed_checkpoints.get(),
            lost_packets: self.lost_packets.get(),
            rejected_packets: self.rejected_packets.get(),
        }
    }
}
