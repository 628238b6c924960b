//! Takes records from any task to a thread that writes them.

use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender, TrySendError};
use tokio::sync::Notify;

/// Large enough that waking the writer costs each record little, and small enough to stay in the cache.
const BLOCK_BYTES: usize = 128 << 10;
/// The writer may fall behind by 64 MB before anything is lost.
const BLOCKS_TO_LOSS: usize = 512;
/// Where nothing is lost, a few blocks keep the writer busy, and each may hold megabytes of images.
const BLOCKS_TO_WAIT: usize = 8;
/// After this long without a full block, the writer fetches what there is.
const IDLE: Duration = Duration::from_millis(100);

/// Where records end up. It runs on the spool's thread.
pub(crate) trait Sink<T>: Send + 'static {
    /// `lost` records had to be discarded just before these.
    fn write(&mut self, records: &[T], lost: u64) -> io::Result<()>;

    /// No record will follow, and none was left behind.
    fn end(&mut self) -> io::Result<()>;
}

/// What becomes of a full block when the writer is too far behind.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Overload {
    /// It is discarded and counted.
    Lose,
    /// The thread waits, which only one that runs in virtual time can afford.
    Block,
    /// It grows on, and whoever feeds the network is expected to wait for [`Spool::room`].
    Grow,
}

struct RecordBuffer<T> {
    records: Vec<T>,
    bytes: usize,
    lost: u64,
    last: bool,
}

impl<T> RecordBuffer<T> {
    fn new(capacity: usize) -> Self {
        Self { records: Vec::with_capacity(capacity), bytes: 0, lost: 0, last: false }
    }

    fn take(&mut self) -> Self {
        let capacity = self.records.len().min(BLOCK_BYTES / size_of::<T>());
        std::mem::replace(self, Self::new(capacity + capacity / 4))
    }
}

/// Records reach the sink in the order in which they were pushed.
pub(crate) struct Spool<T> {
    open: Arc<Mutex<RecordBuffer<T>>>,
    writer: Mutex<Option<JoinHandle<io::Result<()>>>>,
    full: Sender<Option<RecordBuffer<T>>>,
    drained: Arc<Notify>,
    overload: Overload,
}

impl<T: Send + 'static> Spool<T> {
    pub fn start(sink: impl Sink<T>, overload: Overload) -> io::Result<Self> {
        let (full, blocks) =
            crossbeam_channel::bounded(if overload == Overload::Lose { BLOCKS_TO_LOSS } else { BLOCKS_TO_WAIT });
        let (open, drained) = (Arc::new(Mutex::new(RecordBuffer::new(0))), Arc::new(Notify::new()));
        let writer = {
            let (open, drained) = (Arc::clone(&open), Arc::clone(&drained));
            thread::Builder::new().name("destin-writer".into()).spawn(move || write(sink, &blocks, &open, &drained))?
        };
        Ok(Self { open, writer: Mutex::new(Some(writer)), full, drained, overload })
    }

    /// Adds records, which keep `extra` bytes alive besides their own.
    #[inline]
    pub fn push(&self, records: impl Iterator<Item = T>, extra: usize) {
        let mut open = lock(&self.open);
        open.records.extend(records);
        open.bytes += extra;
        if open.records.len() * size_of::<T>() + open.bytes >= BLOCK_BYTES {
            self.hand_over(&mut open);
        }
    }

    fn hand_over(&self, open: &mut RecordBuffer<T>) {
        match self.overload {
            Overload::Block => drop(self.full.send(Some(open.take()))),
            Overload::Grow if self.full.is_full() => {}
            Overload::Grow | Overload::Lose => {
                if let Err(TrySendError::Full(Some(block))) = self.full.try_send(Some(open.take())) {
                    open.lost = block.lost + block.records.len() as u64;
                }
            }
        }
    }

    /// Waits while the writer is too far behind.
    pub async fn room(&self) {
        while self.full.is_full() {
            self.drained.notified().await;
        }
    }

    /// Blocks until everything is written. Only a spool that is `whole` tells its sink of the end.
    pub fn finish(&self, whole: bool) -> io::Result<()> {
        let Some(writer) = lock(&self.writer).take() else { return Ok(()) };
        let mut open = lock(&self.open);
        let _ = self.full.send(Some(RecordBuffer { last: whole, ..open.take() })).and_then(|()| self.full.send(None));
        drop(open);
        writer.join().unwrap_or_else(|_| Err(io::Error::other("the writer panicked")))
    }
}

/// After a failure it keeps taking blocks, so that nobody waits for it.
fn write<T>(
    mut sink: impl Sink<T>,
    blocks: &Receiver<Option<RecordBuffer<T>>>,
    open: &Mutex<RecordBuffer<T>>,
    drained: &Notify,
) -> io::Result<()> {
    let (mut outcome, mut abandoned) = (Ok(()), false);
    while !abandoned {
        let block = match blocks.recv_timeout(IDLE) {
            Ok(Some(block)) => block,
            Ok(None) => break,
            Err(reason) => {
                abandoned = reason == RecvTimeoutError::Disconnected;
                // Whoever holds the lock may be waiting for this thread.
                match open.try_lock() {
                    Ok(mut open) if blocks.is_empty() => open.take(),
                    _ => continue,
                }
            }
        };
        drained.notify_one();
        outcome = outcome.and_then(|()| {
            let written =
                sink.write(&block.records, block.lost).and_then(|()| if block.last { sink.end() } else { Ok(()) });
            written.inspect_err(|error| tracing::error!(target: "destin::fault", kind = "file", %error, "cannot write a trace or recording"))
        });
    }
    outcome
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
