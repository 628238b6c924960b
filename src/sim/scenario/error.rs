use crate::graph::PlacementError;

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
    #[error("{0}")]
    Placement(String),
    #[error("the input has no times, so the scenario needs a rate, such as rate = \"50Hz\"")]
    NoRate,
    #[error(transparent)]
    Network(#[from] crate::Error),
}

impl From<PlacementError> for ScenarioError {
    fn from(error: PlacementError) -> Self {
        Self::Placement(error.to_string())
    }
}

impl ScenarioError {
    pub(crate) fn invalid(place: impl Into<String>, problem: impl Into<String>) -> Self {
        Self::Invalid { place: place.into(), problem: problem.into() }
    }
}
