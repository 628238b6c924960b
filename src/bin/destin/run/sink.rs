//! Writes results on a thread of its own, so that a stalled pipe holds up neither a checkpoint nor a signal.

use std::cell::Cell;
use std::io::{self, Write};
use std::time::Duration;

use tokio::sync::{mpsc, oneshot};

use super::signals::Signal;

/// How many pieces of text may wait for the thread.
const QUEUE: usize = 2;
/// After a signal, how long a write may block before the remaining results are given up.
const STALL: Duration = Duration::from_secs(3);

pub struct Sink {
    texts: mpsc::Sender<Vec<u8>>,
    ending: oneshot::Receiver<io::Result<()>>,
    signal: Signal,
    has_stalled: Cell<bool>,
}

impl Sink {
    pub fn new(mut output: impl Write + Send + 'static, signal: Signal) -> Self {
        let (texts, mut queue) = mpsc::channel::<Vec<u8>>(QUEUE);
        let (end, ending) = oneshot::channel();
        std::thread::spawn(move || {
            let mut texts = std::iter::from_fn(|| queue.blocking_recv());
            end.send(texts.try_for_each(|text| output.write_all(&text).and(output.flush())))
        });
        Self { texts, ending, signal, has_stalled: Cell::new(false) }
    }

    /// False if the output takes no more, and [`finish`](Self::finish) then says why.
    pub async fn write(&self, text: Vec<u8>) -> bool {
        tokio::select! {
                   biased;
                   sent = self.texts.send(text) => sent.is_ok(),
                   () = stalled(&self.signal) => {
        self.has_stalled.set(true);
        false }
               }
    }

    pub async fn closed(&self) {
        self.texts.closed().await;
    }

    /// Waits until all is written.
    pub async fn finish(self) -> io::Result<()> {
        let Self { texts, ending, signal, has_stalled } = self;
        drop(texts);
        let ending = tokio::select! {
            ending = ending, if !has_stalled.get() => ending.unwrap_or_else(|error| Err(io::Error::other(error))),
            () = async { if !has_stalled.get() { stalled(&signal).await } } => Err(io::Error::new(io::ErrorKind::TimedOut, "nothing reads them")),
        };
        ending.map_err(|error| io::Error::new(error.kind(), format!("cannot write the results: {error}")))
    }
}

async fn stalled(signal: &Signal) {
    signal.wait().await;
    tokio::time::sleep(STALL).await;
}
