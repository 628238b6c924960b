//! SIGINT and SIGTERM, or Ctrl-C where there are no such things.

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

#[cfg(unix)]
struct Listener([tokio::signal::unix::Signal; 2]);
#[cfg(windows)]
struct Listener(tokio::signal::windows::CtrlC);

#[cfg(unix)]
impl Listener {
    fn new() -> std::io::Result<Self> {
        use tokio::signal::unix::{SignalKind, signal};
        Ok(Self([signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?]))
    }

    async fn signal(&mut self) {
        let [interrupt, terminate] = &mut self.0;
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    }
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
