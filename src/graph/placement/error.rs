/// Why the hosts of a scenario do not fit a graph.
#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum PlacementError {
    #[error("{place}: {problem}")]
    Invalid { place: String, problem: String },
    #[error("{place}: {name:?} matches no {what}; there are {known}")]
    Unknown { place: String, what: &'static str, name: String, known: String },
    #[error("{what} is on both host {first} and host {second}")]
    Contested { what: String, first: String, second: String },
    #[error("node {node} is on no host; nodes = [\"rest\"] gives a host all nodes that are left")]
    Unplaced { node: String },
}

impl PlacementError {
    pub(crate) fn unknown<'a>(
        place: &str,
        what: &'static str,
        name: &str,
        known: impl IntoIterator<Item = &'a str>,
    ) -> Self {
        Self::Unknown { place: place.into(), what, name: name.into(), known: list_names(known) }
    }
}

/// The first few of some names, and how many more there are.
pub(crate) fn list_names<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    let mut names = names.into_iter();
    let shown = names.by_ref().take(8).collect::<Vec<_>>().join(", ");
    match names.count() {
        0 if shown.is_empty() => "none".into(),
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}
