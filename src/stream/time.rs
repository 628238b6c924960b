use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

/// A moment, in nanoseconds from any fixed origin. System times count from the Unix epoch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Time(pub i64);

/// A moment, and the seconds by which the clock of its place is ahead of UTC.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct LocalTime {
    pub time: Time,
    pub offset: i32,
}

impl From<Duration> for Time {
    fn from(since_origin: Duration) -> Self {
        Self(since_origin.as_nanos().try_into().unwrap_or(i64::MAX))
    }
}

impl From<SystemTime> for Time {
    fn from(time: SystemTime) -> Self {
        match time.duration_since(SystemTime::UNIX_EPOCH) {
            Ok(after) => after.into(),
            Err(before) => Self(-Self::from(before.duration()).0),
        }
    }
}

impl From<Time> for SystemTime {
    fn from(Time(nanos): Time) -> Self {
        let distance = Duration::from_nanos(nanos.unsigned_abs());
        if nanos < 0 { Self::UNIX_EPOCH - distance } else { Self::UNIX_EPOCH + distance }
    }
}
