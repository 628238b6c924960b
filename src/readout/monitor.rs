use serde::{Deserialize, Serialize};

use super::{AlarmSettings, Summary, Suspect};
use crate::model::{Node, Step};
use crate::topology::{NodeId, NodeSpec, Viewer};

/// All that a node knows about a frame that it has observed and not yet learned.
pub(crate) struct Evidence<'a> {
    pub id: NodeId,
    /// A leaf's channels and their values.
    pub channels: &'a [usize],
    pub values: &'a [f64],
    pub viewer: &'a Viewer,
    pub node: &'a Node,
    pub step: Step,
    pub learning: bool,
}

/// Judges one node's surprise against its own past.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Monitor {
    count: f32,
    usual: f32,
}

impl Monitor {
    pub fn new(_spec: &NodeSpec) -> Self {
        Self::default()
    }

    /// Adds this node to the `summary` of its children, and returns the weight with which to learn the frame.
    pub fn assess(&mut self, evidence: &Evidence<'_>, _settings: &AlarmSettings, summary: &mut Summary) -> f32 {
        let surprise = evidence.step.surprise;
        summary.surprise += surprise;
        if let (Some(&channel), true) = (evidence.channels.first(), evidence.step.observed) {
            summary.accuse(Suspect {
                contribution: surprise - self.usual,
                node: evidence.id as u32,
                channel: channel as u32,
                observed: evidence.values[0],
                expected: evidence.viewer.value(0, |dimension| evidence.node.expected(dimension)),
            });
            if evidence.learning {
                self.count = (self.count + 1.0).min(1000.0);
                self.usual += (surprise - self.usual) / self.count;
            }
        }
        1.0
    }

    /// Forgets the recent past, at a break in the stream.
    pub fn reset(&mut self) {}

    /// Takes the present as normal.
    pub fn accept(&mut self) {
        self.count = 0.0;
    }
}
