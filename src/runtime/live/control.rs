use std::sync::Arc;

use tokio::sync::{mpsc, oneshot, watch};

use super::counters::Counters;
use super::feeder::Request;
use super::shared::SharedState;
use crate::config::Schedule;
use crate::error::{Error, Result};
use crate::graph::Graph;
use crate::kinds::AlarmSettings;
use crate::readout::Verdict;
use crate::runtime::activity::NodeActivity;
use crate::runtime::protocol::{Command, Feedback, Mode};
use crate::store::Snapshot;

/// Controls a running network from anywhere. It does not keep the network alive.
///
/// A command takes effect in every node between the same two frames: after those sent before the call, and before those
/// sent after it returns.
#[derive(Clone)]
pub struct Control {
    pub(super) shared: Arc<SharedState>,
    requests: mpsc::WeakSender<Request>,
    finished: watch::Receiver<()>,
}

impl Control {
    pub(super) fn new(
        shared: Arc<SharedState>,
        requests: mpsc::WeakSender<Request>,
        finished: watch::Receiver<()>,
    ) -> Self {
        Self { shared, requests, finished }
    }

    /// Stops learning.
    pub async fn freeze(&self) -> Result<()> {
        self.command(Command::Freeze(Mode::ALL_LAYERS)).await
    }

    /// Stops learning in one layer, from 0 for the leaves.
    pub async fn freeze_layer(&self, layer: usize) -> Result<()> {
        self.graph().check_layer(layer)?;
        self.command(Command::Freeze(1 << layer)).await
    }

    /// Takes up learning again in every layer.
    pub async fn thaw(&self) -> Result<()> {
        self.command(Command::Thaw).await
    }

    /// Clears beliefs, windows and pooling, and keeps what was learned.
    pub async fn reset(&self) -> Result<()> {
        self.command(Command::Reset).await
    }

    /// Takes the present as normal, as after a planned change.
    pub async fn accept(&self) -> Result<()> {
        self.command(Command::Accept).await
    }

    /// Replaces the alarm settings. A checkpoint keeps them. One that is given in time needs frames with times.
    pub async fn set_alarm(&self, settings: AlarmSettings) -> Result<()> {
        self.command(Command::alarm(settings)?).await
    }

    /// Adds channels, which get nodes of their own. Frames that are sent after it returns have their values at the end.
    pub async fn add_channels(&self, names: &[&str]) -> Result<()> {
        let (done, result) = oneshot::channel();
        self.request(Request::Grow(Box::new((names.iter().map(|&name| name.into()).collect(), done)))).await?;
        result.await.map_err(|_| self.shared.why_closed())?
    }

    /// Says what an [incident](crate::Incident) was, open or long closed. It replaces an earlier verdict on the same one.
    pub async fn feedback(&self, incident: u64, verdict: Verdict) -> Result<()> {
        let (answer, mut is_known) = mpsc::channel(1);
        self.command(Command::Feedback(Feedback { incident, verdict, answer })).await?;
        is_known
            .recv()
            .await
            .ok_or_else(|| self.shared.why_closed())?
            .then_some(())
            .ok_or(Error::UnknownIncident(incident))
    }

    /// Ignores channels, as during maintenance: they count as missing, but not as stale.
    pub async fn pause(&self, channels: &[&str]) -> Result<()> {
        self.command(Command::Pause(self.shared.latest().plan.channels(channels)?)).await
    }

    /// Reads paused channels again.
    pub async fn resume(&self, channels: &[&str]) -> Result<()> {
        self.command(Command::Resume(self.shared.latest().plan.channels(channels)?)).await
    }

    /// The state after the frames sent so far. It also holds the readings whose period is still open.
    pub async fn snapshot(&self) -> Result<Arc<Snapshot>> {
        let (waiter, snapshot) = oneshot::channel();
        self.request(Request::Snapshot(waiter)).await?;
        snapshot.await.map_err(|_| self.shared.why_closed())
    }

    /// Ends the stream without closing its open periods, and returns the state for another network to go on from, such as
    /// one with more channels. The output has to be read meanwhile.
    pub async fn suspend(&self) -> Result<Arc<Snapshot>> {
        let (waiter, snapshot) = oneshot::channel();
        self.request(Request::Suspend(waiter)).await?;
        snapshot.await.map_err(|_| self.shared.why_closed())
    }

    /// Ends the stream, and waits until the network is drained and saved and its tasks are gone. The results that
    /// remain can still be read.
    pub async fn shutdown(&self) -> Result<()> {
        self.shared.close();
        let _ = self.request(Request::Wake).await;
        let _ = self.finished.clone().changed().await;
        self.shared.ending()
    }

    /// What the network has done so far.
    pub fn counters(&self) -> Counters {
        self.shared.counters.read()
    }

    /// What each node in this process is doing. Empty unless the network is [monitored](crate::Network::monitor).
    pub fn activity(&self) -> Vec<NodeActivity> {
        self.shared
            .latest()
            .gauges
            .as_ref()
            .map(|gauges| gauges.activity(&self.shared.latest().plan))
            .unwrap_or_default()
    }

    /// The network's channels and nodes.
    pub fn graph(&self) -> &Graph {
        &self.shared.latest().plan.graph
    }

    /// Whether results will have a label once there is a class to predict.
    #[doc(hidden)]
    pub fn classifies(&self) -> bool {
        self.shared.latest().plan.config.classify
    }

    /// The schedule that the network runs under, which a scenario may have set.
    #[doc(hidden)]
    pub fn schedule(&self) -> Schedule {
        self.shared.latest().plan.config.schedule
    }

    async fn command(&self, command: Command) -> Result<()> {
        self.request(Request::Command(command)).await
    }

    async fn request(&self, request: Request) -> Result<()> {
        let requests = self.requests.upgrade().ok_or_else(|| self.shared.why_closed())?;
        requests.send(request).await.map_err(|_| self.shared.why_closed())
    }
}
