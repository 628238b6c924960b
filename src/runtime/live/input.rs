use std::sync::Arc;

use tokio::sync::mpsc;

use super::feeder::Request;
use super::shared::SharedState;
use crate::error::Result;
use crate::stream::{FrameError, Frames, Reading, Time};

/// Feeds a network. The stream ends when the last clone is dropped.
#[derive(Clone)]
pub struct Input {
    pub(super) shared: Arc<SharedState>,
    requests: mpsc::Sender<Request>,
}

impl Input {
    pub(super) fn new(shared: Arc<SharedState>, requests: mpsc::Sender<Request>) -> Self {
        Self { shared, requests }
    }

    /// Sends one frame or many. At the network's capacity it waits for the output to be read, unless another
    /// [`Overflow`](crate::Overflow) was chosen.
    ///
    /// If the call is cancelled, a single frame has not been sent. Of more than half the capacity, a first part may have.
    pub async fn send(&self, frames: impl Into<Frames>) -> Result<()> {
        let frames = self.shared.latest().plan.accept(Arc::new(frames.into()))?;
        let mut row = 0;
        while row < frames.len() {
            let Some(room) = self.shared.admit(frames.len() - row).await? else { break };
            let slot = self.requests.reserve().await.map_err(|_| self.shared.why_closed())?;
            let rows = row..row + self.shared.occupy(room);
            row = rows.end;
            slot.send(Request::Frames(Arc::clone(&frames), rows));
        }
        Ok(())
    }

    /// Records one reading, for a network with a [`period`](crate::Network::period).
    pub async fn record(&self, channel: &str, time: impl Into<Time>, value: f64) -> Result<()> {
        self.record_local(channel, time, 0, value).await
    }

    /// Records a reading with the [offset](Frames::offsets) of its local time, which its period then has.
    pub async fn record_local(&self, channel: &str, time: impl Into<Time>, offset: i32, value: f64) -> Result<()> {
        self.shared.latest().plan.config.readings.period.ok_or(FrameError::NoPeriod)?;
        let reading = Reading { column: self.shared.latest().plan.column(channel)?, time: time.into(), offset, value };
        if *self.shared.behind.borrow() {
            let _ = self.shared.behind.subscribe().wait_for(|&behind| !behind).await;
        }
        self.requests.send(Request::Reading(reading)).await.map_err(|_| self.shared.why_closed())
    }
}
