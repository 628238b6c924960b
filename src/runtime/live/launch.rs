//! Starts the tasks of a network, and supervises them.

use std::sync::Arc;

use tokio::runtime::Handle;
use tokio::sync::{mpsc, oneshot, watch};
use tokio::task::{JoinHandle, JoinSet};
use tracing::Instrument;

use super::checkpoints::CheckpointPolicy;
use super::control::Control;
use super::feeder::Feeder;
use super::input::Input;
use super::links::{Links, LivePort, Uplink};
use super::output::Output;
use super::results::ResultSender;
use super::shared::SharedState;
use crate::error::{Error, Result};
use crate::graph::NodeId;
use crate::runtime::observe::{Environment, Observer};
use crate::runtime::plan::Plan;
use crate::runtime::protocol::{Actor, Collector, Source, run_collector};
use crate::store::{SaveLock, Snapshot};

pub(crate) type Handles = (Input, Output, Control);

/// The part of a network that runs in this process, before its tasks start.
pub(crate) struct LocalTasks {
    pub links: Arc<Links>,
    nodes: Vec<(Box<Actor>, LivePort)>,
    top: Option<LivePort>,
}

impl LocalTasks {
    /// Makes an `actor` of each node that `is_here`. The other addresses are reached through the uplink.
    pub fn new(
        plan: &Arc<Plan>,
        is_here: impl Fn(NodeId) -> bool,
        actor: impl Fn(NodeId) -> Result<Box<Actor>>,
    ) -> Result<(Self, Option<Uplink>)> {
        let (links, mut ports, uplink) = Links::new(Arc::new(SharedState::new(Arc::clone(plan))), is_here);
        let top = ports.pop_if(|port| port.address == plan.collector());
        let nodes = ports.into_iter().map(|port| Ok((actor(port.address)?, port))).collect::<Result<_>>()?;
        Ok((Self { links, nodes, top }, uplink))
    }

    /// Starts a task for each node.
    pub fn spawn(self, observer: &Observer) -> JoinSet<()> {
        self.nodes.into_iter().map(|(actor, port)| observer.node(port.address, actor, port)).collect()
    }
}

/// Starts every task. The one returned ends after all the others.
pub(crate) fn spawn_tasks(
    runtime: &Handle,
    plan: Arc<Plan>,
    start: Arc<Snapshot>,
    checkpoints: Option<CheckpointPolicy>,
) -> Result<(Handles, JoinHandle<()>)> {
    let _context = runtime.enter();
    let (site, _) = LocalTasks::new(&plan, |_| true, |id| Actor::new(&plan, id, &start))?;
    let observer = Observer::start(&plan, &start, Environment::default())?;
    launch(site, observer, start, checkpoints, async {})
}

/// Starts the tasks of the process that has the source and the collector. `cleanup` is awaited once they have stopped.
pub(crate) fn launch(
    mut site: LocalTasks,
    observer: Observer,
    start: Arc<Snapshot>,
    checkpoints: Option<CheckpointPolicy>,
    cleanup: impl Future<Output = ()> + Send + 'static,
) -> Result<(Handles, JoinHandle<()>)> {
    let lock = checkpoints.as_ref().map(|policy| SaveLock::acquire(&policy.path)).transpose()?;
    let (links, top) = (Arc::clone(&site.links), site.top.take().ok_or(Error::Stopped)?);
    let (shared, plan) = (Arc::clone(&links.shared), Arc::clone(&links.shared.plan));
    if let Some(gauges) = &shared.gauges {
        gauges.start(site.nodes.iter().map(|(_, port)| port.address), start.rows());
    }
    let mut tasks = site.spawn(&observer);
    let (requests, queue) = mpsc::channel(shared.capacity);
    let (finish, finished) = watch::channel(());
    let control = Control::new(Arc::clone(&shared), requests.downgrade(), finished);
    let (mut sender, output, waiters) = ResultSender::new(&shared, requests.downgrade());
    let feeder = Feeder::new(Source::new(&plan, &start), links, observer.clone(), waiters, checkpoints.is_some());
    tasks.spawn(feeder.run(queue).instrument(observer.span()));

    let (collector, top) = (Collector::new(&plan, &start), observer.port(plan.collector(), top));
    let input = Input::new(Arc::clone(&shared), requests);
    let (last, receive_last) = oneshot::channel();
    let writer = checkpoints.map(|policy| tokio::spawn(policy.run(control.clone(), receive_last)));
    // It outlasts the other tasks, to count the last checkpoint too.
    let mut sampling = JoinSet::<()>::new();
    #[cfg(feature = "metrics")]
    if let Some(metrics) = &plan.files.metrics {
        sampling.spawn(super::sampler::Sampler::new(&shared, metrics, writer.is_some()).run());
    }
    let supervisor = tokio::spawn(async move {
        let crashed = async {
            while tasks.join_next().await?.is_ok() {}
            Some(Error::Stopped)
        };
        let mut ending = tokio::select! {
            biased;
            ending = run_collector(collector, top, |delivery| sender.deliver(delivery)) => ending,
            Some(error) = crashed => Err(error),
        };
        // Known before the feeder goes, so that a sender that finds it gone learns why.
        if let Err(error) = &ending {
            shared.fail(error.clone());
        }
        tasks.shutdown().await;
        let _ = last.send(sender.last_snapshot().filter(|_| ending.is_ok()));
        if let Some(writer) = writer {
            ending = ending.and(writer.await.unwrap_or(Err(Error::Stopped)));
        }
        drop(lock);
        sampling.shutdown().await;
        cleanup.await;
        shared.end(observer.close(ending).await);
        drop((sender, finish));
    });
    Ok(((input, output, control), supervisor))
}
