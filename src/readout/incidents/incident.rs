//! An incident as its readers see it.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::stream::Time;

/// Something that was wrong for a while, as it stands at one row.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Incident {
    /// From 1, in the order of opening. It counts on after a checkpoint.
    pub id: u64,
    /// Whether it opens or closes at this row.
    pub status: IncidentStatus,
    /// What is unusual. It may change while the incident is open.
    pub kind: IncidentKind,
    /// The name of the known fault that it matches.
    pub name: Option<Arc<str>>,
    /// Its first row.
    pub start: Moment,
    /// The last row so far with evidence of it. It closes some rows later, when that evidence has stayed away.
    pub end: Moment,
    /// The highest score from its start to its end.
    pub peak: f32,
    /// The row of that score.
    pub peak_row: u64,
    /// The node whose finding opened it. A silent sensor has none.
    pub node: Option<Arc<str>>,
    /// Its channels, strongest first. A gap has none.
    pub channels: Arc<[Deviation]>,
}

/// Where an incident stands at a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum IncidentStatus {
    /// It opens at this row.
    Opened,
    /// It opened before.
    Ongoing,
    /// It closes at this row, and no later result has it.
    Closed,
}

/// What is unusual in an incident. It displays and serialises in plain words.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum IncidentKind {
    /// A reading.
    #[serde(rename = "unusual value")]
    Value,
    /// The course of several readings, or how noisy they are.
    #[serde(rename = "unusual shape")]
    Shape,
    /// A known reading, given those of other channels.
    #[serde(rename = "unusual relation")]
    Relation,
    /// A known reading, given the time of day or week.
    #[serde(rename = "unusual time of day")]
    TimeOfDay,
    /// Rows are missing.
    #[serde(rename = "gap")]
    Gap,
    /// A channel has gone stale.
    #[serde(rename = "silent sensor")]
    Silence,
}

impl fmt::Display for IncidentKind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

/// A row and its time.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Moment {
    /// The position in the stream.
    pub row: u64,
    /// The frame's time, if it had one.
    pub time: Option<Time>,
    /// The frame's [stamp](crate::Frames::stamps), if it had one.
    pub stamp: Option<Arc<str>>,
}

/// One channel of an incident, where it was furthest from what was expected. A value that is not known is NaN.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Deviation {
    /// The channel's name. Where no one channel is to blame, as in an image, it is the name of the node.
    pub channel: Arc<str>,
    /// The reading.
    pub observed: f64,
    /// What the network expected in its place.
    pub expected: f64,
}
