use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{SemaphorePermit, mpsc, oneshot};
use tokio::time::{Instant, timeout_at};

use super::links::Links;
use super::shared::Shared;
use crate::runtime::{Batch, Command, Observer, Snapshot, Source};
use crate::topology::{Assembler, Frames, Reading, Time};

/// The clock takes over from the readings' own times only after this much silence, so that a producer that catches up on
/// a backlog is not overtaken.
const SHORTEST_SILENCE: Duration = Duration::from_secs(1);

/// Waits for a snapshot.
pub(super) type Waiter = oneshot::Sender<Arc<Snapshot>>;

/// Frames and commands share one queue, so a command falls exactly between the frames sent before and after it.
pub(super) enum Request {
    /// Rows that have been given room.
    Frames(Arc<Frames>, Range<usize>),
    Reading(Reading),
    Command(Command),
    Snapshot(Waiter),
    End,
}

/// The task that drives the source.
pub(super) struct Feeder {
    shared: Arc<Shared>,
    source: Source,
    assembler: Option<Assembler>,
    /// When the readings stopped coming, and the time that they had reached.
    silent_since: Option<(Instant, i64)>,
    links: Arc<Links>,
    observer: Observer,
    waiters: mpsc::Sender<Waiter>,
    saves: bool,
    /// What the source has emitted and the leaves have not been sent.
    batches: Vec<Arc<Batch>>,
}

impl Feeder {
    pub fn new(
        source: Source,
        links: Arc<Links>,
        observer: Observer,
        waiters: mpsc::Sender<Waiter>,
        saves: bool,
    ) -> Self {
        let (shared, plan) = (Arc::clone(&links.shared), &links.shared.plan);
        let assembler = Assembler::new(&plan.config.readings, plan.input.count(), source.stream().pace.last());
        Self { shared, source, assembler, silent_since: None, links, observer, waiters, saves, batches: Vec::new() }
    }

    /// Serves requests until every input is dropped or the network is told to end, and then those already queued.
    pub async fn run(mut self, mut queue: mpsc::Receiver<Request>) {
        let (mut heard, mut ahead) = (false, None);
        loop {
            self.observer.room().await;
            let request = match self.alarm_clock(heard && queue.is_empty()) {
                _ if ahead.is_some() => Ok(ahead.take()),
                Some(deadline) => timeout_at(deadline, queue.recv()).await,
                None => Ok(queue.recv().await),
            };
            match request {
                Ok(None) => break,
                Ok(Some(Request::Frames(frames, rows))) => {
                    let (frames, rows) = join(frames, rows, self.shared.plan.handful(), &mut queue, &mut ahead);
                    self.feed(&frames, rows).await;
                }
                Ok(Some(Request::Reading(reading))) => {
                    (heard, self.silent_since) = (true, None);
                    self.assemble(|assembler| assembler.record(reading)).await;
                }
                Ok(Some(Request::Command(command))) => {
                    self.shared.tally.orders.add(1);
                    self.command(&command).await;
                }
                Ok(Some(Request::Snapshot(waiter))) => {
                    let _ = self.waiters.send(waiter).await;
                    self.command(&Command::Snapshot).await;
                }
                Ok(Some(Request::End)) => queue.close(),
                Err(_) => self.follow_clock().await,
            }
            if self.shared.is_abandoned() {
                queue.close();
            }
        }
        self.assemble(Assembler::finish).await;
        self.command(&Command::End { snapshot: self.saves }).await;
    }

    /// When the oldest open period closes if no reading comes. Otherwise sensors that all fall silent would go unnoticed.
    fn alarm_clock(&mut self, idle: bool) -> Option<Instant> {
        let (now, due) =
            self.assembler.as_ref().filter(|_| idle && !self.shared.plan.config.readings.historic)?.due()?;
        let (since, reached) = *self.silent_since.get_or_insert_with(|| (Instant::now(), now));
        since.checked_add(Duration::from_nanos(due.abs_diff(reached)).max(SHORTEST_SILENCE))
    }

    async fn follow_clock(&mut self) {
        if let Some((since, reached)) = self.silent_since {
            self.assemble(|assembler| assembler.wait_until(reached.saturating_add(Time::from(since.elapsed()).0)))
                .await;
        }
    }

    async fn assemble(&mut self, action: impl FnOnce(&mut Assembler)) {
        let Some(assembler) = &mut self.assembler else { return };
        action(assembler);
        self.shared.tally.late_readings.add(assembler.take_late() as usize);
        let Some(frames) = assembler.take_frames().map(Arc::new) else { return };
        let mut row = 0;
        while row < frames.len() {
            let Ok(Some(room)) = self.shared.admit(frames.len() - row).await else { return };
            let rows = row..row + room.num_permits();
            room.forget();
            row = rows.end;
            self.shared.tally.frames.add(rows.len());
            self.feed(&frames, rows).await;
        }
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
        self.links.broadcast(&self.batches).await;
        self.batches.clear();
    }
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
