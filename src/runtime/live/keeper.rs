use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::oneshot;

use super::Control;
use crate::runtime::{Error, Result, Snapshot};

/// Where and how often to write checkpoints.
#[derive(Clone, Debug)]
pub(crate) struct Keeping {
    pub path: PathBuf,
    pub every: Option<Duration>,
}

impl Keeping {
    /// The one task that writes, so that an older checkpoint can never replace a newer one. After a failure there is no
    /// `last` snapshot, and the file stays as it was.
    pub(super) async fn run(self, control: Control, mut last: oneshot::Receiver<Option<Arc<Snapshot>>>) -> Result<()> {
        let tally = &control.shared.tally;
        let mut saved = 0;
        let last = loop {
            let Some(every) = self.every else { break last.await };
            tokio::select! {
                biased;
                last = &mut last => break last,
                () = tokio::time::sleep(every.max(Duration::from_millis(1))) => {}
            }
            let changes = tally.frames.get() + tally.orders.get();
            if changes != saved
                && let Ok(snapshot) = control.snapshot().await
            {
                // A full disk should not stop the watch over a machine. The next tick tries again.
                match self.write(snapshot, &control).await {
                    Ok(()) => saved = changes,
                    Err(error) => {
                        tracing::error!(target: "destin::fault", kind = "checkpoint", %error, "checkpoint failed")
                    }
                }
            }
        };
        match last {
            // A run that never got a frame has nothing to put in the place of a model.
            Ok(Some(snapshot)) if snapshot.rows() == 0 && self.path.exists() => Ok(()),
            Ok(Some(snapshot)) => self.write(snapshot, &control).await,
            _ => Ok(()),
        }
    }

    async fn write(&self, snapshot: Arc<Snapshot>, control: &Control) -> Result<()> {
        let (path, tally) = (self.path.clone(), &control.shared.tally);
        let written = tokio::task::spawn_blocking(move || snapshot.save(path)).await.unwrap_or(Err(Error::Stopped));
        if written.is_ok() { &tally.checkpoints } else { &tally.failed_checkpoints }.add(1);
        written
    }
}
