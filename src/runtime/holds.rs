//! How long hosts hold their messages, and how much longer the tasks above them wait for that.

use serde::{Deserialize, Serialize};

use super::clock::Nanos;
use crate::graph::{Graph, NodeId};

/// Empty where nothing is held.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Holds {
    /// For each node.
    own: Vec<Nanos>,
    /// For each node and the collector, the longest hold on any way to it.
    below: Vec<Nanos>,
    /// The same for the holds on readings alone, which no alarm cuts short.
    readings: Vec<Nanos>,
}

impl Holds {
    /// From the hold on the readings of each leaf, and that on the output of each node.
    pub fn new(graph: &Graph, readings: impl Fn(NodeId) -> Nanos, output: impl Fn(NodeId) -> Nanos) -> Self {
        let nodes = graph.nodes().len();
        let mut holds = Self { own: (0..nodes).map(output).collect(), ..Self::default() };
        for address in 0..=nodes {
            let children = graph.nodes().get(address).map_or(graph.roots(), |node| &node.children);
            // Every hold counts from a frame's own time, so those on one way do not add up.
            let on_readings =
                children.iter().map(|&child| holds.readings[child]).max().unwrap_or_else(|| readings(address));
            let longest = children.iter().map(|&child| holds.own[child].max(holds.below[child])).max();
            holds.readings.push(on_readings);
            holds.below.push(longest.unwrap_or(on_readings));
        }
        holds
    }

    /// How long a node holds its output.
    pub fn own(&self, node: NodeId) -> Nanos {
        self.own.get(node).copied().unwrap_or(0)
    }

    /// How long the input of a task may be held.
    pub fn below(&self, address: NodeId) -> Nanos {
        self.below.get(address).copied().unwrap_or(0)
    }

    /// How long it may be held even if it raises an alarm.
    pub fn on_readings(&self, address: NodeId) -> Nanos {
        self.readings.get(address).copied().unwrap_or(0)
    }
}
