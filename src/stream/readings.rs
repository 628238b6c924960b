use std::time::Duration;

use serde::{Deserialize, Serialize};

/// The most periods that a grace time can span.
const MAX_GRACE: u32 = 10_000;

/// How several readings of a channel in one period become one value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Combine {
    /// The one with the latest time.
    #[default]
    Last,
    /// Their mean.
    Mean,
    /// The largest.
    Max,
}

/// How readings become frames: the `[readings]` table of the configuration.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Readings {
    /// The time that one frame covers. Without it, a network takes whole frames only.
    #[serde(with = "humantime_serde")]
    pub period: Option<Duration>,
    /// How long after its end a period still takes readings. By default one period, and more while readings lag.
    #[serde(with = "humantime_serde")]
    pub grace: Option<Duration>,
    /// What a frame holds where a channel has several readings.
    pub combine: Combine,
    /// The readings are history, so only their own times close a period, never the clock.
    pub historic: bool,
    /// A channel that seems to report only on change keeps its value through the periods in which it is silent.
    pub hold: bool,
    /// If more readings are due in the last period when the stream ends, the open periods give no frames. They go into
    /// the last checkpoint, for the next run to complete.
    pub keep_open: bool,
}

impl Readings {
    pub(crate) fn problem(&self) -> Option<&'static str> {
        let period = self.period?;
        if period.is_zero() {
            Some("the period must be above zero")
        } else if self.grace.is_some_and(|grace| grace > period.saturating_mul(MAX_GRACE)) {
            Some("the grace time is over the limit of 10,000 periods")
        } else {
            None
        }
    }
}
