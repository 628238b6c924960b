//! Quantities that are written with a unit, such as `"40ms"`.

use std::time::Duration;

use humantime_serde::re::humantime::parse_duration;
use serde::{Deserialize, Serialize, Serializer};

use crate::runtime::Nanos;

/// A year. Sums of many such intervals still fit the clock.
const LONGEST: Duration = Duration::from_secs(366 * 86_400);

/// Reads a number and one of `units`, each of which comes with its factor.
fn quantity(text: &str, units: &[(&str, f64)]) -> Result<f64, String> {
    let number = text.trim().trim_end_matches(|c: char| c.is_alphabetic() || c == '/');
    let unit = &text.trim()[number.len()..];
    let factor = units.iter().find(|(name, _)| *name == unit).map(|(_, factor)| factor);
    match (number.trim().parse::<f64>(), factor) {
        (Ok(number), Some(factor)) if (number * factor).is_finite() => Ok(number * factor),
        _ => {
            let names: Vec<&str> = units.iter().map(|(name, _)| *name).collect();
            Err(format!("{text:?} is not a number followed by one of the units {}", names.join(", ")))
        }
    }
}

fn at_least(least: f64, text: &str, units: &[(&str, f64)]) -> Result<f64, String> {
    Some(quantity(text, units)?).filter(|value| *value >= least).ok_or_else(|| format!("{text:?} is too small"))
}

/// Signed nanoseconds, in the syntax of every other duration in a configuration.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Offset(pub i64);

impl TryFrom<String> for Offset {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let (sign, length) = text.trim().strip_prefix('-').map_or((1, text.trim_start_matches('+')), |rest| (-1, rest));
        match parse_duration(length).map_err(|error| format!("{text:?} is not a time such as \"40ms\": {error}"))? {
            length if length > LONGEST => Err(format!("{text:?} is over the limit of a year")),
            length => Ok(Self(sign * length.as_nanos() as i64)),
        }
    }
}

/// A length of time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Interval(pub Nanos);

impl TryFrom<String> for Interval {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        Offset::try_from(text.clone())?.0.try_into().map(Self).map_err(|_| format!("{text:?} is negative"))
    }
}

impl From<Duration> for Interval {
    fn from(length: Duration) -> Self {
        Self(length.as_nanos().try_into().unwrap_or(Nanos::MAX))
    }
}

/// How often frames come.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub(crate) enum Rate {
    Hertz(f64),
    /// As fast as the network takes them.
    Max,
}

impl TryFrom<String> for Rate {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match text.as_str() {
            "max" => Ok(Self::Max),
            _ => at_least(1e-6, &text, &[("Hz", 1.0), ("kHz", 1e3), ("MHz", 1e6)]).map(Self::Hertz),
        }
    }
}

/// Bits per second.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Bandwidth(pub f64);

impl TryFrom<String> for Bandwidth {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let bits = [("bit/s", 1.0), ("kbit/s", 1e3), ("Mbit/s", 1e6), ("Gbit/s", 1e9)];
        at_least(1.0, &text, &[bits, [("B/s", 8.0), ("kB/s", 8e3), ("MB/s", 8e6), ("GB/s", 8e9)]].concat()).map(Self)
    }
}

/// How much faster than true time a clock runs, in parts per billion.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Drift(pub i64);

impl TryFrom<String> for Drift {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match quantity(&text, &[("ppb", 1.0), ("ppm", 1e3)])? {
            parts if parts.abs() > 1e8 => Err(format!("{text:?} is over the limit of 100000ppm")),
            parts => Ok(Self(parts.round() as i64)),
        }
    }
}

/// An energy.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Joules(pub f64);

impl TryFrom<String> for Joules {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let units = [("nJ", 1e-9), ("uJ", 1e-6), ("µJ", 1e-6), ("mJ", 1e-3), ("J", 1.0), ("mWh", 3.6), ("Wh", 3600.0)];
        at_least(0.0, &text, &units).map(Self)
    }
}

/// A power.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Watts(pub f64);

impl TryFrom<String> for Watts {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        at_least(0.0, &text, &[("uW", 1e-6), ("µW", 1e-6), ("mW", 1e-3), ("W", 1.0)]).map(Self)
    }
}

macro_rules! serialize_with_unit {
    ($($quantity:ty => $unit:literal),*) => {$(
        impl Serialize for $quantity {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(&format_args!("{}{}", self.0, $unit))
            }
        }
    )*};
}

serialize_with_unit!(Offset => "ns", Interval => "ns", Bandwidth => "bit/s", Drift => "ppb", Joules => "J", Watts => "W");

impl Serialize for Rate {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Hertz(rate) => serializer.collect_str(&format_args!("{rate}Hz")),
            Self::Max => serializer.serialize_str("max"),
        }
    }
}
