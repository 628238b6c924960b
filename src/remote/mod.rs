//! One network on several machines, joined by a [NATS](https://nats.io) server.
//!
//! Each machine runs a [`Worker`] under the name of its host in a [`Scenario`](crate::sim::Scenario). The program that
//! has the input starts a [`Deployment`], and gets the same handles as from [`Network::spawn`](crate::Network::spawn).
//!
//! ```no_run
//! use destin::remote::{Deployment, Server, options_from_env};
//!
//! # async fn deploy() -> Result<(), Box<dyn std::error::Error>> {
//! let server = Server::connect("nats://localhost", options_from_env()?, |log| eprintln!("{log}")).await?;
//! let scenario = std::fs::read_to_string("plant.toml")?.parse()?;
//! let network = destin::Network::sensors(["flow", "pressure"]);
//! let (input, mut output, _control) = Deployment::new(server, scenario).spawn(network).await?;
//! input.send([3.2, 101.3]).await?;
//! println!("{:?}", output.recv().await?.map(|result| result.score));
//! # Ok(()) }
//! ```

mod run;
#[cfg(feature = "io")]
mod sensors;
mod transport;
mod worker;

pub use async_nats::ConnectOptions;
pub use run::Deployment;
pub use transport::{Server, options_from_env};
pub use worker::Worker;
