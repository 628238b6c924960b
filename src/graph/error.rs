use crate::model::ModelError;

/// Why a description of a network does not make a graph.
#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum GraphError {
    #[error("a network needs at least one channel and one node")]
    Empty,
    #[error("{count} {what} is over the limit of {limit}")]
    Limit { what: &'static str, count: usize, limit: usize },
    #[error("two {what} are named {name:?}")]
    Duplicate { what: &'static str, name: String },
    #[error("node {node:?} lists {name:?}, which is not one of the {what}")]
    Unknown { node: String, what: &'static str, name: String },
    #[error("node {node:?} {problem}")]
    Node { node: String, problem: &'static str },
    #[error("node {node:?} has the view {view:?}, which {problem}")]
    View { node: String, view: &'static str, problem: &'static str },
    #[error("node {node:?}: {source}")]
    Model { node: String, source: ModelError },
    #[error("{place}: {problem}")]
    Settings { place: String, problem: String },
    #[error("there is no layer {layer} among {layers}, which count from 0")]
    Layer { layer: usize, layers: usize },
    #[error("context: {0}")]
    Context(String),
    #[error("grid: {0}")]
    Grid(String),
    #[error("{0}")]
    Mismatch(String),
}

impl GraphError {
    pub(crate) fn check_limit(what: &'static str, count: usize, limit: usize) -> Result<(), Self> {
        if count > limit { Err(Self::Limit { what, count, limit }) } else { Ok(()) }
    }
}
