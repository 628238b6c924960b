use std::time::Duration;

/// Links and silences count time in these, so a process that was itself suspended sees no silence.
pub const TICK: Duration = Duration::from_millis(200);
/// How long a worker may be silent by default.
pub const SILENCE: Duration = Duration::from_secs(5);
/// The server may be unreachable for this many times the allowed silence.
pub const OUTAGE_FACTOR: u32 = 6;
/// A worker asks for the run's time once in this many ticks.
pub const PING_TICKS: u32 = 8;
/// How often a run under the free schedule saves the state that workers come back with, by default.
pub const SNAPSHOT_PERIOD: Duration = Duration::from_secs(60);

/// The nearest silence to the `wanted` one that is from a second to a day.
pub fn allowed_silence(wanted: Duration) -> Duration {
    wanted.clamp(Duration::from_secs(1), Duration::from_secs(24 * 3600))
}

/// The whole ticks in a time.
pub(super) fn ticks(time: Duration) -> u64 {
    (time.as_millis() / TICK.as_millis()) as u64
}
