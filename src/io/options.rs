use super::Decimal;

/// What the user knows about an input. Names match in any letter case.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// The time column.
    pub time: Option<String>,
    /// The column of class labels.
    pub label: Option<String>,
    /// If any: the channels, and no others.
    pub channels: Vec<String>,
    /// Columns or channels to leave out.
    pub ignore: Vec<String>,
    /// The channels of a saved model, which are channels whatever they look like.
    pub known: Vec<String>,
    /// The decimal mark, for numbers such as `1,234` that do not show it.
    pub decimal: Option<Decimal>,
    /// The caller sorts values into periods by their times. Single readings then stay single, in
    /// [`Block::channels`](super::Block::channels), and a first time that could mean two things is refused.
    pub by_period: bool,
}

impl Options {
    pub(super) fn names_columns(&self) -> bool {
        self.time.is_some() || self.label.is_some() || !self.channels.is_empty() || !self.ignore.is_empty()
    }
}
