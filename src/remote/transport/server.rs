use std::env;
use std::fmt::Display;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use async_nats::{Client, ConnectErrorKind, ConnectOptions, Event, ServerAddr, Subscriber};
use tokio::runtime::{Builder, Handle};
use tokio::sync::oneshot;

use crate::{Error, Result};

/// Well under any silence that counts as a failure, so that all hosts are back soon after the server is.
const RECONNECT_DELAY: Duration = Duration::from_millis(250);
/// The client gives up on a server at the third unanswered ping, which must be before a worker is blamed for the silence.
const PING_INTERVAL: Duration = Duration::from_secs(1);
/// How long a client may take to leave a server that hangs: three pings and part of a fourth, then one attempt that times out
/// on the same server, and a margin for the next.
const FAILOVER: Duration = Duration::from_secs(4 + 5 + 3);

/// A connection to NATS, which comes back by itself when it breaks. Its clones share it.
///
/// It has a thread of its own, so it stays alive however long nodes keep the caller's runtime busy.
#[derive(Clone)]
pub struct Server {
    pub(crate) client: Client,
    pub(crate) thread: Handle,
    /// The thread ends with the last clone of this.
    _keeps_thread: Arc<oneshot::Sender<()>>,
    address: Arc<str>,
    log: Arc<dyn Fn(&str) + Send + Sync>,
}

impl Server {
    /// Connects to `url`, or to one of several that commas separate. `log` gets a line of text whenever a server, a
    /// worker or a run comes or goes.
    pub async fn connect(
        url: &str,
        options: ConnectOptions,
        log: impl Fn(&str) + Send + Sync + 'static,
    ) -> Result<Self> {
        // A URL shows in lists of processes and in the client's own log.
        if url.contains('@') {
            let advice = "give them in NATS_USER and NATS_PASSWORD, NATS_TOKEN or NATS_CREDS";
            return Err(Error::Config(format!("a NATS URL must not hold credentials; {advice}")));
        }
        let addresses: std::io::Result<Vec<ServerAddr>> = url.split(',').map(|one| one.trim().parse()).collect();
        let addresses = addresses.map_err(|error| Error::Config(format!("{url:?}: {error}")))?;
        let last = Mutex::new(String::new());
        let log: Arc<dyn Fn(&str) + Send + Sync> = Arc::new(move |line| {
            // A server that refuses to take the client back does so several times a second.
            if std::mem::replace(&mut *last.lock().unwrap_or_else(PoisonError::into_inner), line.into()) != line {
                tracing::info!(target: "destin::remote", "{line}");
                log(line);
            }
        });
        let (on_event, address) = (Arc::clone(&log), Arc::<str>::from(url));
        let options = options
            .name("destin")
            .client_capacity(512)
            .ping_interval(PING_INTERVAL)
            .reconnect_delay_callback(|attempts| if attempts > 1 { RECONNECT_DELAY } else { Duration::ZERO })
            .event_callback(move |event| {
                match event {
                    Event::Connected | Event::Disconnected => on_event(&format!("NATS server {event}")),
                    Event::ServerError(error) => on_event(&format!("NATS server says: {error}")),
                    _ => {}
                }
                async {}
            });
        let (thread, keeps_thread) = start_thread().await.map_err(|error| Error::Thread(Arc::new(error)))?;
        match thread.spawn(options.connect(addresses)).await.or(Err(Error::Stopped))? {
            Ok(client) => Ok(Self { client, thread, _keeps_thread: Arc::new(keeps_thread), address, log }),
            Err(error) => {
                let problem = match error.kind() {
                    ConnectErrorKind::AuthorizationViolation => {
                        "authorization failed: the user, password, token or credentials are wrong or missing".into()
                    }
                    _ => format!("cannot connect: {error}"),
                };
                Err(Error::Server { address: url.into(), problem })
            }
        }
    }

    pub(crate) fn log(&self, line: impl Display) {
        (self.log)(&line.to_string());
    }

    pub(crate) fn error(&self, problem: impl Display) -> Error {
        Error::Server { address: self.address.to_string(), problem: problem.to_string() }
    }

    pub(crate) fn is_connected(&self) -> bool {
        self.client.connection_state() == async_nats::connection::State::Connected
    }

    /// How long a worker may be silent before the fault must be its own. In a cluster, only its server may hang.
    pub(crate) fn time_to_blame(&self, silence: Duration) -> Duration {
        let is_cluster = self.address.contains(',') || self.client.server_info().connect_urls.len() > 1;
        silence + if is_cluster { FAILOVER } else { Duration::ZERO }
    }

    pub(crate) async fn subscribe(&self, subject: String) -> Result<Subscriber> {
        self.client.subscribe(subject).await.map_err(|error| self.error(error))
    }
}

/// A runtime that runs until the sender is dropped. It is made and dropped on its own thread, as it must be.
async fn start_thread() -> std::io::Result<(Handle, oneshot::Sender<()>)> {
    let ((started, handle), (keep, kept)) = (oneshot::channel(), oneshot::channel());
    std::thread::Builder::new().name("destin-nats".into()).spawn(move || {
        match Builder::new_current_thread().enable_all().build() {
            Ok(runtime) => drop(started.send(Ok(runtime.handle().clone())).map(|()| runtime.block_on(kept))),
            Err(error) => drop(started.send(Err(error))),
        }
    })?;
    Ok((handle.await.map_err(std::io::Error::other)??, keep))
}

/// Credentials and TLS files from the variables that NATS's own command reads.
///
/// | variable | holds |
/// |---|---|
/// | `NATS_USER`, `NATS_PASSWORD` | a user and password |
/// | `NATS_TOKEN` | a token |
/// | `NATS_CREDS` | the path of a credentials file |
/// | `NATS_NKEY` | the path of a file with an NKey seed |
/// | `NATS_CA` | the path of the certificates to trust |
/// | `NATS_CERT`, `NATS_KEY` | the paths of this client's certificate and key |
pub fn options_from_env() -> Result<ConnectOptions> {
    let given = |name| env::var(name).ok().filter(|value| !value.is_empty());
    // The value is left out of messages, since a secret may have been given in place of its path.
    let unusable = |name, error: std::io::Error| Error::Config(format!("the file in {name}: {}", error.kind()));
    let read = |name| given(name).map(std::fs::read_to_string).transpose().map_err(|error| unusable(name, error));
    let path = |name| read(name).map(|_| given(name).map(std::path::PathBuf::from));

    let mut options = ConnectOptions::new();
    if let Some(user) = given("NATS_USER") {
        options = options.user_and_password(user, given("NATS_PASSWORD").unwrap_or_default());
    }
    if let Some(token) = given("NATS_TOKEN") {
        options = options.token(token);
    }
    if let Some(credentials) = read("NATS_CREDS")? {
        options = options.credentials(&credentials).map_err(|error| unusable("NATS_CREDS", error))?;
    }
    if let Some(seed) = read("NATS_NKEY")? {
        options = options.nkey(seed.trim().into());
    }
    if let Some(authority) = path("NATS_CA")? {
        options = options.add_root_certificates(authority);
    }
    match (path("NATS_CERT")?, path("NATS_KEY")?) {
        (Some(certificate), Some(key)) => Ok(options.add_client_certificate(certificate, key)),
        (None, None) => Ok(options),
        _ => Err(Error::Config("give both NATS_CERT and NATS_KEY, or neither".into())),
    }
}
