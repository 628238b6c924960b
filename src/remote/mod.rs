//! One network on several machines, joined by a [NATS](https://nats.io) server.
//!
//! Each machine runs a [`Worker`] under the name of its host in a [`Scenario`](crate::sim::Scenario). The program that
//! has the input starts a [`Deployment`], and gets the same handles as from [`Network::spawn`](crate::Network::spawn).
//!
//! ```no_run
//! use destin::remote::{Deployment, Server, options_from_env};
//!
//! # async fn deploy() -> Result<(), Box<dyn std::error::Error>> {
//! let server = Server::connect("nats://localhost", options_from_env()?, |news| eprintln!("{news}")).await?;
//! let scenario = std::fs::read_to_string("plant.toml")?.parse()?;
//! let network = destin::Network::sensors(["flow", "pressure"]);
//! let (input, mut output, _control) = Deployment::new(server, scenario).spawn(network).await?;
//! input.send([3.2, 101.3]).await?;
//! println!("{:?}", output.recv().await?.map(|result| result.score));
//! # Ok(()) }
//! ```

// From the bottom up: a `packet` is one NATS message, a `link` makes parcels of any size out of packets, the `exchange`
// holds a process's links, and `routes` joins them to its tasks. On top of those, the run's `conductor` and a worker's
// `session` give each other `order`s.
mod clock;
mod conductor;
mod deployment;
mod exchange;
mod link;
mod order;
mod packet;
mod routes;
mod server;
mod session;
mod worker;

pub use async_nats::ConnectOptions;
pub use deployment::Deployment;
pub use server::{Server, options_from_env};
pub use worker::Worker;

/// The run's own number among the hosts. Workers count from 1.
const RUN: usize = 0;
