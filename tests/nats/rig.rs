use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use destin::remote::{ConnectOptions, Deployment, Server};
use destin::{Frames, Network, Outcome};
use tempfile::TempDir;

/// Only a hang takes this long, however busy the machine is.
pub const PATIENCE: Duration = Duration::from_secs(90);
pub const TWO_HOSTS: &str = "hosts.board.nodes = ['leaves']\nhosts.cloud.nodes = ['rest']\n";

/// A child that writes to a log, and is killed when dropped.
pub struct Process {
    child: Child,
    log: tempfile::NamedTempFile,
}

impl Process {
    pub fn start(command: &mut Command) -> Self {
        let log = tempfile::NamedTempFile::new().unwrap();
        let child = command.stdin(Stdio::null()).stderr(File::create(log.path()).unwrap()).spawn();
        Self { child: child.unwrap_or_else(|error| panic!("{:?}: {error}", command.get_program())), log }
    }

    pub fn log(&self) -> String {
        fs::read_to_string(self.log.path()).unwrap()
    }

    /// Waits for a whole line that holds `words`, and returns what follows them.
    #[track_caller]
    pub fn says(&self, words: &str) -> String {
        let start = Instant::now();
        loop {
            let log = self.log();
            match log.split_once(words).and_then(|(_, rest)| rest.split_once('\n')) {
                Some((rest, _)) => return rest.into(),
                None => assert!(start.elapsed() < PATIENCE, "no {words:?} in:\n{log}"),
            }
            std::thread::sleep(Duration::from_millis(10));
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill().and(self.child.wait());
    }
}

/// A server and a folder.
pub struct Rig {
    server: Option<Process>,
    port: String,
    folder: TempDir,
}

impl Rig {
    pub fn new(settings: &str) -> Self {
        let mut rig = Self { server: None, port: "-1".into(), folder: TempDir::new().unwrap() };
        rig.file("nats.conf", settings);
        rig.start_server();
        rig
    }

    /// The system picks a free port the first time.
    pub fn start_server(&mut self) {
        let mut command = Command::new(std::env::var_os("NATS_SERVER").unwrap_or("nats-server".into()));
        let server =
            Process::start(command.args(["-a", "127.0.0.1", "-p", &self.port, "-c"]).arg(self.path("nats.conf")));
        self.port = server.says("client connections on 127.0.0.1:");
        self.server = Some(server);
    }

    /// See [`Process::says`].
    pub fn server_says(&self, words: &str) -> String {
        self.server.as_ref().unwrap().says(words)
    }

    pub fn kill_server(&mut self) {
        self.server = None;
    }

    /// Sends the server a signal, such as `STOP`.
    pub fn signal_server(&self, signal: &str) {
        let line = format!("kill -{signal} {}", self.server.as_ref().unwrap().child.id());
        assert!(Command::new("sh").args(["-c", &line]).status().unwrap().success());
    }

    pub fn url(&self) -> String {
        format!("nats://127.0.0.1:{}", self.port)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn file(&self, name: &str, text: &str) -> PathBuf {
        fs::write(self.path(name), format!("{text}\n")).unwrap();
        self.path(name)
    }

    /// The command, in the rig's folder and with no credentials but these.
    pub fn destin(&self, variables: &[(&str, &str)]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_destin"));
        command.current_dir(self.folder.path()).env_clear().envs(variables.iter().copied());
        command
    }

    pub fn worker_with(&self, host: &str, variables: &[(&str, &str)]) -> Process {
        let worker = Process::start(self.destin(variables).args(["worker", "--nats", &self.url(), "--host", host]));
        worker.says("is waiting for runs");
        worker
    }

    pub fn workers<const N: usize>(&self, hosts: [&str; N]) -> [Process; N] {
        hosts.map(|host| self.worker_with(host, &[]))
    }

    pub async fn connect(&self) -> Server {
        Server::connect(&self.url(), ConnectOptions::new().connection_timeout(PATIENCE), |_| {}).await.unwrap()
    }

    pub async fn deployment(&self, scenario: &str) -> Deployment {
        Deployment::new(self.connect().await, scenario.parse().unwrap()).wait(PATIENCE).silence(PATIENCE)
    }

    /// The results of a whole run on workers.
    pub async fn process(&self, scenario: &str, network: &Network, frames: Frames) -> Vec<Outcome> {
        let (input, mut output, control) = self.deployment(scenario).await.spawn(network.clone()).await.unwrap();
        let results = output.process(&input, frames).await.unwrap();
        control.shutdown().await.unwrap();
        assert_eq!(control.counters().rejected_packets, 0);
        results
    }
}

pub fn alone(network: &Network, frames: Frames) -> Vec<Outcome> {
    network.clone().sequential().unwrap().process(frames).unwrap()
}
