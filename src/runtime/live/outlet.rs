use std::sync::Arc;

use crossbeam_channel::{Receiver, Sender};
use tokio::sync::mpsc;

use super::Output;
use super::feeder::{Request, Waiter};
use super::shared::Shared;
use crate::runtime::collector::Delivery;
use crate::runtime::source::COMMANDS_IN_FLIGHT;
use crate::runtime::{Error, Outcome, Overflow, Snapshot};

/// Passes what the collector delivers to those who wait for it, without ever waiting itself.
///
/// Results go through a crossbeam channel, on which a plain thread can block and from which this end can discard the
/// oldest. A task is woken through the `bell`.
pub(super) struct Outlet {
    shared: Arc<Shared>,
    results: Sender<Vec<Outcome>>,
    unread: Receiver<Vec<Outcome>>,
    bell: mpsc::Sender<()>,
    waiters: mpsc::Receiver<Waiter>,
    last: Option<Arc<Snapshot>>,
}

impl Outlet {
    pub fn new(shared: &Arc<Shared>, requests: mpsc::WeakSender<Request>) -> (Self, Output, mpsc::Sender<Waiter>) {
        // It is `Shared::room` that bounds this, by results and not by messages.
        let (results, unread) = crossbeam_channel::unbounded();
        let (bell, rung) = mpsc::channel(1);
        let (wait, waiters) = mpsc::channel(COMMANDS_IN_FLIGHT);
        let output = Output::new(Arc::clone(shared), unread.clone(), rung, requests);
        (Self { shared: Arc::clone(shared), results, unread, bell, waiters, last: None }, output, wait)
    }

    pub fn deliver(&mut self, delivery: Delivery) {
        match delivery {
            Delivery::Results(results) => self.publish(results),
            Delivery::Command => self.shared.commands.add_permits(1),
            Delivery::Snapshot(snapshot) => match self.waiters.try_recv() {
                Ok(waiter) => drop(waiter.send(snapshot)),
                Err(_) => self.last = Some(snapshot),
            },
        }
    }

    /// The snapshot taken at the end of the stream. Anyone who still waits for another is let go.
    pub fn last_snapshot(&mut self) -> Option<Arc<Snapshot>> {
        self.waiters.close();
        while self.waiters.try_recv().is_ok() {}
        self.last.take()
    }

    fn publish(&mut self, results: Vec<Outcome>) {
        let Shared { tally, plan, room, capacity, .. } = &*self.shared;
        tally.results.add(results.len());
        tally.alarms.add(results.iter().filter(|result| result.alarm).count());
        tally.incomplete.add(results.iter().filter(|result| !result.complete).count());
        if !self.shared.waits_for_reader() {
            room.add_permits(results.len());
        }
        if plan.config.overflow == Overflow::DropOldest {
            while tally.results.get() - tally.delivered.get() - tally.dropped_results.get() > *capacity as u64
                && let Ok(oldest) = self.unread.try_recv()
            {
                tally.dropped_results.add(oldest.len());
            }
        }
        let _ = self.results.send(results);
        let _ = self.bell.try_send(());
    }
}

impl Drop for Outlet {
    /// If the collector's task is cut short, nobody may be left waiting for room.
    fn drop(&mut self) {
        self.shared.fail(Error::Stopped);
    }
}
