use std::sync::Arc;

use crossbeam_channel::{Receiver, Sender};
use tokio::sync::mpsc;

use super::feeder::{Request, Waiter};
use super::output::Output;
use super::shared::SharedState;
use crate::config::Overflow;
use crate::error::Error;
use crate::runtime::outcome::Outcome;
use crate::runtime::protocol::{COMMANDS_IN_FLIGHT, Delivery};
use crate::store::Snapshot;

/// Passes what the collector delivers to those who wait for it, without ever waiting itself.
///
/// Results go through a crossbeam channel, on which a plain thread can block and from which this end can discard the
/// oldest. A task is woken through `wake`.
pub(super) struct ResultSender {
    pub shared: Arc<SharedState>,
    results: Sender<Vec<Outcome>>,
    unread: Receiver<Vec<Outcome>>,
    wake: mpsc::Sender<()>,
    waiters: mpsc::Receiver<Waiter>,
    pub last: Option<Arc<Snapshot>>,
}

impl ResultSender {
    pub fn new(shared: &Arc<SharedState>, requests: mpsc::WeakSender<Request>) -> (Self, Output, mpsc::Sender<Waiter>) {
        // It is `SharedState::room` that bounds this, by results and not by messages.
        let (results, unread) = crossbeam_channel::unbounded();
        let (wake, woken) = mpsc::channel(1);
        let (wait, waiters) = mpsc::channel(COMMANDS_IN_FLIGHT);
        let output = Output::new(Arc::clone(shared), unread.clone(), woken, requests);
        (Self { shared: Arc::clone(shared), results, unread, wake, waiters, last: None }, output, wait)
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

    /// The snapshot taken at the end of the stream. Requests for any other are cancelled.
    pub fn last_snapshot(&mut self) -> Option<Arc<Snapshot>> {
        self.waiters.close();
        while self.waiters.try_recv().is_ok() {}
        self.last.take()
    }

    fn publish(&mut self, results: Vec<Outcome>) {
        let SharedState { counters, plan, room, capacity, .. } = &*self.shared;
        counters.results.add(results.len());
        counters.alarms.add(results.iter().filter(|result| result.alarm).count());
        counters.incomplete.add(results.iter().filter(|result| !result.complete).count());
        if let Some((gauges, first)) = self.shared.gauges.as_ref().zip(results.first()) {
            #[cfg_attr(not(feature = "metrics"), expect(unused_variables))]
            let entered = gauges.concluded(first.row..first.row + results.len() as u64);
            #[cfg(feature = "metrics")]
            if let Some(metrics) = &plan.files.metrics {
                metrics.record(&results);
                entered.iter().for_each(|entered| metrics.record_latency(entered.elapsed()));
            }
        }
        if !self.shared.waits_for_reader() {
            room.add_permits(results.len());
        }
        if plan.config.overflow == Overflow::DropOldest {
            while counters.results.get() - counters.delivered.get() - counters.dropped_results.get() > *capacity as u64
                && let Ok(oldest) = self.unread.try_recv()
            {
                counters.dropped_results.add(oldest.len());
            }
        }
        let _ = self.results.send(results);
        let _ = self.wake.try_send(());
    }
}

impl Drop for ResultSender {
    /// If the collector's task is cut short, nobody may be left waiting for room.
    fn drop(&mut self) {
        self.shared.fail(Error::Stopped);
    }
}
