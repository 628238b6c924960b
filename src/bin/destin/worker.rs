//! `destin worker`: this machine's share of the networks that runs send it.

use crate::failure::Result;
use crate::input::InputArgs;

const INPUT: &str = "This host's sensors, for a run whose input is nats://: a file, or `-` for standard input";
const EXAMPLES: &str = "\
Credentials and certificates come from NATS_USER and NATS_PASSWORD, NATS_TOKEN, NATS_CREDS, NATS_NKEY, NATS_CA,
NATS_CERT and NATS_KEY.

Examples:
  destin worker --nats nats://localhost --host cloud
  read-sensors | destin worker --nats nats://localhost --host board -";

/// Run the nodes that scenarios place on one host, until stopped
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, mut_arg("path", |arg| arg.required(false).help(INPUT)), mut_arg("label", |arg| arg.hide(true)))]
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
    #[command(flatten)]
    input: Option<InputArgs>,
}

impl Worker {
    #[cfg(feature = "nats")]
    pub fn execute(self) -> Result<()> {
        if self.input.as_ref().is_some_and(|input| input.label.is_some()) {
            return Err(crate::failure::Failure::usage("a worker sends no labels, so leave out --label"));
        }
        let open = |input: &InputArgs| destin::io::Reader::open(&input.path, &input.options(&[], None));
        let reader = self.input.as_ref().map(open).transpose()?;
        crate::run::runtime(self.threads.into())?.block_on(async {
            let signalled = crate::run::signals::watch()?;
            let server = crate::run::cluster::connect(&self.nats).await?;
            let worker =
                reader.into_iter().fold(destin::remote::Worker::new(server, self.host), destin::remote::Worker::input);
            tokio::select! {
                _ = signalled => Ok(()),
                Err(error) = worker.serve() => Err(error.into()),
            }
        })
    }

    #[cfg(not(feature = "nats"))]
    pub fn execute(self) -> Result<()> {
        Err(crate::run::cluster::no_nats())
    }
}
