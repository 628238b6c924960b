//! Results on their way to the broker.

use std::cell::Cell;

use rumqttc::{AsyncClient, QoS};
use tokio::sync::{Semaphore, mpsc};

/// The most results that wait while the broker is away.
pub(super) const MAX_WAITING: usize = 100_000;
/// The most that are on their way. It is below the client's own limit, past which that may drop one after a reconnect.
const IN_FLIGHT: u32 = 64;

/// The position of a topic, and a payload.
pub(super) type Outgoing = (usize, Vec<u8>);

pub(super) struct Outbox {
    /// The highest that the broker has granted, since it cuts off a client that asks for more.
    pub qos: Cell<QoS>,
    pub delivered: Cell<u64>,
    room: Semaphore,
}

impl Outbox {
    pub fn new() -> Self {
        Self { qos: Cell::new(QoS::AtLeastOnce), delivered: Cell::new(0), room: Semaphore::new(IN_FLIGHT as usize) }
    }

    /// Ends when there are no more `results` and all have been delivered.
    pub async fn forward(
        &self,
        client: &AsyncClient,
        topics: &[Option<String>],
        mut results: mpsc::Receiver<Outgoing>,
    ) -> Option<()> {
        while let Some((topic, result)) = results.recv().await {
            self.room.acquire().await.ok()?.forget();
            client.publish(topics[topic].as_deref().unwrap_or_default(), self.qos.get(), false, result).await.ok()?;
        }
        self.room.acquire_many(IN_FLIGHT).await.ok().map(drop)
    }

    pub fn count_delivery(&self) {
        self.delivered.set(self.delivered.get() + 1);
        self.room.add_permits(1);
    }
}
