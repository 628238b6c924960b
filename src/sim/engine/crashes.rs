use super::cluster::Cluster;
use super::event_queue::NEVER;
use crate::graph::NodeId;
use crate::runtime::{Nanos, Plan};

/// The times at which a node's host may go down or come back, latest first.
pub(crate) struct CrashSchedule(Vec<(Nanos, NodeId)>);

impl CrashSchedule {
    pub fn new(cluster: &Cluster, plan: &Plan) -> Self {
        let windows = |node| cluster.hosts[cluster.host(node)].down.iter().map(move |window| (window, node));
        let windows = (0..plan.collector()).flat_map(windows);
        let mut changes: Vec<_> = windows.flat_map(|(down, node)| [(down.start, node), (down.end, node)]).collect();
        changes.sort_unstable_by(|a, b| b.cmp(a));
        Self(changes)
    }

    #[inline]
    pub fn next_time(&self) -> Nanos {
        self.0.last().map_or(NEVER, |&(time, _)| time)
    }

    /// A node whose change is due.
    #[inline]
    pub fn take(&mut self, now: Nanos) -> Option<NodeId> {
        self.0.pop_if(|(time, _)| *time <= now).map(|(_, node)| node)
    }
}
