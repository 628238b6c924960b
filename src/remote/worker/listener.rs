use std::collections::HashMap;
use std::convert::Infallible;
use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;

use futures_core::Stream;
use tokio::task::JoinSet;

use super::session;
use crate::Result;
use crate::graph::NodeSpec;
use crate::model::{Node, Shape};
use crate::remote::transport::{EndpointId, Envelope, RUN, Rejection, Server, Signal, host_subject, pack, unpack};
use crate::runtime::Learners;

/// The most runs that a worker takes part in at one time.
const MAX_RUNS: usize = 256;

/// Runs nodes in this process for every run whose scenario has a host of its name. It needs no settings and no
/// files: each run sends the nodes that it wants here, and runs share nothing.
///
/// ```no_run
/// # use destin::remote::{Server, Worker, options_from_env};
/// # async fn work() -> destin::Result<()> {
/// let server = Server::connect("nats://localhost", options_from_env()?, |log| eprintln!("{log}")).await?;
/// let Err(error) = Worker::new(server, "board").serve().await;
/// # Err(error) }
/// ```
#[must_use]
pub struct Worker {
    server: Server,
    host: String,
    learners: Option<Learners>,
    /// Sends its input to runs, or never ends if it has none.
    input: Pin<Box<dyn Future<Output = Result<Infallible>> + Send>>,
}

impl Worker {
    /// A worker for the host of that name.
    pub fn new(server: Server, host: impl Into<String>) -> Self {
        Self { server, host: host.into(), learners: None, input: Box::pin(std::future::pending()) }
    }

    /// Code is not sent to workers, so for a run with [`Network::learners`](crate::Network::learners)
    /// each worker needs the same.
    pub fn learners(self, replace: impl Fn(&NodeSpec, &Shape, Node) -> Node + Send + Sync + 'static) -> Self {
        Self { learners: Some(Arc::new(replace)), ..self }
    }

    /// Gives it the sensors of its host, for a run that reads [`Deployment::sensors`](crate::remote::Deployment::sensors).
    /// One run at a time gets the rows that no earlier one has taken.
    #[cfg(feature = "io")]
    pub fn input(self, reader: crate::io::Reader) -> Self {
        Self {
            input: Box::pin(crate::remote::sensors::send_input(self.server.clone(), self.host.clone(), reader)),
            ..self
        }
    }

    /// Serves runs on the present tokio runtime, until the future is dropped.
    pub async fn serve(self) -> Result<Infallible> {
        let Self { server, host, learners, input } = self;
        tokio::select! {
            failure = input => failure,
            failure = Self::run_nodes(server, host, learners) => failure,
        }
    }

    async fn run_nodes(server: Server, host: String, learners: Option<Learners>) -> Result<Infallible> {
        let mut invitations = server.subscribe(host_subject(&host)?).await?;
        let (mut sessions, mut runs, mut rejected) = (JoinSet::new(), HashMap::new(), 0_u64);
        server.log(format_args!("host {host} is waiting for runs"));
        while let Some(packet) = poll_fn(|context| Pin::new(&mut invitations).poll_next(context)).await {
            while sessions.try_join_next().is_some() {}
            runs.retain(|_, session: &mut tokio::task::AbortHandle| !session.is_finished());
            let why = match unpack(&packet.payload) {
                Ok((from, Signal::Invite, _)) if runs.contains_key(&from.run) => continue,
                Ok((from, Signal::Invite, _)) if from.host != RUN && runs.len() < MAX_RUNS => {
                    let me = Envelope { sender: EndpointId::random(), ..from };
                    runs.insert(from.run, sessions.spawn(session::run(server.clone(), me, learners.clone())));
                    continue;
                }
                Ok((_, Signal::Invite, _)) if runs.len() == MAX_RUNS => format!("over the limit of {MAX_RUNS} runs"),
                Err(Rejection::Release(from, release)) => {
                    // Any packet tells the run which release this is.
                    let _ = server.client.publish(from.run.subject(), pack(from, Signal::Bye, &[])).await;
                    format!("from destin {release}")
                }
                _ => "malformed".into(),
            };
            rejected += 1;
            if rejected.is_power_of_two() {
                server.log(format_args!("rejected a message ({why}), {rejected} so far"));
            }
        }
        Err(server.error("the connection was closed"))
    }
}
