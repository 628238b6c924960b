use std::sync::Arc;
use std::time::Duration;

use tokio::sync::oneshot;

use super::coordinator::Coordinator;
use crate::graph::{Graph, Placement};
use crate::remote::transport::{HostMap, RUN, SILENCE, Server};
use crate::runtime::packets::allowed_silence;
use crate::runtime::{Actor, Environment, LocalTasks, Observer, launch};
use crate::scenario::{Scenario, Transport};
use crate::{Control, Error, Input, Network, Output, Result};

/// Starts a network on the [`Worker`](crate::remote::Worker)s that a scenario names.
///
/// The input, the results and the checkpoints stay in this process, as do the nodes of a host with `output = true`.
/// The scenario's schedule and other settings hold; its costs, links and faults are for the simulator alone.
#[must_use]
pub struct Deployment {
    server: Server,
    scenario: Scenario,
    wait: Duration,
    silence: Duration,
}

impl Deployment {
    /// A deployment that waits 10 s for its workers and tolerates the scenario's `silence`, which is 5 s by default.
    pub fn new(server: Server, mut scenario: Scenario) -> Self {
        scenario.spec.transport = Some(Transport::Nats);
        Self { server, wait: 2 * SILENCE, silence: scenario.silence(), scenario }
    }

    /// How long to wait at the start until every host has a worker.
    pub fn wait(self, wait: Duration) -> Self {
        Self { wait, ..self }
    }

    /// How long a worker may be silent, from 1 s to a day. Then the exact schedule fails, and the free one looks for a new
    /// worker. The exact schedule tolerates six times as long without a server.
    pub fn silence(self, silence: Duration) -> Self {
        Self { silence: allowed_silence(silence), ..self }
    }

    /// Reads the [inputs of the workers](crate::remote::Worker::input) whose hosts have `sensors`, as one.
    ///
    /// Rows of the same time are joined, or of the same position if there are no times. Under the scenario's free schedule,
    /// a host that is a deadline behind the others leaves blank cells.
    #[cfg(feature = "io")]
    pub async fn sensors(&self) -> Result<crate::io::Reader> {
        crate::remote::sensors::gather(self.server.clone(), self.scenario.clone(), self.wait, self.silence).await
    }

    /// Returns the handles of [`Network::spawn`] once every node is running.
    pub async fn spawn(self, network: Network) -> Result<(Input, Output, Control)> {
        let checkpoints = network.checkpoints.clone();
        let (plan, start, placement) = self.scenario.prepare(network)?;
        if plan.is_free() && plan.files.recording.is_some() {
            return Err(Error::Config("on several machines, only the exact schedule can be recorded".into()));
        }
        let host_map = map_hosts(&self.scenario, &placement, &plan.graph);
        let is_here = |address: usize| host_map.hosts[address] == RUN;
        let (local, uplink) = LocalTasks::new(&plan, is_here, |id| Actor::new(&plan, id, &start))?;
        let uplink = uplink.ok_or_else(|| Error::Config("the scenario places no node on a worker".into()))?;

        let hosts = host_map.hosts.iter().chain([&RUN]).map(|&host| host_map.names[host].clone()).collect();
        let observer = Observer::start(&plan, &start, Environment { simulated: false, hosts })?;
        let links = (Arc::clone(&local.links), uplink);
        let mut coordinator =
            Coordinator::new(self.server, links, observer.clone(), host_map, &start, self.silence).await?;
        if let Err(error) = coordinator.start_workers(self.wait).await {
            coordinator.release_workers().await;
            let _ = observer.close(Err(error.clone())).await;
            return Err(error);
        }
        let (stop, stopped) = oneshot::channel();
        let coordinator = tokio::spawn(coordinator.supervise(stopped));
        let cleanup = async {
            drop(stop);
            let _ = coordinator.await;
        };
        let (handles, _) = launch(local, observer, start, checkpoints, cleanup)?;
        if let Some(period) = self.scenario.checkpoint_period().filter(|_| plan.is_free()) {
            tokio::spawn(take_snapshots(handles.2.clone(), period));
        }
        Ok(handles)
    }
}

/// Numbers the hosts that have nodes, with the run's own first.
fn map_hosts(scenario: &Scenario, placement: &Placement, graph: &Graph) -> HostMap {
    let (mut names, mut numbers) = (vec!["run".to_string()], vec![None; placement.hosts().len()]);
    if scenario.names_output() {
        (names[RUN], numbers[placement.output()]) = (placement.hosts()[placement.output()].clone(), Some(RUN));
    }
    let mut number = |host: usize| {
        *numbers[host].get_or_insert_with(|| {
            names.push(placement.hosts()[host].clone());
            names.len() - 1
        })
    };
    let hosts = (0..graph.nodes().len()).map(|node| number(placement.host(node))).chain([RUN]).collect();
    HostMap { names, hosts }
}

/// A worker that comes back starts from the last snapshot.
async fn take_snapshots(control: Control, period: Duration) {
    loop {
        tokio::time::sleep(period).await;
        if control.snapshot().await.is_err() {
            break;
        }
    }
}
