//! A network on tokio: the tasks around the nodes, and the handles that a program holds.

pub mod blocking;
mod control;
mod counters;
mod feeder;
mod input;
mod intake;
mod keeper;
mod links;
mod outlet;
mod output;
mod shared;

use std::sync::Arc;

use tokio::runtime::Handle;
use tokio::sync::{mpsc, oneshot, watch};
use tokio::task::{JoinHandle, JoinSet};
use tracing::Instrument;

pub use control::Control;
pub use counters::Counters;
pub use input::Input;
pub(crate) use keeper::Keeping;
pub(crate) use links::{Links, LivePort, Uplink};
pub use output::Output;
pub(crate) use shared::Shared;

use super::collector::{self, Collector};
use super::node::Actor;
use super::{Error, Observer, Plan, Result, Snapshot, Source, Stage, checkpoint};
use crate::topology::NodeId;
use feeder::Feeder;
use outlet::Outlet;

pub(crate) type Handles = (Input, Output, Control);

/// The part of a network that runs in this process, before its tasks start.
pub(crate) struct Site {
    pub links: Arc<Links>,
    nodes: Vec<(Box<Actor>, LivePort)>,
    top: Option<LivePort>,
}

impl Site {
    /// Makes an `actor` of each node that `is_here`. The other addresses are reached through the uplink.
    pub fn new(
        plan: &Arc<Plan>,
        is_here: impl Fn(NodeId) -> bool,
        actor: impl Fn(NodeId) -> Result<Box<Actor>>,
    ) -> Result<(Self, Option<Uplink>)> {
        let (links, mut ports, uplink) = Links::new(Arc::new(Shared::new(Arc::clone(plan))), is_here);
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
pub(crate) fn spawn(
    runtime: &Handle,
    plan: Arc<Plan>,
    start: Arc<Snapshot>,
    keeping: Option<Keeping>,
) -> Result<(Handles, JoinHandle<()>)> {
    let _context = runtime.enter();
    let (site, _) = Site::new(&plan, |_| true, |id| Actor::new(&plan, id, &start))?;
    let observer = Observer::start(&plan, &start, Stage::default())?;
    launch(site, observer, start, keeping, async {})
}

/// Starts the tasks of the site that has the source and the collector. `farewell` is awaited once they have stopped.
pub(crate) fn launch(
    mut site: Site,
    observer: Observer,
    start: Arc<Snapshot>,
    keeping: Option<Keeping>,
    farewell: impl Future<Output = ()> + Send + 'static,
) -> Result<(Handles, JoinHandle<()>)> {
    keeping.iter().try_for_each(|keeping| checkpoint::check_writable(&keeping.path))?;
    let (links, top) = (Arc::clone(&site.links), site.top.take().ok_or(Error::Stopped)?);
    let (shared, plan) = (Arc::clone(&links.shared), Arc::clone(&links.shared.plan));
    let mut tasks = site.spawn(&observer);
    let (requests, queue) = mpsc::channel(shared.capacity);
    let (finish, finished) = watch::channel(());
    let control = Control::new(Arc::clone(&shared), requests.downgrade(), finished);
    let (mut outlet, output, waiters) = Outlet::new(&shared, requests.downgrade());
    let feeder = Feeder::new(Source::new(&plan, &start), links, observer.clone(), waiters, keeping.is_some());
    tasks.spawn(feeder.run(queue).instrument(observer.span()));

    let (collector, top) = (Collector::new(&plan, &start), observer.port(plan.collector(), top));
    let input = Input::new(Arc::clone(&shared), requests);
    let (last, receive_last) = oneshot::channel();
    let keeper = keeping.map(|keeping| tokio::spawn(keeping.run(control.clone(), receive_last)));
    let supervisor = tokio::spawn(async move {
        let crashed = async {
            while tasks.join_next().await?.is_ok() {}
            Some(Error::Stopped)
        };
        let mut ending = tokio::select! {
            biased;
            ending = collector::run(collector, top, |delivery| outlet.deliver(delivery)) => ending,
            Some(error) = crashed => Err(error),
        };
        // Known before the feeder goes, so that a sender that finds it gone learns why.
        if let Err(error) = &ending {
            shared.fail(error.clone());
        }
        tasks.shutdown().await;
        let _ = last.send(outlet.last_snapshot().filter(|_| ending.is_ok()));
        if let Some(keeper) = keeper {
            ending = ending.and(keeper.await.unwrap_or(Err(Error::Stopped)));
        }
        farewell.await;
        shared.end(observer.close(ending).await);
        drop((outlet, finish));
    });
    Ok(((input, output, control), supervisor))
}
