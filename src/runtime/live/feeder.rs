use std::ops::Range;
use std::sync::Arc;

use tokio::sync::{SemaphorePermit, mpsc, oneshot};
use tokio::time::timeout_at;

use super::links::Links;
use super::readings::ReadingQueue;
use super::shared::SharedState;
use crate::error::{Error, Result};
use crate::runtime::observe::Observer;
use crate::runtime::plan::Plan;
use crate::runtime::protocol::{Batch, Command, Source};
use crate::store::Snapshot;
use crate::stream::{Frames, Reading};

/// Waits for a snapshot.
pub(super) type Waiter = oneshot::Sender<Arc<Snapshot>>;

/// Frames and commands share one queue, so a command falls exactly between the frames sent before and after it.
pub(super) enum Request {
    /// Rows that have been given room.
    Frames(Arc<Frames>, Range<usize>),
    Reading(Reading),
    Command(Command),
    Snapshot(Waiter),
    /// Ends the stream with a snapshot, and closes no period.
    Suspend(Waiter),
    /// The names of channels to add.
    Grow(Box<(Vec<String>, oneshot::Sender<Result<()>>)>),
    /// Only wakes the feeder.
    Wake,
}

/// The task that drives the source.
pub(super) struct Feeder {
    shared: Arc<SharedState>,
    source: Source,
    readings: Option<ReadingQueue>,
    links: Arc<Links>,
    observer: Observer,
    waiters: mpsc::Sender<Waiter>,
    saves: bool,
    /// What the source has emitted and the leaves have not been sent.
    batches: Vec<Arc<Batch>>,
}

/// A feeder that has ended its tasks with a snapshot, to go on with new ones that have more channels.
pub(super) struct Handover {
    pub feeder: Feeder,
    pub queue: mpsc::Receiver<Request>,
    pub plan: Arc<Plan>,
    pub done: oneshot::Sender<Result<()>>,
}

impl Feeder {
    pub fn new(
        source: Source,
        links: Arc<Links>,
        observer: Observer,
        waiters: mpsc::Sender<Waiter>,
        saves: bool,
    ) -> Self {
        let shared = Arc::clone(&links.shared);
        let readings = ReadingQueue::new(&shared, source.stream());
        Self { shared, source, readings, links, observer, waiters, saves, batches: Vec::new() }
    }

    /// Feeds the tasks behind `links` from now on.
    pub fn restart(&mut self, links: Arc<Links>, observer: Observer) {
        (self.shared, self.links, self.observer) = (Arc::clone(&links.shared), links, observer);
        self.source.restart(&self.shared.plan);
        self.readings.iter_mut().for_each(|readings| readings.restart(&self.shared));
    }

    /// Serves requests until every input is dropped or the network is closed, and then those already queued.
    pub async fn run(mut self, mut queue: mpsc::Receiver<Request>, handover: oneshot::Sender<Handover>) {
        let (mut ahead, mut suspender) = (None, None);
        loop {
            self.observer.room().await;
            if self.shared.is_closing() {
                queue.close();
            }
            let request = if ahead.is_some() { ahead.take() } else { self.receive(&mut queue).await };
            match request {
                None => break,
                Some(Request::Frames(frames, rows)) => {
                    let (frames, rows) = join(frames, rows, self.shared.plan.batch, &mut queue, &mut ahead);
                    self.feed(&frames, rows).await;
                }
                Some(Request::Reading(reading)) => {
                    self.readings.iter_mut().for_each(|readings| ahead = record(readings, reading, &mut queue));
                }
                Some(Request::Command(command)) => {
                    self.shared.counters.commands.add(1);
                    self.command(&command).await;
                }
                Some(Request::Snapshot(waiter)) => self.snapshot(waiter).await,
                Some(Request::Suspend(waiter)) => {
                    suspender = Some(waiter);
                    queue.close();
                }
                Some(Request::Grow(request)) => {
                    let (names, done) = *request;
                    match self.grown(&names, suspender.is_some()) {
                        Ok(plan) => {
                            self.command(&Command::End { snapshot: true }).await;
                            return drop(handover.send(Handover { feeder: self, queue, plan: Arc::new(plan), done }));
                        }
                        Err(error) => drop(done.send(Err(error))),
                    }
                }
                Some(Request::Wake) => {}
            }
            self.feed_readings().await;
        }
        self.readings.iter_mut().for_each(|readings| readings.finish(suspender.is_some(), self.saves));
        while self.feed_readings().await && self.shared.room.acquire().await.is_ok() {}
        if let Some(waiter) = suspender {
            self.snapshot(waiter).await;
        }
        self.readings.iter().for_each(|readings| readings.save(self.source.stream_mut()));
        self.command(&Command::End { snapshot: self.saves }).await;
    }

    fn grown(&self, names: &[String], is_suspended: bool) -> Result<Plan> {
        if is_suspended {
            Err(Error::Ended)
        } else if !self.links.are_local() {
            Err(Error::FixedChannels)
        } else {
            self.shared.counters.commands.add(1);
            self.shared.plan.with_channels(names)
        }
    }

    async fn snapshot(&mut self, waiter: Waiter) {
        let _ = self.waiters.send(waiter).await;
        self.readings.iter().for_each(|readings| readings.save(self.source.stream_mut()));
        self.command(&Command::Snapshot).await;
    }

    /// The next request. Room for a backlog, and the end of a period in silence, count as [`Request::Wake`].
    async fn receive(&mut self, queue: &mut mpsc::Receiver<Request>) -> Option<Request> {
        let Some(readings) = self.readings.as_mut().filter(|_| queue.is_empty()) else { return queue.recv().await };
        if readings.has_backlog() {
            return tokio::select! {
                request = queue.recv() => request,
                room = self.shared.room.acquire() => room.ok().map(|_| Request::Wake),
            };
        }
        let Some(deadline) = readings.deadline() else { return queue.recv().await };
        timeout_at(deadline, queue.recv()).await.unwrap_or_else(|_| {
            readings.follow_clock();
            Some(Request::Wake)
        })
    }

    /// Feeds the frames that readings have made, and returns whether some are left for want of room.
    async fn feed_readings(&mut self) -> bool {
        while let Some((frames, rows)) = self.readings.as_mut().and_then(ReadingQueue::admitted) {
            self.feed(&frames, rows).await;
        }
        self.readings.as_ref().is_some_and(ReadingQueue::has_backlog)
    }

    async fn feed(&mut self, frames: &Arc<Frames>, rows: Range<usize>) {
        self.source.feed(frames, rows, self.links.now(), |batch| self.batches.push(Arc::new(batch)));
        self.broadcast().await;
    }

    async fn command(&mut self, command: &Command) {
        if self.shared.commands.acquire().await.map(SemaphorePermit::forget).is_ok() {
            self.batches.push(Arc::new(self.source.command(command, self.links.now())));
            self.broadcast().await;
        }
    }

    async fn broadcast(&mut self) {
        if self.observer.is_on() {
            let time = self.links.time();
            self.batches.iter().for_each(|batch| self.observer.fed(batch, time, &[]));
        }
        if let Some((gauges, last)) = self.shared.gauges.as_ref().zip(self.batches.last().filter(|last| last.len > 0)) {
            gauges.fed(last.end());
        }
        self.links.broadcast(&self.batches).await;
        self.batches.clear();
    }
}

/// Records a reading and those that wait behind it, so that their frames travel together. Returns a request of another kind.
fn record(readings: &mut ReadingQueue, first: Reading, queue: &mut mpsc::Receiver<Request>) -> Option<Request> {
    readings.record(first);
    for _ in 0..queue.len() {
        match queue.try_recv().ok()? {
            Request::Reading(reading) => readings.record(reading),
            other => return Some(other),
        }
    }
    None
}

/// Adds the frames that wait behind a few, until there are `enough`: a message to every leaf costs more than a copy.
/// A request of another kind is left `ahead`.
fn join(
    first: Arc<Frames>,
    rows: Range<usize>,
    enough: usize,
    queue: &mut mpsc::Receiver<Request>,
    ahead: &mut Option<Request>,
) -> (Arc<Frames>, Range<usize>) {
    let (mut joined, mut count) = (Frames::new(first.width, Vec::new()), rows.len());
    while count < enough && ahead.is_none() {
        match queue.try_recv() {
            Ok(Request::Frames(more, more_rows)) if more_rows.len() < enough && first.goes_with(&more) => {
                if joined.is_empty() {
                    joined.join(&first, rows.clone());
                }
                count += more_rows.len();
                joined.join(&more, more_rows);
            }
            Ok(other) => *ahead = Some(other),
            Err(_) => break,
        }
    }
    if joined.is_empty() { (first, rows) } else { (Arc::new(joined), 0..count) }
}
