use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use crossbeam_channel::Receiver;
use tokio::sync::mpsc;

use super::feeder::Request;
use super::input::Input;
use super::shared::SharedState;
use crate::error::Result;
use crate::runtime::outcome::Outcome;
use crate::stream::Frames;

/// A network's results, one for each frame and in order. It is also a `Stream`.
///
/// Dropping it ends the network as [`Control::shutdown`](crate::Control::shutdown) does.
pub struct Output {
    pub(super) shared: Arc<SharedState>,
    pub(super) results: Receiver<Vec<Outcome>>,
    pub(super) block: std::vec::IntoIter<Outcome>,
    wake: mpsc::Receiver<()>,
    requests: mpsc::WeakSender<Request>,
    ended: bool,
}

impl Output {
    pub(super) fn new(
        shared: Arc<SharedState>,
        results: Receiver<Vec<Outcome>>,
        wake: mpsc::Receiver<()>,
        requests: mpsc::WeakSender<Request>,
    ) -> Self {
        Self { shared, results, block: Vec::new().into_iter(), wake, requests, ended: false }
    }

    /// The next result, or `None` once every input is dropped and the network is drained and saved.
    ///
    /// A failure comes once, after the results before it. The call is cancel-safe.
    pub async fn recv(&mut self) -> Result<Option<Outcome>> {
        poll_fn(|context| self.poll_block(context)).await?;
        Ok(self.block.next())
    }

    /// Appends every result that is ready, after waiting for at least one, and returns how many. It returns 0 where
    /// [`recv`](Self::recv) gives `None`, and is cancel-safe too.
    pub async fn recv_many(&mut self, results: &mut Vec<Outcome>) -> Result<usize> {
        poll_fn(|context| self.poll_block(context)).await?;
        let before = results.len();
        self.drain(results);
        Ok(results.len() - before)
    }

    /// Sends any number of frames and returns the results up to theirs, reading while it feeds so that neither waits for
    /// the other. It is for programs in which nothing else feeds the network meanwhile.
    pub async fn process(&mut self, input: &Input, frames: impl Into<Frames>) -> Result<Vec<Outcome>> {
        let (frames, mut results) = (frames.into(), Vec::new());
        results.reserve(frames.len());
        let mut sending = pin!(input.send(frames));
        loop {
            tokio::select! {
                biased;
                sent = &mut sending => break sent?,
                received = self.recv_many(&mut results) => if received? == 0 { break },
            }
        }
        while self.has_pending_results() && self.recv_many(&mut results).await? > 0 {}
        Ok(results)
    }

    fn has_pending_results(&self) -> bool {
        let counters = &self.shared.counters;
        self.block.len() > 0 || counters.frames.get() > counters.delivered.get() + counters.dropped_results.get()
    }

    fn drain(&mut self, results: &mut Vec<Outcome>) {
        results.extend(&mut self.block);
        // Only those that are here now, or a fast network would keep this call from returning.
        for _ in 0..self.results.len() {
            if let Ok(block) = self.results.try_recv() {
                self.take(block);
                results.extend(&mut self.block);
            }
        }
    }

    /// Ready when `block` holds a result, or is empty because there will be no more.
    fn poll_block(&mut self, context: &mut Context<'_>) -> Poll<Result<()>> {
        while self.block.len() == 0 {
            if let Ok(block) = self.results.try_recv() {
                self.take(block);
            } else if ready!(self.wake.poll_recv(context)).is_none() && self.results.is_empty() {
                return Poll::Ready(self.end());
            }
        }
        Poll::Ready(Ok(()))
    }

    pub(super) fn take(&mut self, block: Vec<Outcome>) {
        self.shared.counters.delivered.add(block.len());
        if self.shared.waits_for_reader() {
            self.shared.room.add_permits(block.len());
        }
        self.block = block.into_iter();
    }

    pub(super) fn end(&mut self) -> Result<()> {
        if std::mem::replace(&mut self.ended, true) { Ok(()) } else { self.shared.ending() }
    }
}

impl futures_core::Stream for Output {
    type Item = Result<Outcome>;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        self.poll_block(context).map(|polled| polled.map(|()| self.block.next()).transpose())
    }
}

impl Drop for Output {
    fn drop(&mut self) {
        self.shared.close();
        // This wakes an idle feeder. If the queue is full, the feeder is awake and will notice by itself.
        if let Some(requests) = self.requests.upgrade() {
            let _ = requests.try_send(Request::Wake);
        }
    }
}
