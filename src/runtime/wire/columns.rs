use std::ops::Range;

use crate::graph::NodeId;
use crate::runtime::plan::Plan;

/// The columns of the input that one host's leaves read. A frame travels to a host once, and with these alone.
#[derive(Clone, Debug, Default)]
pub(crate) struct ColumnSubset {
    /// Neighbouring columns are copied together.
    pub(super) runs: Vec<Range<usize>>,
    pub(super) width: usize,
    /// Whether the times of frames travel too.
    pub(super) timed: bool,
    /// Whether their stamps do, which only the free schedule reads.
    pub(super) has_deadlines: bool,
}

impl ColumnSubset {
    /// The columns that any of `nodes` reads.
    pub fn new(plan: &Plan, nodes: impl IntoIterator<Item = NodeId>) -> Self {
        Self::of_channels(plan, nodes.into_iter().flat_map(|node| &plan.graph.nodes()[node].channels).copied())
    }

    /// The columns of some of the graph's channels.
    pub fn of_channels(plan: &Plan, channels: impl IntoIterator<Item = usize>) -> Self {
        let mut columns: Vec<usize> = channels.into_iter().map(|channel| plan.columns[channel] as usize).collect();
        columns.retain(|&column| column < plan.input.count());
        columns.sort_unstable();
        columns.dedup();
        let runs = columns.chunk_by(|a, b| a + 1 == *b).map(|run| run[0]..run[0] + run.len()).collect();
        Self { runs, width: columns.len(), timed: plan.feeds_times, has_deadlines: plan.is_free() }
    }

    /// Makes `plan` look for each channel where the frames of this subset have it.
    pub fn narrow(&self, plan: &mut Plan) {
        let kept: Vec<usize> = self.runs.iter().cloned().flatten().collect();
        for column in &mut plan.columns {
            *column = kept.binary_search(&(*column as usize)).map_or(u32::MAX, |position| position as u32);
        }
    }
}
