use std::time::Duration;

use crate::remote::transport::TICK;

/// How long a run waits before it first says that it does. Each time after that it waits twice as long.
const FIRST_NOTICE: Duration = Duration::from_secs(10);

/// Notices that a run waits and gets nothing.
#[derive(Default)]
pub struct Progress {
    results: u64,
    waited: Duration,
    notices: u32,
}

impl Progress {
    /// Counts a tick. Returns how long the run has been waiting for its next result, if it is time to say so.
    pub fn tick(&mut self, results: u64, is_waiting: bool) -> Option<Duration> {
        if results != self.results || !is_waiting {
            *self = Self { results, ..Self::default() };
        }
        self.waited += TICK;
        let is_due = self.waited >= FIRST_NOTICE.saturating_mul(2_u32.saturating_pow(self.notices));
        self.notices += u32::from(is_due);
        is_due.then_some(self.waited)
    }
}
