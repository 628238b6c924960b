use super::Decimal;
use crate::Time;

/// What the user knows about an input. Names match in any letter case.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Options {
    /// The time column.
    pub time: Option<String>,
    /// The column of class labels.
    pub label: Option<String>,
    /// If any: the channels, and no others.
    pub channels: Vec<String>,
    /// Columns or channels to leave out, by name or by a pattern with `*` and `?`.
    pub ignore: Vec<String>,
    /// If any: the columns that tell series apart, and no others.
    pub series: Vec<String>,
    /// The column that names each row's [asset](super::Block::assets). For MQTT it stands for the first wildcard of the
    /// filter, or is the number of a topic's segment, from 1.
    pub by: Option<String>,
    /// More words or numbers that stand for a missing value.
    pub missing: Vec<String>,
    /// The WHATWG label of a legacy encoding, such as `windows-1252`.
    pub encoding: Option<String>,
    /// A stream's channels may grow, through [`Block::joined`](super::Block::joined). Otherwise a late one is an error.
    #[doc(hidden)]
    pub growing: bool,
    /// The first and the last time of a saved model, from which unclear dates and times of day go on.
    #[doc(hidden)]
    pub known_times: Option<[Time; 2]>,
    /// The channels of a saved model, which are channels whatever they look like.
    pub known: Vec<String>,
    /// The decimal mark, for numbers such as `1,234` that do not show it.
    pub decimal: Option<Decimal>,
    /// The caller sorts values into periods by their times. Single readings then stay single, in
    /// [`Block::channels`](super::Block::channels), and a first time that could mean two things is refused.
    #[doc(hidden)]
    pub by_period: bool,
}

impl Options {
    pub(super) fn names_columns(&self) -> bool {
        self.time.is_some()
            || self.by.is_some()
            || self.label.is_some()
            || [&self.channels, &self.ignore, &self.series].iter().any(|names| !names.is_empty())
    }
}
