//! Watches a run from its ports, for the trace, the recording and the application's `tracing` subscriber alike.

mod peers;
mod port;
mod probe;

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use tracing::{Instrument, Level, Span};

pub(crate) use port::Timed;

use super::node::{self, Actor};
use super::recording::{Decision, Recording};
use super::{Batch, Error, Nanos, Plan, Result, Snapshot};
use crate::topology::NodeId;
use crate::trace::{Capture, Cargo, Event, Header, Kind, Problem, Recorder, Task, TaskId, announce};
use peers::Peers;
use port::Observed;
use probe::Probe;

/// The files that a run is asked to leave behind.
#[derive(Clone, Debug, Default)]
pub(crate) struct Records {
    pub trace: Option<Capture>,
    pub recording: Option<PathBuf>,
    pub remark: String,
}

/// Where a run takes place.
#[derive(Default)]
pub(crate) struct Stage {
    pub simulated: bool,
    /// The host of each address, or nothing if there is only one.
    pub hosts: Vec<String>,
}

/// One for each run and process. When nobody is watching, it costs each task a few words and each call a branch.
#[derive(Clone)]
pub(crate) struct Observer {
    plan: Arc<Plan>,
    span: Span,
    audience: Option<Arc<Audience>>,
}

struct Audience {
    plan: Arc<Plan>,
    header: Header,
    peers: Peers,
    recorder: Option<Recorder>,
    recording: Option<Recording>,
    subscribed: bool,
}

impl Observer {
    /// Creates the files that the plan asks for.
    pub fn start(plan: &Arc<Plan>, start: &Snapshot, stage: Stage) -> Result<Self> {
        let Records { trace, recording, .. } = &plan.records;
        let simulated = stage.simulated;
        let observer = Self::new(plan, trace.is_some() || recording.is_some(), || {
            let header = header(plan, stage, trace.as_ref().map_or(1, |capture| capture.sample.get()));
            let recorder = trace.as_ref().map(|capture| at(&capture.path, Recorder::to_file(capture, &header)));
            let recorder = recorder.transpose()?;
            let recording = recording.as_ref().map(|path| at(path, Recording::start(path, plan, start, simulated)));
            Ok(Audience::new(plan, header, recorder, recording.transpose()?))
        })?;
        tracing::info!(target: "destin::network", parent: &observer.span, frame = start.rows(), simulated, "started");
        Ok(observer)
    }

    /// For a worker. If the run is traced at some `sample`, a plain thread hands blocks of events to `ship`.
    #[cfg(feature = "nats")]
    pub fn remote(
        plan: &Arc<Plan>,
        sample: Option<u64>,
        ship: impl FnMut(Vec<Event>) + Send + 'static,
    ) -> Result<Self> {
        Self::new(plan, sample.is_some(), || {
            let header = header(plan, Stage::default(), sample.unwrap_or(1).max(1));
            let recorder = sample.map(|_| Recorder::to_function(ship, &header)).transpose();
            let recorder = recorder.map_err(|error| Error::Thread(Arc::new(error)))?;
            Ok(Audience::new(plan, header, recorder, None))
        })
    }

    fn new(plan: &Arc<Plan>, writes: bool, audience: impl FnOnce() -> Result<Audience>) -> Result<Self> {
        let schedule = if plan.is_free() { "free" } else { "exact" };
        Ok(Self {
            audience: (writes || is_subscribed()).then(|| audience().map(Arc::new)).transpose()?,
            span: tracing::info_span!(target: "destin::network", "network", nodes = plan.collector(), schedule),
            plan: Arc::clone(plan),
        })
    }

    /// Whether anyone is watching.
    pub fn is_on(&self) -> bool {
        self.audience.is_some()
    }

    /// The span of the whole run.
    pub fn span(&self) -> Span {
        self.span.clone()
    }

    /// Wraps the port of a node or of the collector.
    pub fn port<P: Timed>(&self, address: NodeId, port: P) -> Observed<P> {
        let probe = self.audience.as_ref().map(|audience| Probe::new(audience, address, port.time()));
        Observed { port, probe }
    }

    /// The task of a node, watched and inside its span.
    pub fn node<P: Timed>(&self, id: NodeId, actor: Box<Actor>, port: P) -> impl Future<Output = ()> + use<P> {
        let (node, layer) = (self.plan.name(id), self.plan.graph.layer(id));
        let span = tracing::debug_span!(target: "destin::node", parent: &self.span, "node", node, layer);
        node::run(actor, self.port(id, port)).instrument(span)
    }

    /// To be called before a batch of the source goes to [`Plan::fed`]. A frame's latency counts from now or
    /// from when it was `measured`, if that is given for each.
    pub fn fed(&self, batch: &Batch, now: Nanos, measured: &[Nanos]) {
        let Some(audience) = &self.audience else { return };
        if let Some(recording) = &audience.recording {
            recording.feed(batch);
        }
        let (task, frame, count, cargo) = (audience.header.input(), batch.first, batch.len as u32, cargo_of(batch));
        let update = |time: Nanos, frame, count| Event {
            time,
            task,
            frame,
            count,
            kind: Kind::Update { waited: now.saturating_sub(time), took: 0 },
        };
        let together = (measured.is_empty() && count > 0).then(|| update(now, frame, count));
        let singly = measured.iter().zip(frame..).map(|(&time, frame)| update(time, frame, 1));
        let send = |to| Event { time: now, task, frame, count, kind: Kind::Send { to, cargo } };
        audience.tell(together.into_iter().chain(singly).chain(self.plan.fed().map(|edge| send(edge.node as TaskId))));
    }

    /// Waits while the recording is too far behind. Whoever feeds a live network calls it, since none of that may be lost.
    pub async fn room(&self) {
        if let Some(recording) = self.audience.as_ref().and_then(|audience| audience.recording.as_ref()) {
            recording.room().await;
        }
    }

    /// Notes what a task cannot tell by itself: [`Kind::Crash`] or [`Kind::Clock`].
    pub fn mark(&self, address: NodeId, time: Nanos, kind: Kind) {
        self.merge([Event { time, task: address as TaskId, frame: 0, count: 0, kind }]);
    }

    /// Adds a worker's events. Those that make no sense count as lost.
    pub fn merge(&self, events: impl IntoIterator<Item = Event>) {
        let Some(audience) = &self.audience else { return };
        let lost = Event { time: 0, task: 0, frame: 0, count: 0, kind: Kind::Gap { lost: 1, skipped: 0 } };
        let tasks = audience.header.tasks.len();
        audience.tell(events.into_iter().map(|event| if event.is_plausible(tasks) { event } else { lost }));
    }

    /// Blocks until the files are written, and returns the run's `ending` or else their failure. The tasks must be gone.
    pub fn finish(&self, mut ending: Result<()>) -> Result<()> {
        if let Some(Audience { recorder, recording, .. }) = self.audience.as_deref() {
            let (whole, records) = (ending.is_ok(), &self.plan.records);
            let traced = recorder.as_ref().map(Recorder::finish).zip(records.trace.as_ref().map(|trace| &trace.path));
            let recorded = recording.as_ref().map(|recording| recording.finish(whole)).zip(records.recording.as_ref());
            ending = traced.into_iter().chain(recorded).fold(ending, |ending, (done, path)| ending.and(at(path, done)));
        }
        match &ending {
            Ok(()) => tracing::info!(target: "destin::network", parent: &self.span, "ended"),
            Err(error) => tracing::error!(target: "destin::network", parent: &self.span, %error, "failed"),
        }
        ending
    }

    /// [`finish`](Self::finish) for a tokio task.
    pub async fn close(self, ending: Result<()>) -> Result<()> {
        match self.is_on() {
            true => tokio::task::spawn_blocking(move || self.finish(ending)).await.unwrap_or(Err(Error::Stopped)),
            false => self.finish(ending),
        }
    }
}

impl Audience {
    fn new(plan: &Arc<Plan>, header: Header, recorder: Option<Recorder>, recording: Option<Recording>) -> Self {
        let (peers, subscribed) = (Peers::new(plan), is_subscribed());
        Self { plan: Arc::clone(plan), header, peers, recorder, recording, subscribed }
    }

    #[inline]
    fn tell(&self, events: impl Iterator<Item = Event>) {
        match &self.recorder {
            Some(recorder) if !self.subscribed => recorder.record(events),
            None if !self.subscribed => {}
            recorder => {
                // A subscriber may take its time, so it is not called under the recorder's lock.
                let events: Vec<Event> = events.inspect(|event| announce(&self.header, event)).collect();
                recorder.iter().for_each(|recorder| recorder.record(events.iter().copied()));
            }
        }
    }

    #[inline]
    fn decide(&self, decisions: &mut Vec<Decision>) {
        if let Some(recording) = self.recording.as_ref().filter(|_| !decisions.is_empty()) {
            recording.decide(decisions.drain(..));
        }
    }
}

/// Whether the application's subscriber wants to hear of single events.
fn is_subscribed() -> bool {
    tracing::enabled!(target: "destin::node", Level::DEBUG)
        || tracing::enabled!(target: "destin::fault", Level::DEBUG)
        || tracing::enabled!(target: "destin::message", Level::TRACE)
}

fn header(plan: &Plan, Stage { simulated, hosts }: Stage, sample: u64) -> Header {
    let task = |address| Task {
        name: plan.name(address).into(),
        layer: (address < plan.collector()).then(|| plan.graph.layer(address) as u32),
        host: hosts.get(address).cloned(),
    };
    Header {
        tasks: (0..=plan.source()).map(task).collect(),
        channels: (0..).map_while(|channel| plan.channel_name(channel)).map(String::from).collect(),
        lag: (!plan.is_free()).then_some(plan.lag as u64),
        simulated,
        sample,
    }
}

fn cargo_of(batch: &Batch) -> Cargo {
    match batch.len {
        0 => Cargo::Command(batch.mode.epoch as u32),
        _ if batch.feed.is_some() => Cargo::Frames,
        _ => Cargo::Beliefs,
    }
}

fn at<T>(path: &std::path::Path, result: io::Result<T>) -> Result<T> {
    Ok(result.map_err(|error| Problem::from(error).at(path))?)
}
