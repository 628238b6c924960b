//! `--serve`: the live page and `/metrics`, from a thread of their own.

mod access;
mod http;
mod live;
mod prometheus;

use std::net::{Ipv4Addr, TcpListener};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::console::{say, shown};
use crate::failure::{Failure, Result};
use access::Access;
pub use live::Live;
use prometheus::Exporter;

/// Whether to serve, and where.
#[derive(clap::Args)]
#[command(next_help_heading = "Watching")]
pub struct ServeArgs {
    /// Serve a live page, and /metrics for Prometheus: a PORT for this machine alone, or HOST:PORT
    #[arg(long, value_name = "ADDRESS")]
    serve: Option<String>,
    /// More host names by which the server is reached; it answers to no others
    #[arg(long, value_name = "NAMES", value_delimiter = ',', requires = "serve")]
    serve_as: Vec<String>,
}

/// What a run tells its server.
#[derive(Clone)]
pub struct Server {
    live: Arc<Mutex<Live>>,
    pub metrics: destin::Metrics,
}

impl ServeArgs {
    /// Takes the port, and answers from then on.
    pub fn start(&self, title: &str) -> Result<Option<Server>> {
        let Some(address) = &self.serve else { return Ok(None) };
        let (host, port) = address.rsplit_once(':').unwrap_or(("", address));
        let port: u16 = port.parse().map_err(|_| Failure::usage("--serve takes a port, such as 9100, or HOST:PORT"))?;
        let bound = match host.trim_matches(['[', ']']) {
            "" => TcpListener::bind((Ipv4Addr::LOCALHOST, port)),
            host => TcpListener::bind((host, port)),
        };
        let listener = bound.map_err(|error| Failure::Usage(format!("cannot serve on {}: {error}", shown(address))))?;
        let (local, exporter) = (listener.local_addr()?, Exporter::install()?);
        let server = Server { live: Arc::new(Mutex::new(Live::new(title))), metrics: destin::Metrics::default() };
        let access = Access::new(local.ip(), self.serve_as.iter().map(String::as_str).chain([host]));
        http::start(listener, access, server.clone(), exporter)?;
        say(format_args!("serving:  http://{local}/"));
        if !local.ip().is_loopback() {
            say("warning: whoever can reach this address can read the channels' names and values");
        }
        Ok(Some(server))
    }
}

impl Server {
    /// The server holds the lock only to copy, and never while it waits for a client.
    pub fn lock(&self) -> MutexGuard<'_, Live> {
        self.live.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
