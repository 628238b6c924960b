//! A NATS server and two workers, each in a process of its own.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use destin::remote::{ConnectOptions, Server, Worker};

use crate::Result;
use crate::measure::runtime;

/// Makes this program a worker, given a URL and a name.
pub const WORKER: &str = "--worker";
/// The unit of the times in `/proc`.
const TICKS_A_SECOND: f64 = 100.0;

pub fn worker(url: &str, host: &str) -> Result {
    runtime(1)?.block_on(async { Err(Worker::new(connect(url).await?, host).serve().await.unwrap_err().into()) })
}

pub async fn connect(url: &str) -> destin::Result<Server> {
    Server::connect(url, ConnectOptions::new(), |_| {}).await
}

struct Process(Child);

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill().and(self.0.wait());
    }
}

pub struct Cluster {
    pub url: String,
    processes: [Process; 3],
}

impl Cluster {
    /// The workers are `left` and `right`.
    pub fn start() -> Result<Self> {
        let ((server, url), this) = (server()?, crate::program()?);
        let start = |host| Command::new(&this).args([WORKER, &url, host]).spawn().map(Process);
        Ok(Self { processes: [start("left")?, start("right")?, server], url })
    }

    /// The CPU seconds so far of the server, the workers and this process.
    pub fn cpu(&self) -> Result<f64> {
        let mut ticks = 0.0;
        for id in self.processes.iter().map(|process| process.0.id()).chain([std::process::id()]) {
            let status = std::fs::read_to_string(format!("/proc/{id}/stat"))?;
            let after_name = status.rsplit(')').next().unwrap_or_default();
            for user_or_system in after_name.split_whitespace().skip(11).take(2) {
                ticks += user_or_system.parse::<f64>()?;
            }
        }
        Ok(ticks / TICKS_A_SECOND)
    }
}

/// A server on a free port of loopback, and its URL.
fn server() -> Result<(Process, String)> {
    let started = Command::new("nats-server").args(["-a", "127.0.0.1", "-p", "-1"]).stderr(Stdio::piped()).spawn();
    let mut server = Process(started.map_err(|error| format!("nats-server: {error}"))?);
    let mut log = BufReader::new(server.0.stderr.as_mut().ok_or("no log")?).lines().map_while(|line| line.ok());
    let url = log.find_map(|line| Some(format!("nats://{}", line.split_once("client connections on ")?.1)));
    Ok((server, url.ok_or("nats-server did not start")?))
}
