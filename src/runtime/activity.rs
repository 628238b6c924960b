//! What a monitor sees of a node.

use std::collections::VecDeque;

use crate::graph::NodeId;
use crate::model::{Insight, State};

/// The usual surprise is the median of this many readings. A young node's surprise would swamp a mean.
const REMEMBERED: usize = 63;

/// What one node has done since the network started, from [`Control::activity`](crate::Control::activity) or
/// [`Sequential::activity`](crate::Sequential::activity).
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
#[non_exhaustive]
pub struct NodeActivity {
    /// Which node it is.
    pub node: NodeId,
    /// The messages that it has sent up, to all its parents or to the output.
    pub beliefs_sent: u64,
    /// The messages that it has sent down, to all its children.
    pub advice_sent: u64,
    /// The rows that have reached it and that it has yet to pass on.
    pub queued: u64,
    /// One of the latest rows that it observed, if there has been one.
    pub latest: Option<NodeReading>,
}

/// A node's side of one row.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
#[non_exhaustive]
pub struct NodeReading {
    /// The row.
    pub row: u64,
    /// The node's most probable state.
    pub state: State,
    /// Its surprise, in nats.
    pub surprise: f32,
    /// The median of that over its last readings.
    pub usual_surprise: f32,
    /// Each parent's advice. Empty for a node that learns no transitions, which advice cannot change.
    pub advice: Vec<Option<State>>,
    /// How many rows old the oldest advice was.
    pub advice_age: Option<u64>,
    /// The surprise less what it would have been without advice.
    pub advice_effect: f32,
}

/// The last readings of one node.
#[derive(Clone, Default)]
pub(super) struct NodeReadings {
    latest: Option<NodeReading>,
    surprises: VecDeque<f32>,
}

impl NodeReadings {
    pub fn add(&mut self, row: u64, insight: &Insight, advice_age: Option<u64>) {
        let &Insight { believed: (state, _), surprise, advice_effect, .. } = insight;
        if self.surprises.len() == REMEMBERED {
            self.surprises.pop_front();
        }
        self.surprises.push_back(surprise);
        let (advice, usual_surprise) = (insight.advice.to_vec(), f32::NAN);
        self.latest = Some(NodeReading { row, state, surprise, usual_surprise, advice, advice_age, advice_effect });
    }

    pub fn latest(&self) -> Option<NodeReading> {
        let (latest, mut surprises) = (self.latest.clone()?, Vec::from(self.surprises.clone()));
        let middle = (surprises.len() - 1) / 2;
        Some(NodeReading { usual_surprise: *surprises.select_nth_unstable_by(middle, f32::total_cmp).1, ..latest })
    }
}
