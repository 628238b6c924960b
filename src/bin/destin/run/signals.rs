//! SIGINT, SIGTERM and SIGHUP, or Ctrl-C where there are no such things.

use tokio::sync::watch;
use tokio::task::JoinHandle;

/// Returns a task that finishes at the first signal, which is the cue to end in good order. A second ends the process.
pub fn watch() -> std::io::Result<JoinHandle<()>> {
    let mut next = Listener::new()?;
    Ok(tokio::spawn(async move {
        next.signal().await;
        tokio::spawn(async move {
            next.signal().await;
            std::process::exit(1)
        });
    }))
}

/// Ends the process in a moment, in case its last words go to the same stalled reader as its results.
pub fn exit_soon() {
    std::thread::spawn(|| {
        std::thread::sleep(std::time::Duration::from_secs(2));
        std::process::exit(1)
    });
}

/// The first signal, for several parts of a run to wait for.
#[derive(Clone)]
pub struct Signal(watch::Receiver<bool>);

impl Signal {
    pub fn new() -> std::io::Result<Self> {
        let (first, (tell, told)) = (watch()?, watch::channel(false));
        tokio::spawn(async move { tell.send_replace(first.await.is_ok()) });
        Ok(Self(told))
    }

    pub async fn wait(&self) {
        self.0.clone().wait_for(|&has_come| has_come).await.ok();
    }
}

#[cfg(unix)]
struct Listener(Vec<tokio::signal::unix::Signal>);
#[cfg(windows)]
struct Listener(tokio::signal::windows::CtrlC);

#[cfg(unix)]
impl Listener {
    fn new() -> std::io::Result<Self> {
        use tokio::signal::unix::{SignalKind, signal};
        let hangup = (!is_under_nohup()).then(SignalKind::hangup);
        let kinds = [SignalKind::interrupt(), SignalKind::terminate()].into_iter().chain(hangup);
        kinds.map(signal).collect::<Result<_, _>>().map(Self)
    }

    async fn signal(&mut self) {
        use std::task::Poll;
        std::future::poll_fn(|context| match self.0.iter_mut().any(|signal| signal.poll_recv(context).is_ready()) {
            true => Poll::Ready(()),
            false => Poll::Pending,
        })
        .await;
    }
}

/// A handler would undo `nohup`. Linux lists the ignored signals; elsewhere `nohup` shows in the lack of a terminal.
#[cfg(unix)]
fn is_under_nohup() -> bool {
    use std::io::IsTerminal;
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let ignored = status.lines().find_map(|line| u128::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    ignored.map_or_else(|| !std::io::stderr().is_terminal(), |signals| signals & 1 == 1)
}

#[cfg(windows)]
impl Listener {
    fn new() -> std::io::Result<Self> {
        tokio::signal::windows::ctrl_c().map(Self)
    }

    async fn signal(&mut self) {
        self.0.recv().await;
    }
}
