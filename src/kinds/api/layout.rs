//! What is fixed about a node before it runs.

/// A node's place in its graph.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Inputs<'a> {
    /// The number of channels that a leaf reads. It is 0 for a parent.
    pub channels: usize,
    /// The children whose messages a parent [reads](super::Kind::reads), in order.
    pub children: &'a [Child],
    /// The node's height, from 0 for a leaf.
    pub layer: usize,
    /// The number of channels in the whole network.
    pub network_channels: usize,
    /// The column of a frame for each of a leaf's channels. Only known to [`Kind::new`](super::Kind::new).
    pub(crate) columns: &'a [u32],
    /// Whether each of them is context. Only known there too.
    pub(crate) context: &'a [bool],
}

impl Inputs<'_> {
    /// The length of the children's messages side by side.
    pub fn message_len(&self) -> usize {
        self.children.iter().map(|child| child.message).sum()
    }

    /// The number of channels, or the error for a node that is no leaf.
    pub(crate) fn leaf_channels(&self) -> Result<usize, &'static str> {
        if self.layer == 0 { Ok(self.channels) } else { Err("takes channels, not children") }
    }

    /// [`message_len`](Self::message_len), or the error for a leaf.
    pub(crate) fn parent_message_len(&self) -> Result<usize, &'static str> {
        if self.layer > 0 { Ok(self.message_len()) } else { Err("takes children, not channels") }
    }
}

/// A child, as its parent sees it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Child {
    /// The [name](super::Kind::NAME) of its kind.
    pub kind: &'static str,
    /// The length of its message.
    pub message: usize,
    /// Its [`Layout::poolable`].
    pub(crate) poolable: bool,
}

/// How a node's surprise reaches the score.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Scoring {
    /// It does not, nor does it add to the network's surprise.
    None,
    /// By how far it lies above its own running mean. A cause names the first channel of a leaf, or else the node.
    #[default]
    Surprise,
    /// Through [`Kind::report`](super::Kind::report).
    Custom,
}

/// The sizes of a node, and its part in the results.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Layout {
    /// The length of an observation.
    pub dimensions: usize,
    /// The length of what [`Kind::message`](super::Kind::message) writes, from 1 to 65,536. By default a node sends its belief.
    pub message: Option<usize>,
    /// How the node is scored. A scored leaf of an image is always scored as a patch of it.
    pub scoring: Scoring,
    /// Whether the node needs [`Frame::time`](super::Frame::time).
    pub reads_time: bool,
    /// Whether a leaf forecasts its channels, through [`Kind::value`](super::Kind::value).
    pub forecasts: bool,
    /// Whether its states keep their meaning, so that a `pooled` parent can average its belief over time.
    pub poolable: bool,
    /// The weight that the classifier gives to its belief averaged over time, or 0.
    pub(crate) pooled_feature: f32,
    /// Whether the classifier also reads its belief at the present frame.
    pub(crate) present_feature: bool,
    /// Whether the kind keeps the states, and its observation is the log-likelihood of each.
    pub(crate) own_states: bool,
}

impl Layout {
    /// A node that is scored by its surprise, sends its belief, and can be pooled by parents and by the classifier.
    pub fn new(dimensions: usize) -> Self {
        Self {
            dimensions,
            message: None,
            scoring: Scoring::Surprise,
            reads_time: false,
            forecasts: false,
            poolable: true,
            pooled_feature: 1.0,
            present_feature: false,
            own_states: false,
        }
    }

    /// A node whose kind keeps its states and scores it. Those states are replaced freely, so nothing pools them.
    pub(crate) fn with_own_states() -> Self {
        Self { own_states: true, scoring: Scoring::Custom, poolable: false, pooled_feature: 0.0, ..Self::new(1) }
    }
}
