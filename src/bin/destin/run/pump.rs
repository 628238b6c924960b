//! Moves rows into a running network and results out of it. Every row passes `feed`, and every result passes `drain`.
//!
//! Reading and writing block, so each has a thread. A stalled pipe then holds up neither a checkpoint nor a signal.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::io::{ErrorKind, Write};
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use destin::io::Texts;
use destin::topology::Channels;
use destin::{Control, Frames, Network, Outcome, Output, Snapshot};
use tokio::sync::{Notify, mpsc};
use tokio::time::sleep;

use super::broker::Publisher;
use super::export::Export;
use super::growth::Growth;
use super::signals::{self, Signal};
use super::sink::Sink;
use super::status::Status;
use crate::cells::Format;
use crate::failure::{Failure, Result};
use crate::feedback::Message;
use crate::incidents::IncidentFile;
use crate::input::{Chunk, Input, readings};
use crate::output::OutputArgs;
use crate::report::Report;
use crate::results::{Extras, Table};
use crate::serve::Server;

/// How many chunks may wait between two threads.
const QUEUE: usize = 2;
/// While more rows are in the network, results wait for theirs up to this long, or until they make this many bytes.
const PATIENCE: Duration = Duration::from_millis(10);
const ENOUGH_TEXT: usize = 128 << 10;

pub type Handles = (destin::Input, Output, Control);

pub struct Pump<'a> {
    /// The columns for a network with these channels.
    pub extras: &'a dyn Fn(&Channels, &Control) -> Extras,
    pub output: &'a OutputArgs,
    /// Starts the network that takes over when channels join.
    pub respawn: &'a dyn Fn(Network, Option<&mut Report>) -> Result<Handles>,
    pub publisher: Option<Publisher>,
    pub status: Status,
    pub export: RefCell<Export>,
    pub incidents: RefCell<Option<IncidentFile>>,
    pub report: RefCell<Option<Report>>,
    pub server: Option<&'a Server>,
    /// Whether the network makes its own rows out of the input's values.
    pub by_period: bool,
}

/// What goes into the networks of a run, one after another.
struct Supply {
    chunks: mpsc::Receiver<Result<Chunk>>,
    growth: Growth,
    /// The chunk that the last network had too few channels for.
    first: Option<Chunk>,
    is_file: bool,
}

/// What comes out of them.
struct Results {
    sink: Sink,
    table: Table,
    published: Option<Table>,
    /// Rows before this one have been written by an earlier network.
    first_row: u64,
    stamps: RefCell<Stamps>,
}

impl Pump<'_> {
    pub async fn run(
        self,
        input: Input,
        growth: Growth,
        mut handles: Handles,
        sink: impl Write + Send + 'static,
    ) -> Result<()> {
        let (arrived, chunks) = mpsc::channel(QUEUE);
        let is_file = input.length.is_some();
        std::thread::spawn(move || input.chunks.into_iter().try_for_each(|chunk| arrived.blocking_send(chunk).ok()));
        let (signal, extras) = (Signal::new()?, (self.extras)(&growth.channels, &handles.2));
        let mut supply = Supply { chunks, growth, first: None, is_file };
        let mut results = Results {
            sink: Sink::new(sink, signal.clone()),
            published: self.publisher.is_some().then(|| Table::new(Format::Jsonl, extras.clone())),
            table: self.output.table(extras),
            first_row: 0,
            stamps: RefCell::default(),
        };
        let mut header = Vec::new();
        results.table.header(&mut header);
        let (fed, ended) = loop {
            let ((feed, output, control), stopped) = (handles, Notify::new());
            self.server.iter().for_each(|server| server.lock().watch(&control));
            let draining = async {
                let drained = self.drain(output, &control, &results, std::mem::take(&mut header)).await;
                stopped.notify_one();
                drained
            };
            let feeding = self.feed(&mut supply, (feed, &control), &results, &signal, &stopped);
            let (fed, drained) = tokio::join!(feeding, draining);
            let ended = drained.and(control.shutdown().await.map_err(Failure::from));
            let (state, chunk) = match (fed, supply.first.as_mut()) {
                (Ok(Some(state)), Some(chunk)) if ended.is_ok() => (state, chunk),
                (fed, _) => {
                    self.status.saw_end(&control.counters());
                    break (fed.map(drop), ended);
                }
            };
            results.first_row = state.rows();
            self.status.saw_joined(state.rows(), &chunk.joined);
            self.status.saw_end(&control.counters());
            let respawn = |network| (self.respawn)(network, self.report.borrow_mut().as_mut());
            handles = match supply.growth.successor(chunk, state).and_then(respawn) {
                Ok(handles) => handles,
                Err(failure) => break (Err(failure), Ok(())),
            };
            // CSV and arrays keep the columns of their headers.
            results.table.follow(handles.2.graph());
            self.export.borrow_mut().follow(handles.2.graph());
            let table = || Table::new(Format::Jsonl, (self.extras)(&supply.growth.channels, &handles.2));
            results.published = self.publisher.is_some().then(table);
            if self.output.format() == Format::Jsonl {
                results.table = table().for_terminal(self.output.is_terminal());
            }
        };
        let written = results.sink.finish().await;
        let losses = self.publisher.map(Publisher::close).unwrap_or_default();
        self.incidents.take().map(IncidentFile::finish).transpose()?;
        ended?;
        self.report.take().map(|report| report.write(None)).transpose()?;
        if written.as_ref().is_err_and(|error| error.kind() == ErrorKind::TimedOut) {
            signals::exit_soon();
        }
        written?;
        self.status.finish(&losses);
        fed
    }

    /// Feeds one network, and ends its stream by dropping `feed`. Returns its state if it needs a successor.
    async fn feed(
        &self,
        supply: &mut Supply,
        (feed, control): (destin::Input, &Control),
        results: &Results,
        signal: &Signal,
        stopped: &Notify,
    ) -> Result<Option<Arc<Snapshot>>> {
        let is_file = supply.is_file;
        let mut fed = pin!(async {
            loop {
                let next = match (supply.first.take(), &self.publisher) {
                    (Some(first), _) => Some(first),
                    (None, None) => supply.chunks.recv().await.transpose()?,
                    (None, Some(publisher)) => tokio::select! {
                        biased;
                        message = publisher.feedback() => {
                            let judged = async {
                                let Message { incident, verdict, .. } = message?;
                                Ok(control.feedback(incident, verdict).await?)
                            };
                            self.status.saw_feedback(judged.await);
                            continue;
                        }
                        chunk = supply.chunks.recv() => chunk.transpose()?,
                    },
                };
                let Some(mut chunk) = next else { return Ok(None) };
                if !chunk.joined.is_empty() {
                    supply.first = Some(chunk);
                    return Ok(Some(control.suspend().await?));
                }
                self.status.saw_input(chunk.missing, chunk.position, &chunk.notes);
                supply.growth.remember(&mut chunk);
                if !self.by_period {
                    results.stamps.borrow_mut().push(chunk.stamps);
                }
                self.send(&feed, supply.growth.channels.names(), chunk.frames, &chunk.channels).await?;
            }
        });
        let interrupted = async {
            signal.wait().await;
            // The broker has been told that the messages in the queue have arrived, so they are read to their end.
            if let Some(publisher) = &self.publisher {
                publisher.stop_reading();
                std::future::pending::<()>().await;
            }
        };
        tokio::select! {
            biased;
            // A file that was cut short must not look finished, but a stream has no other end.
            () = interrupted => if is_file { Err(Failure::Other("interrupted".into())) } else { Ok(None) },
            () = results.sink.closed() => Ok(None),
            // Before `stopped`, since a network that is suspended stops too.
            fed = &mut fed => fed,
            () = stopped.notified() => Ok(None),
        }
    }

    async fn send(&self, feed: &destin::Input, names: &[String], frames: Frames, channels: &[usize]) -> Result<()> {
        if self.by_period { record(feed, names, &frames, channels).await } else { Ok(feed.send(frames).await?) }
    }

    /// `text` goes before the first result.
    async fn drain(&self, mut output: Output, control: &Control, to: &Results, mut text: Vec<u8>) -> Result<()> {
        let mut results: Vec<Outcome> = Vec::new();
        let mut ending = Ok(true);
        loop {
            self.export.borrow_mut().flush()?;
            let room = Vec::with_capacity(text.len() + text.len() / 8);
            if !to.sink.write(std::mem::replace(&mut text, room)).await || !ending? {
                return Ok(());
            }
            ending = output.recv_many(&mut results).await.map(|count| count > 0);
            // Waking the writer costs as much as many rows do, so results that are about to come go with these.
            let mut patience = pin!(sleep(PATIENCE));
            while !results.is_empty() {
                let counters = control.counters();
                let new = &results[results.partition_point(|result| result.row < to.first_row)..];
                self.status.saw_results(new, None, &counters);
                self.write(new, to, &mut text)?;
                results.clear();
                if text.len() < ENOUGH_TEXT && counters.delivered < counters.frames {
                    tokio::select! {
                        biased;
                        () = &mut patience => {}
                        received = output.recv_many(&mut results) => ending = received.map(|count| count > 0),
                    }
                }
            }
        }
    }

    fn write(&self, results: &[Outcome], to: &Results, text: &mut Vec<u8>) -> Result<()> {
        self.export.borrow_mut().add(results)?;
        self.incidents.borrow_mut().iter_mut().try_for_each(|file| file.add(results, None))?;
        let (mut report, mut live) = (self.report.borrow_mut(), self.server.map(Server::lock));
        let mut stamps = to.stamps.borrow_mut();
        for result in results {
            let stamp = stamps.next();
            to.table.row(result, stamp, text);
            report.iter_mut().for_each(|report| report.add(result, None, stamp));
            live.iter_mut().for_each(|live| live.add(result, None, stamp));
            if self.publisher.iter().zip(&to.published).any(|(to, table)| !to.publish(table, result, None, stamp)) {
                self.status.saw_unpublished();
            }
        }
        Ok(())
    }
}

/// Feeds each value as a reading.
async fn record(feed: &destin::Input, names: &[String], frames: &Frames, channels: &[usize]) -> Result<()> {
    for row in 0..frames.len() {
        for (name, time, value) in readings(names, frames, channels, row)? {
            feed.record_local(name, time, frames.offset(row), value).await?;
        }
    }
    Ok(())
}

/// The times, as the input wrote them, of the rows that are in the network.
#[derive(Default)]
struct Stamps {
    chunks: VecDeque<Texts>,
    used: usize,
}

impl Stamps {
    fn push(&mut self, chunk: Texts) {
        self.chunks.extend(chunk.get(0).is_some().then_some(chunk));
    }

    fn next(&mut self) -> Option<&str> {
        if self.chunks.front()?.get(self.used).is_none() {
            self.chunks.pop_front();
            self.used = 0;
        }
        self.used += 1;
        self.chunks.front()?.get(self.used - 1)
    }
}
