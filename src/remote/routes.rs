use std::sync::Arc;

use super::RUN;
use super::link::Lane;
use super::order::Seating;
use crate::runtime::live::{Links, Uplink};
use crate::runtime::wire::{self, Cut, Malformed, Received};
use crate::runtime::{Message, SavedNode};
use crate::topology::NodeId;

/// Turns what this process's tasks send into bytes for the right host, and other hosts' bytes into messages for them.
pub struct Routes {
    pub links: Arc<Links>,
    pub uplink: Uplink,
    pub seating: Seating,
    pub here: usize,
    /// The workers that this process feeds, with their columns. A worker has only its own entry, to read frames by.
    pub cuts: Vec<(usize, Cut)>,
    /// Where a worker may come back, the last state that each node saved. Empty elsewhere.
    pub saved: Vec<Option<SavedNode>>,
}

impl Routes {
    /// Calls `post` for each host that the message is for, with its lane and a function that encodes it.
    pub fn send(&self, to: NodeId, message: &Message, mut post: impl FnMut(usize, Lane, &dyn Fn(&mut Vec<u8>))) {
        let plan = &self.links.shared.plan;
        let may_be_lost = plan.is_free() && matches!(message, Message::Up(..) | Message::Down(..));
        let lane = if may_be_lost { Lane::Loose } else { Lane::Sure };
        match message {
            Message::Up(_, batch) if to == plan.source() => {
                for (host, cut) in &self.cuts {
                    post(*host, lane, &|bytes| wire::encode_feed(cut, batch, bytes));
                }
            }
            _ => post(self.seating.hosts[to], lane, &|bytes| wire::encode(plan, to, message, bytes)),
        }
    }

    /// Delivers the message at the front of `bytes`, which came from `host`.
    pub fn receive(&mut self, host: usize, bytes: &mut &[u8]) -> Result<(), Malformed> {
        let none = Cut::default();
        let own = self.cuts.first().filter(|_| host == RUN).map(|(_, cut)| cut);
        match wire::decode(&self.links.shared.plan, own.unwrap_or(&none), bytes)? {
            Received::Feed(batch) if own.is_some() => self.links.feed(&batch),
            Received::To(to, message) if self.seating.hosts[to] == self.here => {
                if let Message::Saved(saved) = &message
                    && let Some(kept) = self.saved.get_mut(saved.node)
                {
                    *kept = Some(saved.part.clone());
                }
                self.links.send(to, message);
            }
            _ => return Err(Malformed),
        }
        Ok(())
    }
}
