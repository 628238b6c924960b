//! Workers on other machines in place of this process's own tasks.

use std::path::PathBuf;
use std::time::Duration;

#[cfg(feature = "nats")]
use destin::remote::{Deployment, Server, options_from_env};
use destin::sim::Scenario;
use destin::{Control, Input, Network, Output};
use humantime_serde::re::humantime::parse_duration;

use crate::failure::Result;
use crate::settings;

#[derive(clap::Args)]
#[command(next_help_heading = "Several machines")]
pub struct ClusterArgs {
    /// Run the nodes on workers, through this NATS server; credentials are as for `destin worker`
    #[arg(long, value_name = "URL", requires = "placement")]
    nats: Option<String>,
    /// The scenario that gives each node its host
    #[arg(long, value_name = "SCENARIO", requires = "nats")]
    pub placement: Option<PathBuf>,
    /// How long to wait until every host has a worker [default: 10s]
    #[arg(long, value_name = "TIME", requires = "nats", value_parser = parse_duration)]
    wait: Option<Duration>,
    /// How long a worker may say nothing before it counts as gone [default: 5s]
    #[arg(long, value_name = "TIME", requires = "nats", value_parser = parse_duration)]
    silence: Option<Duration>,
}

impl ClusterArgs {
    /// Reads and checks the scenario, before any input is waited for.
    pub fn scenario(&self) -> Result<Option<Scenario>> {
        self.placement.as_deref().map(settings::read).transpose()
    }

    /// Starts the network, here or on workers.
    pub async fn spawn(&self, network: Network, scenario: Option<Scenario>) -> Result<(Input, Output, Control)> {
        match self.nats.as_ref().zip(scenario) {
            None => Ok(network.spawn()?),
            #[cfg(feature = "nats")]
            Some((url, scenario)) => {
                let deployment = Deployment::new(connect(url).await?, scenario);
                let deployment = self.wait.into_iter().fold(deployment, Deployment::wait);
                Ok(self.silence.into_iter().fold(deployment, Deployment::silence).spawn(network).await?)
            }
            #[cfg(not(feature = "nats"))]
            Some(_) => Err(no_nats()),
        }
    }
}

#[cfg(feature = "nats")]
pub async fn connect(url: &str) -> Result<Server> {
    Ok(Server::connect(url, options_from_env()?, |news| crate::console::say(news)).await?)
}

#[cfg(not(feature = "nats"))]
pub fn no_nats() -> crate::failure::Failure {
    crate::failure::Failure::usage("this build has no NATS; install destin with `--features nats`")
}
