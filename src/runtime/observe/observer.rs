use std::io;
use std::sync::Arc;
use std::time::SystemTime;

use tracing::{Instrument, Span};

use crate::trace::{Event, Header, Kind, Recorder, Task, TaskId};

use super::port::Observed;
use super::probe::Probe;
use super::recording::Recording;
use super::sinks::{Sinks, is_subscribed, payload_of};
use super::timed::Timed;
use crate::error::{Error, Problem, Result};
use crate::graph::NodeId;
use crate::runtime::plan::{Nanos, OutputFiles, Plan};
use crate::runtime::protocol::{Actor, Batch, run_node};
use crate::store::Snapshot;

/// Where a run takes place.
#[derive(Default)]
pub(crate) struct Environment {
    pub simulated: bool,
    /// The host of each address, or nothing if there is only one.
    pub hosts: Vec<String>,
}

/// One for each run and process. When nobody is watching, it costs each task a few words and each call a branch.
#[derive(Clone)]
pub(crate) struct Observer {
    plan: Arc<Plan>,
    span: Span,
    sinks: Option<Arc<Sinks>>,
}

impl Observer {
    /// Creates the files that the plan asks for.
    pub fn start(plan: &Arc<Plan>, start: &Snapshot, stage: Environment) -> Result<Self> {
        let OutputFiles { trace, recording, .. } = &plan.files;
        let simulated = stage.simulated;
        let observer = Self::new(plan, trace.is_some() || recording.is_some(), || {
            let header = header(plan, stage, trace.as_ref().map_or(1, |capture| capture.sample.get()));
            let recorder = trace.as_ref().map(|capture| at(&capture.path, Recorder::to_file(capture, &header)));
            let recorder = recorder.transpose()?;
            let recording = recording.as_ref().map(|path| at(path, Recording::start(path, plan, start, simulated)));
            Ok(Sinks::new(plan, header, recorder, recording.transpose()?))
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
            let header = header(plan, Environment::default(), sample.unwrap_or(1).max(1));
            let recorder = sample.map(|_| Recorder::to_function(ship, &header)).transpose();
            let recorder = recorder.map_err(|error| Error::Thread(Arc::new(error)))?;
            Ok(Sinks::new(plan, header, recorder, None))
        })
    }

    fn new(plan: &Arc<Plan>, writes: bool, sinks: impl FnOnce() -> Result<Sinks>) -> Result<Self> {
        let schedule = if plan.is_free() { "free" } else { "exact" };
        Ok(Self {
            sinks: (writes || is_subscribed()).then(|| sinks().map(Arc::new)).transpose()?,
            span: tracing::info_span!(target: "destin::network", "network", nodes = plan.collector(), schedule),
            plan: Arc::clone(plan),
        })
    }

    /// Whether anyone is watching.
    pub fn is_on(&self) -> bool {
        self.sinks.is_some()
    }

    /// The span of the whole run.
    pub fn span(&self) -> Span {
        self.span.clone()
    }

    /// Wraps the port of a node or of the collector.
    pub fn port<P: Timed>(&self, address: NodeId, port: P) -> Observed<P> {
        let probe = self.sinks.as_ref().map(|sinks| Probe::new(sinks, address, port.time()));
        Observed { port, probe }
    }

    /// The task of a node, watched and inside its span.
    pub fn node<P: Timed>(&self, id: NodeId, actor: Box<Actor>, port: P) -> impl Future<Output = ()> + use<P> {
        let (node, layer) = (self.plan.name(id), self.plan.graph.layer(id));
        let span = tracing::debug_span!(target: "destin::node", parent: &self.span, "node", node, layer);
        run_node(actor, self.port(id, port)).instrument(span)
    }

    /// To be called before a batch of the source goes to [`Plan::fed`]. A frame's latency counts from now or
    /// from when it was `measured`, if that is given for each.
    pub fn fed(&self, batch: &Batch, now: Nanos, measured: &[Nanos]) {
        let Some(sinks) = &self.sinks else { return };
        if let Some(recording) = &sinks.recording {
            recording.feed(batch);
        }
        let (task, frame, count, payload) = (sinks.header.input(), batch.first, batch.len as u32, payload_of(batch));
        let update = |time: Nanos, frame, count| Event {
            time,
            task,
            frame,
            count,
            kind: Kind::Update { waited: now.saturating_sub(time), took: 0 },
        };
        let together = (measured.is_empty() && count > 0).then(|| update(now, frame, count));
        let singly = measured.iter().zip(frame..).map(|(&time, frame)| update(time, frame, 1));
        let send = |to| Event { time: now, task, frame, count, kind: Kind::Send { to, payload } };
        sinks.emit(together.into_iter().chain(singly).chain(self.plan.fed().map(|edge| send(edge.node as TaskId))));
    }

    /// Waits while the recording is too far behind. Whoever feeds a live network calls it, since none of that may be lost.
    pub async fn room(&self) {
        if let Some(recording) = self.sinks.as_ref().and_then(|sinks| sinks.recording.as_ref()) {
            recording.room().await;
        }
    }

    /// Notes what a task cannot tell by itself: [`Kind::Crash`] or [`Kind::Clock`].
    pub fn mark(&self, address: NodeId, time: Nanos, kind: Kind) {
        self.merge([Event { time, task: address as TaskId, frame: 0, count: 0, kind }]);
    }

    /// Adds a worker's events. Those that make no sense count as lost.
    pub fn merge(&self, events: impl IntoIterator<Item = Event>) {
        let Some(sinks) = &self.sinks else { return };
        let lost = Event { time: 0, task: 0, frame: 0, count: 0, kind: Kind::Gap { lost: 1, skipped: 0 } };
        let tasks = sinks.header.tasks.len();
        sinks.emit(events.into_iter().map(|event| if event.is_plausible(tasks) { event } else { lost }));
    }

    /// Blocks until the files are written, and returns the run's `ending` or else their failure. The tasks must be gone.
    pub fn finish(&self, mut ending: Result<()>) -> Result<()> {
        if let Some(Sinks { recorder, recording, .. }) = self.sinks.as_deref() {
            let (whole, records) = (ending.is_ok(), &self.plan.files);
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

fn header(plan: &Plan, Environment { simulated, hosts }: Environment, sample: u64) -> Header {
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
        started: (!simulated).then(|| SystemTime::now().into()),
    }
}

fn at<T>(path: &std::path::Path, result: io::Result<T>) -> Result<T> {
    Ok(result.map_err(|error| Problem::from(error).at(path))?)
}
