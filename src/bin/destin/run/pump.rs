//! Moves rows into a running network and results out of it. Every row passes `feed`, and every result passes `drain`.
//!
//! Reading and writing block, so each has a thread. A stalled pipe then holds up neither a checkpoint nor a signal.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::io::{self, Write};

use destin::io::Texts;
use destin::{Control, Frames, Output};
use tokio::sync::{Notify, mpsc};

use super::broker::Publisher;
use super::export::Export;
use super::signals;
use super::status::Status;
use crate::failure::{Failure, Result};
use crate::input::{Chunk, Input};
use crate::output::Table;
use crate::report::Report;

/// How many chunks may wait between two threads.
const QUEUE: usize = 2;

type Handles = (destin::Input, Output, Control);

pub struct Pump {
    pub table: Table,
    pub publisher: Option<(Publisher, Table)>,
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
        mut sink: impl Write + Send + 'static,
    ) -> Result<()> {
        let Input { channels, length, chunks, .. } = input;
        let (arrived, chunks_in) = mpsc::channel(QUEUE);
        std::thread::spawn(move || chunks.into_iter().try_for_each(|chunk| arrived.blocking_send(chunk).ok()));
        let (lines, mut lines_out) = mpsc::channel::<Vec<u8>>(QUEUE);
        let writer = tokio::task::spawn_blocking(move || {
            std::iter::from_fn(|| lines_out.blocking_recv())
                .try_for_each(|text| sink.write_all(&text).and(sink.flush()))
        });

        let (stamps, signalled) = (RefCell::default(), signals::watch()?);
        let stopped = Notify::new();
        let feeding = async {
            tokio::select! {
                biased;
                _ = signalled => {
                    // A file that was cut short must not look finished, but a stream has no other end.
                    if length.is_some() { Err(Failure::Other("interrupted".into())) } else { Ok(()) }
                }
                () = lines.closed() => Ok(()),
                () = stopped.notified() => Ok(()),
                fed = self.feed(chunks_in, feed, channels.names(), &stamps) => fed,
            }
        };
        let draining = async {
            let drained = self.drain(results, &lines, &control, &stamps).await;
            stopped.notify_one();
            drained
        };
        let (fed, drained) = tokio::join!(feeding, draining);
        drop(lines);
        let ended = control.shutdown().await;
        let written = writer.await.map_err(io::Error::other)?;
        if let Some((publisher, _)) = self.publisher {
            publisher.close();
        }
        drained.and(ended.map_err(Failure::from))?;
        self.report.take().map(|report| report.write(None)).transpose()?;
        written.map_err(|error| io::Error::new(error.kind(), format!("cannot write the results: {error}")))?;
        self.status.finish(&control.counters());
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
                record(&feed, names, &chunk.frames).await?;
            } else {
                stamps.borrow_mut().push(chunk.stamps);
                feed.send(chunk.frames).await?;
            }
        }
        Ok(())
    }

    async fn drain(
        &self,
        mut output: Output,
        lines: &mpsc::Sender<Vec<u8>>,
        control: &Control,
        stamps: &RefCell<Stamps>,
    ) -> Result<()> {
        let (mut results, mut text, mut message) = (Vec::new(), Vec::new(), Vec::new());
        self.table.header(&mut text);
        loop {
            let room = Vec::with_capacity(text.len() + text.len() / 8);
            if lines.send(std::mem::replace(&mut text, room)).await.is_err()
                || output.recv_many(&mut results).await? == 0
            {
                return Ok(());
            }
            self.status.saw_results(&results, &control.counters());
            self.export.borrow_mut().write(&results)?;
            self.report.borrow_mut().iter_mut().for_each(|report| report.add(&results));
            let mut stamps = stamps.borrow_mut();
            for result in results.drain(..) {
                let stamp = stamps.next();
                self.table.row(&result, stamp, &mut text);
                if let Some((publisher, table)) = &self.publisher {
                    message.clear();
                    table.row(&result, stamp, &mut message);
                    if !publisher.publish(message.trim_ascii_end()) {
                        self.status.saw_unpublished();
                    }
                }
            }
        }
    }
}

async fn record(feed: &destin::Input, names: &[String], frames: &Frames) -> Result<()> {
    for row in 0..frames.len() {
        let time =
            frames.time(row).ok_or_else(|| Failure::usage("a period needs a time column in a known spelling"))?;
        for (column, name) in names.iter().enumerate().filter(|&(column, _)| !frames.value(row, column).is_nan()) {
            feed.record(name, time, frames.value(row, column)).await?;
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
