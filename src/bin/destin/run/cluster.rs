//! Workers on other machines in place of this process's own tasks.

use std::path::{Path, PathBuf};
use std::time::Duration;

use destin::io::Options;
#[cfg(feature = "nats")]
use destin::remote::{Deployment, Server, options_from_env};
use destin::sim::Scenario;
use destin::{Control, Input, Network, Output};
use humantime_serde::re::humantime::parse_duration;

use crate::failure::{Failure, Result};
use crate::input::{self, InputArgs};
use crate::settings;

#[derive(clap::Args)]
#[command(next_help_heading = "Several machines")]
pub struct ClusterArgs {
    /// Run the nodes on workers, through this NATS server; credentials are as for `destin worker`
    #[arg(long, value_name = "URL", requires = "placement")]
    nats: Option<String>,
    /// The scenario that gives each node its host
    #[arg(long, value_name = "SCENARIO")]
    pub placement: Option<PathBuf>,
    /// How long to wait until every host has a worker [default: 10s]
    #[arg(long, value_name = "TIME", requires = "placement", value_parser = parse_duration)]
    wait: Option<Duration>,
    /// How long a worker may say nothing before it counts as gone [default: the scenario's, or 5s]
    #[arg(long, value_name = "TIME", requires = "placement", value_parser = parse_duration)]
    silence: Option<Duration>,
}

/// Whether the input is that of the workers at a NATS server.
pub fn is_address(input: &Path) -> bool {
    ["nats://", "tls://"].iter().any(|scheme| input.to_string_lossy().starts_with(scheme))
}

impl ClusterArgs {
    /// Reads and checks the scenario, before any input is waited for. The address of an `input` stands in for `--nats`.
    pub fn scenario(&mut self, input: &Path) -> Result<Option<Scenario>> {
        self.nats = self.nats.take().or_else(|| is_address(input).then(|| input.to_string_lossy().into()));
        match (&self.nats, &self.placement) {
            (None, Some(_)) => Err(Failure::usage("--placement needs --nats, or a nats:// input")),
            (Some(_), None) => {
                Err(Failure::usage("a nats:// input needs --placement, to say which hosts have sensors"))
            }
            (_, placement) => placement.as_deref().map(settings::read).transpose(),
        }
    }

    /// Opens the inputs of the workers, as one.
    #[cfg(feature = "nats")]
    pub fn open(&self, input: &InputArgs, scenario: Scenario, options: &Options) -> Result<input::Input> {
        if input.options(&[], None) != Options::default() {
            return Err(Failure::usage("the workers read a nats:// input, so give them the options for it"));
        }
        let url = input.path.to_string_lossy();
        let reader =
            pollster::block_on(async { Ok::<_, Failure>(self.deployment(&url, scenario).await?.sensors().await?) })?;
        input::Input::of_rows(reader, options)
    }

    #[cfg(not(feature = "nats"))]
    pub fn open(&self, _: &InputArgs, _: Scenario, _: &Options) -> Result<input::Input> {
        Err(no_nats())
    }

    /// Starts the network, here or on workers.
    pub async fn spawn(&self, network: Network, scenario: Option<Scenario>) -> Result<(Input, Output, Control)> {
        match self.nats.as_ref().zip(scenario) {
            None => Ok(network.spawn()?),
            #[cfg(feature = "nats")]
            Some((url, scenario)) => Ok(self.deployment(url, scenario).await?.spawn(network).await?),
            #[cfg(not(feature = "nats"))]
            Some(_) => Err(no_nats()),
        }
    }

    #[cfg(feature = "nats")]
    async fn deployment(&self, url: &str, scenario: Scenario) -> Result<Deployment> {
        let deployment = self.wait.into_iter().fold(Deployment::new(connect(url).await?, scenario), Deployment::wait);
        Ok(self.silence.into_iter().fold(deployment, Deployment::silence))
    }
}

#[cfg(feature = "nats")]
pub async fn connect(url: &str) -> Result<Server> {
    Ok(Server::connect(url, options_from_env()?, |news| crate::console::say(news)).await?)
}

#[cfg(not(feature = "nats"))]
pub fn no_nats() -> Failure {
    Failure::usage("this build has no NATS; install destin with `--features nats`")
}
