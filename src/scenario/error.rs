use std::fmt::Display;

use crate::graph::PlacementError;

/// Why a scenario cannot be read, or does not fit a network or its input.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ScenarioError {
    /// The scenario is at fault. The text names the place and the cause.
    #[error("{0}")]
    Invalid(String),
    /// The network is.
    #[error(transparent)]
    Network(#[from] crate::Error),
}

impl From<PlacementError> for ScenarioError {
    fn from(error: PlacementError) -> Self {
        Self::Invalid(error.to_string())
    }
}

impl From<ScenarioError> for crate::Error {
    fn from(error: ScenarioError) -> Self {
        match error {
            ScenarioError::Invalid(problem) => Self::Config(problem),
            ScenarioError::Network(error) => error,
        }
    }
}

impl ScenarioError {
    pub(crate) fn invalid(place: impl Display, problem: impl Display) -> Self {
        Self::Invalid(format!("{place}: {problem}"))
    }

    pub(super) fn setting(key: &str, problem: impl Display) -> Self {
        Self::invalid(format_args!("cannot set {key}"), problem)
    }

    pub(super) fn syntax(error: impl Display) -> Self {
        Self::Invalid(error.to_string().trim_end().into())
    }
}
