use serde::Serialize;

/// A channel's expected value at some later row, and a band that holds nine in ten of its readings there.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Forecast {
    /// The expected value, or NaN before the channel's first reading.
    pub value: f64,
    /// The ends of the band, or NaN until some forecasts this far ahead have come due.
    pub low: f64,
    /// See `low`.
    pub high: f64,
}

impl Forecast {
    pub(super) const UNKNOWN: Self = Self { value: f64::NAN, low: f64::NAN, high: f64::NAN };
}
