use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use super::shared::SharedState;
use crate::stream::{Assembler, Frames, Reading, StreamState, Time};

/// The clock takes over from the readings' own times only after this much silence, so that a producer that catches up on
/// a backlog is not overtaken.
const SHORTEST_SILENCE: Duration = Duration::from_secs(1);

/// Readings on their way into the network: an assembler, the clock that drives it through silence, and the frames that
/// wait for room. While any do, producers wait and the feeder stays free for commands.
pub(super) struct ReadingQueue {
    shared: Arc<SharedState>,
    assembler: Assembler,
    follows_clock: bool,
    /// When the readings stopped coming, and the time that they had reached.
    silent_since: Option<(Instant, i64)>,
    /// Closed frames, and the first of them that has not been given room.
    backlog: Option<(Arc<Frames>, usize)>,
    is_behind: bool,
}

impl ReadingQueue {
    pub fn new(shared: &Arc<SharedState>, stream: &StreamState) -> Option<Self> {
        let input = &shared.plan.input;
        let mut assembler = Assembler::new(&shared.plan.config.readings, input.count(), stream.time_step.last())?;
        stream.open_periods.iter().for_each(|saved| assembler.restore(saved, input, stream.rows));
        Some(Self {
            shared: Arc::clone(shared),
            assembler,
            follows_clock: false,
            silent_since: None,
            backlog: None,
            is_behind: false,
        })
    }

    /// Goes on with a plan that has more channels. Frames that wait lack them, and so have them missing.
    pub fn restart(&mut self, shared: &Arc<SharedState>) {
        self.assembler.widen(shared.plan.input.count());
        self.shared = Arc::clone(shared);
    }

    pub fn record(&mut self, reading: Reading) {
        (self.follows_clock, self.silent_since) = (!self.shared.plan.config.readings.historic, None);
        self.assembler.record(reading);
    }

    /// A stream that `is_suspended` goes on in another network. One that `is_saved` may.
    pub fn finish(&mut self, is_suspended: bool, is_saved: bool) {
        if is_suspended {
            self.assembler.settle_outliers();
        } else if is_saved && self.shared.plan.config.readings.keep_open {
            self.assembler.finish_if_complete();
        } else {
            self.assembler.finish();
        }
    }

    /// Puts the open periods into `stream`, unless frames that were closed before them have still to get there.
    pub fn save(&self, stream: &mut StreamState) {
        let is_fed = !self.has_backlog() && !self.assembler.has_frames();
        stream.open_periods = is_fed.then(|| self.assembler.save(&self.shared.plan.input, stream.rows));
    }

    pub fn has_backlog(&self) -> bool {
        self.backlog.is_some()
    }

    /// When the oldest open period closes if no reading comes. Otherwise sensors that all fall silent would go unnoticed.
    pub fn deadline(&mut self) -> Option<Instant> {
        let (now, due) = self.assembler.due().filter(|_| self.follows_clock)?;
        let (since, reached) = *self.silent_since.get_or_insert_with(|| (Instant::now(), now));
        since.checked_add(Duration::from_nanos(due.abs_diff(reached)).max(SHORTEST_SILENCE))
    }

    pub fn follow_clock(&mut self) {
        if let Some((since, reached)) = self.silent_since {
            self.assembler.wait_until(reached.saturating_add(Time::from(since.elapsed()).0));
        }
    }

    /// The next closed frames for which there is room.
    pub fn admitted(&mut self) -> Option<(Arc<Frames>, Range<usize>)> {
        let shared = &self.shared;
        shared.counters.late_readings.add(self.assembler.take_late() as usize);
        let closed = self.backlog.take().or_else(|| Some((Arc::new(self.assembler.take_frames()?), 0)));
        let admitted = closed.and_then(|(frames, first)| {
            let end = first + shared.try_admit(frames.len() - first).map_or(0, |room| shared.occupy(room));
            if end < frames.len() && !shared.drops_newest(frames.len() - end) {
                self.backlog = Some((Arc::clone(&frames), end));
            }
            (end > first).then_some((frames, first..end))
        });
        // Producers go on once all that was closed while they waited is in as well.
        let is_behind = self.backlog.is_some() || self.is_behind && self.assembler.has_frames();
        if std::mem::replace(&mut self.is_behind, is_behind) != is_behind {
            shared.behind.send_replace(is_behind);
        }
        admitted
    }
}
