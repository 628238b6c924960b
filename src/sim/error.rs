/// Why a scenario cannot be read, or does not fit a network or its input.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum ScenarioError {
    #[error("{0}")]
    Syntax(String),
    #[error("cannot set {key}: {problem}")]
    Setting { key: String, problem: String },
    #[error("{place}: {problem}")]
    Invalid { place: String, problem: String },
    #[error("{place}: {name:?} matches no {what}; there are {known}")]
    Unknown { place: String, what: &'static str, name: String, known: String },
    #[error("{what} is on both host {first} and host {second}")]
    Contested { what: String, first: String, second: String },
    #[error("node {node} is on no host; nodes = [\"rest\"] gives a host all nodes that are left")]
    Unplaced { node: String },
    #[error("the input has no times, so the scenario needs a rate, such as rate = \"50Hz\"")]
    NoRate,
    #[error(transparent)]
    Network(#[from] crate::Error),
}

impl ScenarioError {
    pub(super) fn invalid(place: impl Into<String>, problem: impl Into<String>) -> Self {
        Self::Invalid { place: place.into(), problem: problem.into() }
    }

    pub(super) fn unknown<'a>(
        place: &str,
        what: &'static str,
        name: &str,
        known: impl IntoIterator<Item = &'a str>,
    ) -> Self {
        Self::Unknown { place: place.into(), what, name: name.into(), known: list(known) }
    }
}

/// The first few of some names, and how many more there are.
pub(super) fn list<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    let mut names = names.into_iter();
    let shown = names.by_ref().take(8).collect::<Vec<_>>().join(", ");
    match names.count() {
        0 if shown.is_empty() => "none".into(),
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}
