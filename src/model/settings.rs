//! What a user chooses about a node, and what its place in the graph decides.

use serde::{Deserialize, Serialize};

use super::error::ModelError;

/// The index of one of a node's states.
pub type State = u16;

/// The most states that a node can have.
pub(crate) const MAX_STATES: usize = 1024;

/// A change of units: what was `x` is now `x * gain + shift`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Rescale {
    pub gain: f32,
    pub shift: f32,
}

/// How a node learns `Pr(s' | s, c)`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Predictor {
    /// By counting what followed what.
    #[default]
    Table,
    /// With a small recurrent network, which is slower and remembers further back.
    Recurrent,
    /// Not at all: the prior is uniform, and the node only clusters.
    None,
}

/// How a node learns.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Settings {
    /// How many patterns the node can tell apart.
    pub states: usize,
    /// How it learns which state follows which.
    pub transitions: Predictor,
    /// The least standard deviation of a state, in standardised units.
    pub resolution: f32,
    /// How many standard deviations from the nearest state an observation must lie to start a new one.
    pub novelty: f32,
    /// Whether wide states are split, so that every state is put to use. If not, only novelty starts a state.
    pub split: bool,
    /// Whether a novel observation always gets a state, in place of the one that has gone longest without winning. The node
    /// then remembers where its input has lately been, but its states do not keep their meaning.
    pub replace: bool,
    /// How many of its own latest frames a state averages over.
    pub memory: f32,
    /// How many pairs of state and advice the table counts for each parent. Unless set: 256 in a node of up to 16
    /// states, and 64 in a larger one. With 0 the table ignores advice.
    pub contexts: Option<usize>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            states: 16,
            transitions: Predictor::Table,
            resolution: 0.05,
            novelty: 3.0,
            split: true,
            replace: false,
            memory: 1000.0,
            contexts: None,
        }
    }
}

impl Settings {
    /// Checks that every setting is within its range.
    pub fn validate(&self) -> Result<(), ModelError> {
        let check = |name, valid: bool, allowed| valid.then_some(()).ok_or(ModelError::Setting { name, allowed });
        check("states", (1..=MAX_STATES).contains(&self.states), "from 1 to 1024")?;
        check("resolution", (1e-4..=1.0).contains(&self.resolution), "from 0.0001 to 1")?;
        check("novelty", (0.0..=1e3).contains(&self.novelty), "from 0 to 1000")?;
        check("memory", (2.0..=1e6).contains(&self.memory), "from 2 to 1000000")?;
        check("contexts", self.contexts.is_none_or(|pairs| pairs <= 65_536), "from 0 to 65536")
    }
}

/// The sizes of one node.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shape {
    /// The number of states, from 1 to 1,024.
    pub states: usize,
    /// The length of an observation.
    pub dimensions: usize,
    /// The number of states of each parent.
    pub advice: Vec<usize>,
    /// The source of the node's random choices.
    pub seed: u64,
}
