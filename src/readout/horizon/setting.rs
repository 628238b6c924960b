use std::str::FromStr;
use std::time::Duration;

use humantime_serde::re::humantime;
use serde::{Deserialize, Serialize};

/// How far ahead to forecast. It parses from `"24"` or `"6h"`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged, expecting = "expected a number of rows, or a duration such as \"6h\"")]
#[non_exhaustive]
pub enum Horizon {
    /// From 1 to 100,000 rows.
    Rows(u32),
    /// The rows that come in this time at the stream's usual rate, within the same limits.
    Time(#[serde(with = "humantime_serde")] Duration),
}

impl Horizon {
    pub(crate) const MAX_ROWS: u32 = 100_000;

    pub(crate) fn problem(self) -> Option<&'static str> {
        matches!(self, Self::Rows(0 | 100_001..) | Self::Time(Duration::ZERO))
            .then_some("horizon must be from 1 to 100,000 rows")
    }
}

impl From<u32> for Horizon {
    fn from(rows: u32) -> Self {
        Self::Rows(rows)
    }
}

impl From<Duration> for Horizon {
    fn from(span: Duration) -> Self {
        Self::Time(span)
    }
}

impl FromStr for Horizon {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parsed = text.parse().map(Self::Rows).or_else(|_| humantime::parse_duration(text).map(Self::Time));
        parsed.or(Err("expected from 1 to 100,000 rows, or a duration such as 6h"))
    }
}
