//! `destin worker`: this machine's share of the networks that runs send it.

use crate::failure::Result;

const EXAMPLES: &str = "\
Credentials and certificates come from NATS_USER and NATS_PASSWORD, NATS_TOKEN, NATS_CREDS, NATS_NKEY, NATS_CA,
NATS_CERT and NATS_KEY.

Example:
  destin worker --nats nats://localhost --host board";

/// Run the nodes that scenarios place on one host, until stopped
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Worker {
    /// The NATS server, or several with commas between them
    #[arg(long, value_name = "URL")]
    nats: String,
    /// The host's name in the scenario
    #[arg(long, value_name = "NAME")]
    host: String,
    /// Threads for the nodes, like a host's `cores` in a scenario
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: u16,
}

impl Worker {
    #[cfg(feature = "nats")]
    pub fn execute(self) -> Result<()> {
        crate::run::runtime(self.threads.into())?.block_on(async {
            let signalled = crate::run::signals::watch()?;
            let server = crate::run::cluster::connect(&self.nats).await?;
            tokio::select! {
                _ = signalled => Ok(()),
                Err(error) = destin::remote::Worker::new(server, self.host).serve() => Err(error.into()),
            }
        })
    }

    #[cfg(not(feature = "nats"))]
    pub fn execute(self) -> Result<()> {
        Err(crate::run::cluster::no_nats())
    }
}
