//! Moves rows into a running network and results out of it. Every row passes `feed`, and every result passes `drain`.
//!
//! Reading and writing block, so each has a thread. A stalled pipe then holds up neither a checkpoint nor a signal.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::io::Write;
use std::pin::pin;
use std::time::Duration;

use destin::io::Texts;
use destin::{Control, Outcome, Output};
use tokio::sync::{Notify, mpsc};
use tokio::time::sleep;

use super::broker::Session;
use super::export::Export;
use super::signals::Signal;
use super::sink::Sink;
use super::status::Status;
use crate::failure::{Failure, Result};
use crate::input::{Chunk, Input};
use crate::report::Report;
use crate::results::Table;

/// How many chunks may wait between two threads.
const QUEUE: usize = 2;
/// While more rows are in the network, results wait for theirs up to this long, or until they make this many bytes.
const PATIENCE: Duration = Duration::from_millis(10);
const ENOUGH_TEXT: usize = 128 << 10;

type Handles = (destin::Input, Output, Control);

pub struct Pump {
    pub table: Table,
    pub session: Option<Session>,
    /// The results as they are published.
    pub published: Option<Table>,
    pub status: Status,
    pub export: RefCell<Export>,
    pub report: RefCell<Option<Report>>,
    /// Whether the network makes its own rows out of the input's values.
    pub by_period: bool,
}

impl Pump {
    pub async fn run(
        self,
        input: Input,
        (feed, results, control): Handles,
        sink: impl Write + Send + 'static,
    ) -> Result<()> {
        let Input { channels, length, chunks, .. } = input;
        let (arrived, chunks_in) = mpsc::channel(QUEUE);
        std::thread::spawn(move || chunks.into_iter().try_for_each(|chunk| arrived.blocking_send(chunk).ok()));
        let (stamps, signal) = (RefCell::default(), Signal::new()?);
        let lines = Sink::new(sink, signal.clone());
        let stopped = Notify::new();
        let feeding = async {
            let mut fed = pin!(self.feed(chunks_in, feed, channels.names(), &stamps));
            tokio::select! {
                biased;
                () = signal.wait() => {
                    // The broker has been told that the messages in the queue have arrived, so they are read first.
                    if let Some(session) = &self.session {
                        session.stop_reading();
                        return tokio::select! {
                            fed = &mut fed => fed,
                            () = stopped.notified() => Ok(()),
                        };
                    }
                    // A file that was cut short must not look finished, but a stream has no other end.
                    if length.is_some() { Err(Failure::Other("interrupted".into())) } else { Ok(()) }
                }
                () = lines.closed() => Ok(()),
                () = stopped.notified() => Ok(()),
                fed = &mut fed => fed,
            }
        };
        let draining = async {
            let drained = self.drain(results, &lines, &control, &stamps).await;
            stopped.notify_one();
            drained
        };
        let (fed, drained) = tokio::join!(feeding, draining);
        let ended = control.shutdown().await;
        let written = lines.finish().await;
        let losses = self.session.map(Session::close).unwrap_or_default();
        drained.and(ended.map_err(Failure::from))?;
        self.report.take().map(|report| report.write(None)).transpose()?;
        written?;
        self.status.finish(&control.counters(), &losses);
        fed
    }

    /// Ends the stream by dropping `feed`.
    async fn feed(
        &self,
        mut chunks: mpsc::Receiver<Result<Chunk>>,
        feed: destin::Input,
        names: &[String],
        stamps: &RefCell<Stamps>,
    ) -> Result<()> {
        while let Some(chunk) = chunks.recv().await.transpose()? {
            self.status.saw_chunk(&chunk);
            if self.by_period {
                record(&feed, names, &chunk).await?;
            } else {
                stamps.borrow_mut().push(chunk.stamps);
                feed.send(chunk.frames).await?;
            }
        }
        Ok(())
    }

    async fn drain(&self, mut output: Output, lines: &Sink, control: &Control, stamps: &RefCell<Stamps>) -> Result<()> {
        let (mut results, mut text) = (Vec::new(), Vec::new());
        self.table.header(&mut text);
        let mut ending = Ok(true);
        loop {
            self.export.borrow_mut().flush()?;
            let room = Vec::with_capacity(text.len() + text.len() / 8);
            if !lines.write(std::mem::replace(&mut text, room)).await || !ending? {
                return Ok(());
            }
            ending = output.recv_many(&mut results).await.map(|count| count > 0);
            // Waking the writer costs as much as many rows do, so results that are about to come go with these.
            let mut patience = pin!(sleep(PATIENCE));
            while !results.is_empty() {
                let counters = control.counters();
                self.status.saw_results(&results, &counters);
                self.write(&results, &mut stamps.borrow_mut(), &mut text)?;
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

    fn write(&self, results: &[Outcome], stamps: &mut Stamps, text: &mut Vec<u8>) -> Result<()> {
        self.export.borrow_mut().add(results)?;
        self.report.borrow_mut().iter_mut().for_each(|report| report.add(results));
        let mut message = Vec::new();
        for result in results {
            let stamp = stamps.next();
            self.table.row(result, stamp, text);
            if let Some((publisher, table)) = self.session.as_ref().zip(self.published.as_ref()) {
                message.clear();
                table.row(result, stamp, &mut message);
                if !publisher.publish(message.trim_ascii_end()) {
                    self.status.saw_unpublished();
                }
            }
        }
        Ok(())
    }
}

/// Feeds each value as a reading.
async fn record(feed: &destin::Input, names: &[String], Chunk { frames, channels, .. }: &Chunk) -> Result<()> {
    for row in 0..frames.len() {
        let time =
            frames.time(row).ok_or_else(|| Failure::usage("a period needs a time column in a known spelling"))?;
        let names = channels.get(row).map_or(names, |&channel| &names[channel..=channel]);
        let readings = names.iter().enumerate().map(|(column, name)| (name, frames.value(row, column)));
        let mut readings = readings.filter(|(_, value)| !value.is_nan());
        // A row without any value still tells that time goes on.
        let first = readings.next().unwrap_or((&names[0], f64::NAN));
        for (name, value) in std::iter::once(first).chain(readings) {
            feed.record(name, time, value).await?;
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
