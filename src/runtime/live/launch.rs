//! Starts the tasks of a network, and supervises them.

use std::sync::Arc;

use tokio::runtime::Handle;
use tokio::sync::{mpsc, oneshot, watch};
use tokio::task::{JoinHandle, JoinSet};
use tracing::Instrument;

use super::checkpoints::CheckpointPolicy;
use super::control::Control;
use super::feeder::{Feeder, Handover, Request};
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
        Self::sharing(Arc::new(SharedState::new(Arc::clone(plan))), is_here, actor)
    }

    fn sharing(
        shared: Arc<SharedState>,
        is_here: impl Fn(NodeId) -> bool,
        actor: impl Fn(NodeId) -> Result<Box<Actor>>,
    ) -> Result<(Self, Option<Uplink>)> {
        let (links, mut ports, uplink) = Links::new(shared, is_here);
        let plan = &links.shared.plan;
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
    site: LocalTasks,
    observer: Observer,
    start: Arc<Snapshot>,
    checkpoints: Option<CheckpointPolicy>,
    cleanup: impl Future<Output = ()> + Send + 'static,
) -> Result<(Handles, JoinHandle<()>)> {
    let lock = checkpoints.as_ref().map(|policy| SaveLock::acquire(&policy.path)).transpose()?;
    let (links, shared) = (Arc::clone(&site.links), Arc::clone(&site.links.shared));
    let (requests, queue) = mpsc::channel(shared.capacity);
    let (finish, finished) = watch::channel(());
    let control = Control::new(Arc::clone(&shared), requests.downgrade(), finished);
    let (mut sender, output, waiters) = ResultSender::new(&shared, requests.downgrade());
    let source = Source::new(&shared.plan, &start);
    let feeder = Feeder::new(source, links, observer.clone(), waiters, checkpoints.is_some());
    let mut running = Running::start(site, feeder, queue, &observer, &start)?;

    let input = Input::new(Arc::clone(&shared), requests);
    let (last, receive_last) = oneshot::channel();
    let writer = checkpoints.map(|policy| tokio::spawn(policy.run(control.clone(), receive_last)));
    // It outlasts the other tasks, to count the last checkpoint too.
    let mut sampling = JoinSet::<()>::new();
    #[cfg(feature = "metrics")]
    if let Some(metrics) = &shared.plan.files.metrics {
        sampling.spawn(super::sampler::Sampler::new(&shared, metrics, writer.is_some()).run());
    }
    let supervisor = tokio::spawn(async move {
        let mut ending = loop {
            let handover = running.collect(&mut sender).await;
            match handover.and_then(|handover| handover.map(|it| Running::grow(it, &mut sender)).transpose()) {
                Ok(Some(next)) => running = next,
                ending => break ending.map(drop),
            }
        };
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

/// The tasks of one plan.
struct Running {
    tasks: JoinSet<()>,
    collector: Collector,
    top: LivePort,
    observer: Observer,
    handover: oneshot::Receiver<Handover>,
}

impl Running {
    fn start(
        mut site: LocalTasks,
        feeder: Feeder,
        queue: mpsc::Receiver<Request>,
        observer: &Observer,
        start: &Arc<Snapshot>,
    ) -> Result<Self> {
        let (shared, top) = (Arc::clone(&site.links.shared), site.top.take().ok_or(Error::Stopped)?);
        if let Some(gauges) = &shared.gauges {
            gauges.start(site.nodes.iter().map(|(_, port)| port.address), start.rows());
        }
        let (mut tasks, (hand_over, handover)) = (site.spawn(observer), oneshot::channel());
        tasks.spawn(feeder.run(queue, hand_over).instrument(observer.span()));
        Ok(Self { tasks, collector: Collector::new(&shared.plan, start), top, observer: observer.clone(), handover })
    }

    /// Starts new tasks from the last snapshot of those before.
    fn grow(handover: Handover, sender: &mut ResultSender) -> Result<Self> {
        let Handover { mut feeder, queue, plan, done } = handover;
        let mut start = sender.last.take().ok_or(Error::Stopped)?;
        Arc::make_mut(&mut start).graph = Arc::clone(&plan.graph);
        sender.shared = sender.shared.successor(Arc::clone(&plan));
        let actor = |id| Actor::new(&plan, id, &start);
        let (site, _) = LocalTasks::sharing(Arc::clone(&sender.shared), |_| true, actor)?;
        let observer = Observer::start(&plan, &start, Environment::default())?;
        feeder.restart(Arc::clone(&site.links), observer.clone());
        let running = Self::start(site, feeder, queue, &observer, &start)?;
        done.send(Ok(())).ok();
        Ok(running)
    }

    /// Runs the collector until the tasks have ended, for good or for others to take over.
    async fn collect(self, sender: &mut ResultSender) -> Result<Option<Handover>> {
        let Self { mut tasks, collector, top, observer, handover } = self;
        let top = observer.port(top.address, top);
        let crashed = async {
            while tasks.join_next().await?.is_ok() {}
            Some(Error::Stopped)
        };
        let ending = tokio::select! {
            biased;
            ending = run_collector(collector, top, |delivery| sender.deliver(delivery)) => ending,
            Some(error) = crashed => Err(error),
        };
        let ending = match ending {
            Ok(()) => Ok(handover.await.ok()),
            // Known before the feeder goes, so that a sender that finds it gone learns why.
            Err(error) => {
                sender.shared.fail(error.clone());
                Err(error)
            }
        };
        tasks.shutdown().await;
        ending
    }
}
