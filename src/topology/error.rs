use crate::model::ModelError;

/// Why a description of a network does not make a graph.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum TopologyError {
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
    #[error("node {node:?}: {source}")]
    Model { node: String, source: ModelError },
    #[error("{place}: {problem}")]
    Settings { place: String, problem: String },
    #[error("there is no layer {layer} among {layers}, which count from 0")]
    Layer { layer: usize, layers: usize },
    #[error("grid: {0}")]
    Grid(String),
}

impl TopologyError {
    pub(crate) fn check_limit(what: &'static str, count: usize, limit: usize) -> Result<(), Self> {
        if count > limit { Err(Self::Limit { what, count, limit }) } else { Ok(()) }
    }
}

/// Why a network cannot take some input. The network itself carries on.
#[derive(Clone, Debug, thiserror::Error, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum FrameError {
    #[error("a frame has {found} values, but the network has {expected} channels")]
    Width { found: usize, expected: usize },
    #[error("{found} {what} do not fit {rows} frames")]
    Length { what: &'static str, found: usize, rows: usize },
    #[error("a pixel is not a whole number from 0 to 255; for other ranges, set `view = \"raw\"` under [grid]")]
    NotBytes,
    #[error("there is no channel named {0:?}")]
    UnknownChannel(String),
    #[error("readings need a period: set one with `Network::period`")]
    NoPeriod,
    #[error("labels need a classifier: turn it on with `Network::classify`")]
    NoClassifier,
}
