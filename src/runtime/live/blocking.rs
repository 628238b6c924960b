//! Handles for programs without async. The network runs on a thread of its own, and every call blocks the caller's.
//!
//! ```
//! let (input, mut output, _control) = destin::Network::sensors(["flow", "pressure"]).spawn_blocking()?;
//! input.send([3.2, 101.3])?;
//! assert_eq!(output.recv()?.map(|result| result.row), Some(0));
//! # destin::Result::Ok(())
//! ```

use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use crossbeam_channel::RecvTimeoutError;

use super::checkpoints::CheckpointPolicy;
use super::counters::Counters;
use super::launch::spawn_tasks;
use crate::error::{Error, Result};
use crate::kinds::AlarmSettings;
use crate::readout::Verdict;
use crate::runtime::activity::NodeActivity;
use crate::runtime::outcome::Outcome;
use crate::runtime::plan::Plan;
use crate::store::Snapshot;
use crate::stream::{Frames, Time};

pub(crate) fn spawn(
    plan: Arc<Plan>,
    start: Arc<Snapshot>,
    checkpoints: Option<CheckpointPolicy>,
) -> Result<(Input, Output, Control)> {
    let failed = |error| Error::Thread(Arc::new(error));
    let (started, handles) = crossbeam_channel::bounded(1);
    // The runtime is made and dropped on its own thread, since either would panic inside another runtime.
    let thread = thread::Builder::new().name("destin".into()).spawn(move || {
        let launched = tokio::runtime::Builder::new_current_thread()
            .enable_time()
            .build()
            .map_err(failed)
            .and_then(|runtime| Ok((spawn_tasks(runtime.handle(), plan, start, checkpoints)?, runtime)));
        match launched {
            Ok(((handles, supervisor), runtime)) => {
                let _ = started.send(Ok(handles));
                let _ = runtime.block_on(supervisor);
            }
            Err(error) => drop(started.send(Err(error))),
        }
    });
    let thread = Joined(Some(thread.map_err(failed)?));
    let (input, output, control) = handles.recv().map_err(|_| Error::Stopped)??;
    Ok((Input(input), Output { inner: output, _thread: thread }, Control(control)))
}

/// Inside a tokio task, a future whose budget is spent would wait for a scheduler that this call is blocking.
fn wait<T>(future: impl Future<Output = T>) -> T {
    pollster::block_on(tokio::task::unconstrained(future))
}

/// The blocking form of [`crate::Input`].
#[derive(Clone)]
pub struct Input(super::Input);

impl Input {
    /// See [`crate::Input::send`].
    pub fn send(&self, frames: impl Into<Frames>) -> Result<()> {
        wait(self.0.send(frames))
    }

    /// See [`crate::Input::record`].
    pub fn record(&self, channel: &str, time: impl Into<Time>, value: f64) -> Result<()> {
        wait(self.0.record(channel, time, value))
    }
}

/// The blocking form of [`crate::Output`], and an iterator. Dropping it ends the network and waits until it is saved.
pub struct Output {
    inner: super::Output,
    _thread: Joined,
}

impl Output {
    /// See [`crate::Output::recv`].
    pub fn recv(&mut self) -> Result<Option<Outcome>> {
        self.recv_until(None).or_else(|_| self.inner.end().map(|()| None))
    }

    /// The next result, or `None` if there is none within `timeout`, which may be zero. The end is [`Error::Ended`].
    pub fn recv_timeout(&mut self, timeout: Duration) -> Result<Option<Outcome>> {
        self.recv_until(Instant::now().checked_add(timeout))
    }

    /// See [`crate::Output::process`].
    pub fn process(&mut self, input: &Input, frames: impl Into<Frames>) -> Result<Vec<Outcome>> {
        wait(self.inner.process(&input.0, frames))
    }

    fn recv_until(&mut self, deadline: Option<Instant>) -> Result<Option<Outcome>> {
        while self.inner.block.len() == 0 {
            let results = &self.inner.results;
            match deadline.map_or_else(|| Ok(results.recv()?), |deadline| results.recv_deadline(deadline)) {
                Ok(block) => self.inner.take(block),
                Err(RecvTimeoutError::Timeout) => return Ok(None),
                Err(RecvTimeoutError::Disconnected) => return Err(self.inner.shared.why_closed()),
            }
        }
        Ok(self.inner.block.next())
    }
}

impl Iterator for Output {
    type Item = Result<Outcome>;

    fn next(&mut self) -> Option<Self::Item> {
        self.recv().transpose()
    }
}

struct Joined(Option<JoinHandle<()>>);

impl Drop for Joined {
    fn drop(&mut self) {
        self.0.take().map(JoinHandle::join);
    }
}

/// The blocking form of [`crate::Control`].
#[derive(Clone)]
pub struct Control(super::Control);

impl Control {
    /// See [`crate::Control::freeze`].
    pub fn freeze(&self) -> Result<()> {
        wait(self.0.freeze())
    }

    /// See [`crate::Control::freeze_layer`].
    pub fn freeze_layer(&self, layer: usize) -> Result<()> {
        wait(self.0.freeze_layer(layer))
    }

    /// See [`crate::Control::thaw`].
    pub fn thaw(&self) -> Result<()> {
        wait(self.0.thaw())
    }

    /// See [`crate::Control::reset`].
    pub fn reset(&self) -> Result<()> {
        wait(self.0.reset())
    }

    /// See [`crate::Control::accept`].
    pub fn accept(&self) -> Result<()> {
        wait(self.0.accept())
    }

    /// See [`crate::Control::set_alarm`].
    pub fn set_alarm(&self, settings: AlarmSettings) -> Result<()> {
        wait(self.0.set_alarm(settings))
    }

    /// See [`crate::Control::add_channels`].
    pub fn add_channels(&self, names: &[&str]) -> Result<()> {
        wait(self.0.add_channels(names))
    }

    /// See [`crate::Control::feedback`].
    pub fn feedback(&self, incident: u64, verdict: Verdict) -> Result<()> {
        wait(self.0.feedback(incident, verdict))
    }

    /// See [`crate::Control::pause`].
    pub fn pause(&self, channels: &[&str]) -> Result<()> {
        wait(self.0.pause(channels))
    }

    /// See [`crate::Control::resume`].
    pub fn resume(&self, channels: &[&str]) -> Result<()> {
        wait(self.0.resume(channels))
    }

    /// See [`crate::Control::snapshot`].
    pub fn snapshot(&self) -> Result<Arc<Snapshot>> {
        wait(self.0.snapshot())
    }

    /// See [`crate::Control::shutdown`].
    pub fn shutdown(&self) -> Result<()> {
        wait(self.0.shutdown())
    }

    /// See [`crate::Control::counters`].
    pub fn counters(&self) -> Counters {
        self.0.counters()
    }

    /// See [`crate::Control::activity`].
    pub fn activity(&self) -> Vec<NodeActivity> {
        self.0.activity()
    }
}
