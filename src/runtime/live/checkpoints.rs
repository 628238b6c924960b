use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::oneshot;

use super::control::Control;
use crate::error::{Error, Result};
use crate::store::Snapshot;

/// Where and how often to write checkpoints.
#[derive(Clone, Debug)]
pub(crate) struct CheckpointPolicy {
    pub path: PathBuf,
    pub every: Option<Duration>,
}

impl CheckpointPolicy {
    /// The one task that writes, so that an older checkpoint can never replace a newer one. After a failure there is no
    /// `last` snapshot, and the file stays as it was.
    pub(super) async fn run(self, control: Control, mut last: oneshot::Receiver<Option<Arc<Snapshot>>>) -> Result<()> {
        let counters = &control.shared.counters;
        let mut saved = 0;
        let last = loop {
            let Some(every) = self.every else { break last.await };
            tokio::select! {
                biased;
                last = &mut last => break last,
                () = tokio::time::sleep(every.max(Duration::from_millis(1))) => {}
            }
            let changes = counters.frames.get() + counters.commands.get();
            if changes != saved
                && let Ok(snapshot) = control.snapshot().await
            {
                // A full disk should not stop the monitoring. The next tick tries again.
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
            Ok(Some(snapshot))
                if snapshot.rows() == 0
                    && self.path.exists()
                    && Snapshot::load(&self.path).map_or(true, |saved| saved.rows() > 0) =>
            {
                Ok(())
            }
            Ok(Some(snapshot)) => self.write(snapshot, &control).await,
            _ => Ok(()),
        }
    }

    async fn write(&self, snapshot: Arc<Snapshot>, control: &Control) -> Result<()> {
        let (path, counters) = (self.path.clone(), &control.shared.counters);
        let written = tokio::task::spawn_blocking(move || snapshot.save(path)).await.unwrap_or(Err(Error::Stopped));
        if written.is_ok() { &counters.checkpoints } else { &counters.failed_checkpoints }.add(1);
        written
    }
}
