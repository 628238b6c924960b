use std::sync::Arc;

use tokio::sync::mpsc;

use super::control::{HostMap, RUN};
use crate::graph::NodeId;
use crate::runtime::packets::Lane;
use crate::runtime::wire;
use crate::runtime::wire::{ColumnSubset, Malformed, Received};
use crate::runtime::{Batch, Links, Message, Uplink};
use crate::store::NodeRecord;

/// Turns what this process's tasks send into bytes for the right host, and other hosts' bytes into messages for them.
pub struct Routes {
    pub links: Arc<Links>,
    pub uplink: Uplink,
    pub host_map: HostMap,
    pub here: usize,
    /// At a worker, its columns and the queue for its leaves.
    pub fed: Option<(ColumnSubset, mpsc::Sender<Arc<Batch>>)>,
    /// At the run, the workers that it feeds, with their columns.
    pub feeds: Vec<(usize, ColumnSubset)>,
    /// Where a worker may come back, the last state that each node saved. Empty elsewhere.
    pub saved: Vec<Option<NodeRecord>>,
}

impl Routes {
    /// Calls `post` for each host that the message is for, with its lane and a function that encodes it.
    pub fn send(&self, to: NodeId, message: &Message, mut post: impl FnMut(usize, Lane, &dyn Fn(&mut Vec<u8>))) {
        let plan = &self.links.shared.plan;
        let lane = Lane::of(plan, message);
        match message {
            Message::Up(_, batch) if to == plan.source() => {
                for (host, columns) in &self.feeds {
                    post(*host, lane, &|bytes| wire::encode_feed(columns, batch, bytes));
                }
            }
            _ => post(self.host_map.hosts[to], lane, &|bytes| wire::encode(plan, to, message, bytes)),
        }
    }

    /// Delivers the message at the front of `bytes`, which came from `host`.
    pub fn receive(&mut self, host: usize, bytes: &mut &[u8]) -> Result<(), Malformed> {
        let (shared, fed) = (&self.links.shared, self.fed.as_ref().filter(|_| host == RUN));
        match wire::decode(&shared.plan, fed.map_or(&ColumnSubset::default(), |(columns, _)| columns), bytes)? {
            Received::Feed(batch) => {
                if let Err(refused) = fed.ok_or(Malformed)?.1.try_send(batch) {
                    shared.counters.late_frames.add(refused.into_inner().len);
                }
            }
            Received::To(to, message) if self.host_map.hosts[to] == self.here => {
                if let Message::Saved(saved) = &message
                    && let Some(kept) = self.saved.get_mut(saved.node)
                {
                    *kept = Some(saved.part.clone());
                }
                self.links.send(to, message);
            }
            Received::To(..) => return Err(Malformed),
        }
        Ok(())
    }
}
