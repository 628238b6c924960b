use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use humantime_serde::re::humantime;
use serde::{Deserialize, Serialize};

/// When to raise an alarm: the `[alarm]` table of the configuration.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct AlarmSettings {
    /// The most false alarms that a healthy stream is to raise, over all its channels.
    pub false_alarms: FalseAlarms,
    /// Above 1 for more alarms, below 1 for fewer. At 2, half the surprise is enough.
    pub sensitivity: f32,
    /// For how many frames the stream must stay abnormal before the alarm is raised. The default is 1: at once.
    pub min_duration: u32,
    /// After how many frames a lasting change counts as normal. By default as many as were learned before it, up to 20,000.
    pub normal_after: Option<u32>,
    /// `min_duration` as a time, which takes its place.
    #[serde(with = "humantime_serde")]
    pub min_time: Option<Duration>,
    /// `normal_after` as a time, which takes its place.
    #[serde(with = "humantime_serde")]
    pub normal_time: Option<Duration>,
}

impl Default for AlarmSettings {
    fn default() -> Self {
        Self {
            false_alarms: FalseAlarms::PerRows(50_000),
            sensitivity: 1.0,
            min_duration: 1,
            normal_after: None,
            min_time: None,
            normal_time: None,
        }
    }
}

impl AlarmSettings {
    pub(crate) fn problem(&self) -> Option<&'static str> {
        if !(self.sensitivity > 0.0 && self.sensitivity.is_finite()) {
            Some("sensitivity must be above zero")
        } else if matches!(self.false_alarms, FalseAlarms::PerRows(0) | FalseAlarms::PerTime(Duration::ZERO)) {
            Some("false_alarms must allow at most one in a row")
        } else {
            (self.min_duration == 0).then_some("min_duration must be at least 1")
        }
    }

    /// Whether a count of rows is given as a time.
    pub(crate) fn has_durations(&self) -> bool {
        self.min_time.or(self.normal_time).is_some()
    }

    pub(crate) fn needs_time(&self) -> bool {
        matches!(self.false_alarms, FalseAlarms::PerTime(_))
    }
}

/// [`AlarmSettings`] with every time turned into rows, as they travel to the nodes when they change during a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct AlarmRows {
    false_alarms: u64,
    /// Its bits.
    sensitivity: u32,
    min_duration: u32,
    normal_after: Option<u32>,
}

impl AlarmRows {
    /// `rows` gives the rows in a time, once that is known.
    pub fn new(settings: &AlarmSettings, rows: impl Fn(Duration) -> Option<u32>) -> Option<Self> {
        let either = |time: Option<Duration>, count| time.map_or(Some(count), |time| rows(time).map(Some));
        Some(Self {
            false_alarms: match settings.false_alarms {
                FalseAlarms::PerRows(rows) => rows,
                FalseAlarms::PerTime(time) => rows(time)?.into(),
            },
            sensitivity: settings.sensitivity.to_bits(),
            min_duration: either(settings.min_time, Some(settings.min_duration))??,
            normal_after: either(settings.normal_time, settings.normal_after)?,
        })
    }
}

impl From<AlarmRows> for AlarmSettings {
    fn from(AlarmRows { false_alarms, sensitivity, min_duration, normal_after }: AlarmRows) -> Self {
        let (false_alarms, sensitivity) = (FalseAlarms::PerRows(false_alarms), f32::from_bits(sensitivity));
        Self { false_alarms, sensitivity, min_duration, normal_after, ..Self::default() }
    }
}

/// A budget of one false alarm in so many rows, or in so much time. It parses from `"1/20000 rows"`, `"2/week"` or `"1/12h"`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
#[non_exhaustive]
pub enum FalseAlarms {
    /// One in so many rows.
    PerRows(u64),
    /// One in so much time, by the times of the frames.
    PerTime(Duration),
}

impl FromStr for FalseAlarms {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parse = || {
            let (count, span) = text.split_once('/')?;
            let (count, span) =
                (count.trim().parse::<f64>().ok().filter(|&count| count > 0.0)?, span.trim().to_lowercase());
            if let Ok(rows) = span.trim_end_matches("rows").trim_end().replace([',', '_'], "").parse::<u64>() {
                return Some(Self::PerRows((rows as f64 / count) as u64));
            }
            let one = if span.starts_with(char::is_alphabetic) { "1" } else { "" };
            let seconds = humantime::parse_duration(&format!("{one}{span}")).ok()?.as_secs_f64();
            Duration::try_from_secs_f64(seconds / count).ok().map(Self::PerTime)
        };
        parse().ok_or_else(|| format!("expected a budget such as \"1/week\" or \"1/20000 rows\", not {text:?}"))
    }
}

impl fmt::Display for FalseAlarms {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::PerRows(rows) => write!(formatter, "1/{rows} rows"),
            Self::PerTime(period) => write!(formatter, "1/{}", humantime::format_duration(period)),
        }
    }
}

impl TryFrom<String> for FalseAlarms {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<FalseAlarms> for String {
    fn from(budget: FalseAlarms) -> Self {
        budget.to_string()
    }
}
