//! A network on tokio: the tasks around the nodes, and the handles that a program holds.

pub mod blocking;
mod control;
mod counters;
mod feeder;
mod input;
mod keeper;
mod links;
mod outlet;
mod output;
mod shared;

use std::sync::Arc;

use tokio::runtime::Handle;
use tokio::sync::{mpsc, oneshot, watch};
use tokio::task::{JoinHandle, JoinSet};

pub use control::Control;
pub use counters::Counters;
pub use input::Input;
pub(crate) use keeper::Keeping;
pub use output::Output;

use super::collector::{self, Collector};
use super::node::{self, Actor};
use super::{Error, Plan, Result, Snapshot, Source, checkpoint};
use feeder::Feeder;
use links::Links;
use outlet::Outlet;
use shared::Shared;

type Handles = (Input, Output, Control);

/// Starts every task. The one returned ends after all the others.
pub(crate) fn spawn(
    runtime: &Handle,
    plan: Arc<Plan>,
    start: Arc<Snapshot>,
    keeping: Option<Keeping>,
) -> Result<(Handles, JoinHandle<()>)> {
    keeping.iter().try_for_each(|keeping| checkpoint::check_writable(&keeping.path))?;
    let _context = runtime.enter();
    let shared = Arc::new(Shared::new(Arc::clone(&plan)));
    let (links, mut ports) = Links::new(&shared);
    let top = ports.pop().ok_or(Error::Stopped)?;

    let mut tasks = JoinSet::new();
    for (id, port) in ports.into_iter().enumerate() {
        tasks.spawn(node::run(Actor::new(&plan, id, &start)?, port));
    }
    let (requests, queue) = mpsc::channel(shared.capacity);
    let (finish, finished) = watch::channel(());
    let control = Control::new(Arc::clone(&shared), requests.downgrade(), finished);
    let (mut outlet, output, waiters) = Outlet::new(&shared, requests.downgrade());
    tasks.spawn(Feeder::new(&shared, Source::new(&plan, &start), links, waiters, keeping.is_some()).run(queue));

    let collector = Collector::new(&plan, &start);
    let input = Input::new(Arc::clone(&shared), requests);
    let (last, receive_last) = oneshot::channel();
    let keeper = keeping.map(|keeping| tokio::spawn(keeping.run(control.clone(), receive_last)));
    let supervisor = tokio::spawn(async move {
        let mut ending = collector::run(collector, top, |delivery| outlet.deliver(delivery)).await;
        // Known before the feeder goes, so that a sender that finds it gone learns why.
        if let Err(error) = &ending {
            shared.fail(error.clone());
        }
        tasks.shutdown().await;
        let _ = last.send(outlet.last_snapshot().filter(|_| ending.is_ok()));
        if let Some(keeper) = keeper {
            ending = ending.and(keeper.await.unwrap_or(Err(Error::Stopped)));
        }
        shared.end(ending);
        drop((outlet, finish));
    });
    Ok(((input, output, control), supervisor))
}
