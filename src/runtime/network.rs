use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use super::live::blocking;
use super::live::{CheckpointPolicy, Control, Input, Output, spawn_tasks};
use super::plan::{Learners, OutputFiles, Plan};
use super::sequential::Sequential;
use crate::config::{Config, Overflow, Schedule};
use crate::error::{Error, Result};
use crate::graph::{CustomNode, NodeSpec};
use crate::kinds::AlarmSettings;
use crate::model::{Node, Shape};
use crate::readout::Horizon;
use crate::readout::Readout;
use crate::store::{Snapshot, holds_fleet};
use crate::stream::Channels;
use crate::trace::Capture;

/// Describes a network, and starts it.
///
/// ```
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> destin::Result<()> {
/// let (input, mut output, _control) = destin::Network::sensors(["flow", "pressure"]).spawn()?;
/// input.send([3.2, 101.3]).await?;
/// drop(input);
/// while let Some(result) = output.recv().await? {
///     println!("row {} has score {}", result.row, result.score);
/// }
/// # Ok(()) }
/// ```
#[derive(Clone)]
#[must_use]
pub struct Network {
    pub(super) input: Channels,
    config: Config,
    origin: Option<Origin>,
    /// Whether the file that is kept, if it exists, takes the place of `origin` and `shares`.
    resumes: bool,
    shares: bool,
    pub(crate) checkpoints: Option<CheckpointPolicy>,
    files: OutputFiles,
    learners: Option<Learners>,
}

/// Where a network's first state comes from, if not from nothing.
#[derive(Clone)]
enum Origin {
    Snapshot(Arc<Snapshot>),
    Model(PathBuf),
}

impl Network {
    /// A network over named channels. Frames list them in this order, which has no effect on results. Nor has letter case,
    /// unless it alone tells two channels apart.
    pub fn sensors(channels: impl IntoIterator<Item: Into<String>>) -> Self {
        Self::new(Channels::Named(channels.into_iter().map(Into::into).collect()))
    }

    /// A network over images with `depth` values a pixel.
    pub fn grid(width: usize, height: usize, depth: usize) -> Self {
        Self::new(Channels::Pixels { width, height, depth })
    }

    /// A network over either kind of input.
    pub fn new(input: Channels) -> Self {
        let (config, files) = (Config::default(), OutputFiles::default());
        Self { input, config, origin: None, resumes: false, shares: false, checkpoints: None, files, learners: None }
    }

    /// Replaces every setting, so it comes before the methods that change one.
    pub fn config(self, config: Config) -> Self {
        Self { config, ..self }
    }

    /// Changes any settings.
    pub fn configure(mut self, change: impl FnOnce(&mut Config)) -> Self {
        change(&mut self.config);
        self
    }

    /// Uses a graph that is written out in full.
    pub fn custom(self, nodes: impl IntoIterator<Item = CustomNode>) -> Self {
        self.configure(|config| config.nodes = nodes.into_iter().collect())
    }

    /// Sets [`Config::seed`].
    pub fn seed(self, seed: u64) -> Self {
        self.configure(|config| config.seed = Some(seed))
    }

    /// Sets [`Config::lag`](field@Config::lag).
    pub fn lag(self, frames: usize) -> Self {
        self.configure(|config| config.lag = Some(frames))
    }

    /// Sets [`Config::alarm`].
    pub fn alarm(self, settings: AlarmSettings) -> Self {
        self.configure(|config| config.alarm = Some(settings))
    }

    /// Sets [`Config::horizon`], in rows or as a duration.
    pub fn horizon(self, ahead: impl Into<Horizon>) -> Self {
        self.configure(|config| config.horizon = Some(ahead.into()))
    }

    /// Turns on [`Config::forecast`].
    pub fn forecast(self) -> Self {
        self.configure(|config| config.forecast = true)
    }

    /// Turns on [`Config::beliefs`].
    pub fn beliefs(self) -> Self {
        self.configure(|config| config.beliefs = true)
    }

    /// Turns on [`Config::classify`].
    pub fn classify(self) -> Self {
        self.configure(|config| config.classify = true)
    }

    /// Lets the input take single readings, and makes a frame of them every `period`.
    pub fn period(self, period: Duration) -> Self {
        self.configure(|config| config.readings.period = Some(period))
    }

    /// Sets [`Config::capacity`] and [`Config::overflow`].
    pub fn capacity(self, frames: usize, overflow: Overflow) -> Self {
        self.configure(|config| (config.capacity, config.overflow) = (Some(frames), overflow))
    }

    /// Runs under [`Schedule::Free`], where each layer has `deadline` to deliver a frame.
    pub fn free(self, deadline: Duration) -> Self {
        self.configure(|config| (config.schedule, config.deadline) = (Schedule::Free, Some(deadline)))
    }

    /// Lets `replace` give any node a clustering or transitions of your own.
    pub fn learners(self, replace: impl Fn(&NodeSpec, &Shape, Node) -> Node + Send + Sync + 'static) -> Self {
        Self { learners: Some(Arc::new(replace)), ..self }
    }

    /// Carries on exactly where a snapshot left off.
    ///
    /// Channels are matched by name. One that the input lacks is missing data, and new ones get nodes of their own.
    pub fn restore(self, snapshot: impl Into<Arc<Snapshot>>) -> Self {
        Self { origin: Some(Origin::Snapshot(snapshot.into())), ..self }
    }

    /// Starts from the model in a checkpoint file, learning and with no channel paused.
    pub fn load(self, path: impl Into<PathBuf>) -> Self {
        Self { origin: Some(Origin::Model(path.into())), ..self }
    }

    /// Makes one more layer of the model that is restored or loaded share its states, starting from the leaves.
    ///
    /// Every node of the layer then reads one frozen set of states, the most varied among them, and learns its own
    /// transitions. The layers above start afresh. A checkpoint keeps the sharing.
    pub fn share_states(self) -> Self {
        Self { shares: true, ..self }
    }

    /// Writes a checkpoint at the end and, if `every` is given, on a timer.
    pub fn save(self, path: impl Into<PathBuf>, every: Option<Duration>) -> Self {
        Self { checkpoints: Some(CheckpointPolicy { path: path.into(), every }), ..self }
    }

    /// Resumes from `path` if it exists, whatever else is loaded or restored, and saves there on a timer and at the end.
    pub fn checkpoint(self, path: impl Into<PathBuf>, every: Duration) -> Self {
        Self { resumes: true, ..self }.save(path, Some(every))
    }

    /// Writes a [trace](crate::trace) of the messages and updates of a live or simulated run. It changes no result.
    pub fn trace(mut self, capture: impl Into<Capture>) -> Self {
        self.files.trace = Some(capture.into());
        self
    }

    /// Writes a recording of a live or simulated run, from which a [`Replay`](crate::Replay) gives the same results.
    pub fn record(mut self, path: impl Into<PathBuf>) -> Self {
        self.files.recording = Some(path.into());
        self
    }

    /// Keeps any text in the recording, for [`Replay::remark`](crate::Replay::remark).
    #[doc(hidden)]
    pub fn remark(mut self, text: impl Into<String>) -> Self {
        self.files.remark = text.into();
        self
    }

    /// Keeps the figures of [`Control::activity`], and each result's [values](crate::Outcome::value). It changes no result.
    pub fn monitor(mut self) -> Self {
        self.files.monitored = true;
        self
    }

    /// Keeps `metrics` up to date while the network runs live, and [monitors](Self::monitor) it.
    #[cfg(feature = "metrics")]
    pub fn metrics(mut self, metrics: &super::metrics::Metrics) -> Self {
        self.files.metrics = Some(metrics.clone());
        self.monitor()
    }

    /// The same network without its trace and recording.
    pub(crate) fn unobserved(self) -> Self {
        Self { files: OutputFiles::default(), ..self }
    }

    /// Starts one task per node on the present tokio runtime.
    pub fn spawn(self) -> Result<(Input, Output, Control)> {
        let runtime = tokio::runtime::Handle::try_current().map_err(|_| Error::NoRuntime)?;
        let (plan, start) = self.prepare()?;
        spawn_tasks(&runtime, plan, start, self.checkpoints).map(|(handles, _)| handles)
    }

    /// Starts the tasks on a thread of their own, for programs without async.
    pub fn spawn_blocking(self) -> Result<(blocking::Input, blocking::Output, blocking::Control)> {
        let (plan, start) = self.prepare()?;
        blocking::spawn(plan, start, self.checkpoints)
    }

    /// The same nodes in a plain loop, which writes no checkpoint, trace or recording by itself.
    pub fn sequential(self) -> Result<Sequential> {
        let (plan, start) = self.prepare()?;
        Sequential::new(plan, &start)
    }

    /// The same network without what it starts from or leaves behind.
    pub(super) fn blank(&self) -> Result<Self> {
        self.config.validate()?;
        let mut blank = Self { origin: None, resumes: false, shares: false, ..self.clone() }.unobserved();
        blank.files.monitored = self.files.monitored;
        Ok(blank)
    }

    /// The checkpoint that it starts from, if that is a fleet's.
    pub(super) fn saved_fleet(&self) -> Option<&PathBuf> {
        let loaded = if let Some(Origin::Model(path)) = &self.origin { Some(path) } else { None };
        self.resumed().or(loaded).filter(|path| holds_fleet(path))
    }

    /// How many of `available` threads this network can use to advantage. A small one gets one, since waking another thread
    /// costs about as much as its nodes compute.
    pub fn useful_threads(&self, available: usize) -> usize {
        let smallest_share = if self.input.names().is_empty() { 256 } else { 8 };
        (self.input.count() / smallest_share).isqrt().clamp(1, available.max(1))
    }

    /// Checks everything once, and returns what is fixed during the run and the state that it starts from.
    pub(crate) fn prepare(&self) -> Result<(Arc<Plan>, Arc<Snapshot>)> {
        self.plan().map(|(plan, start)| (Arc::new(plan), Arc::new(start)))
    }

    /// The same, before anything shares them.
    pub(crate) fn plan(&self) -> Result<(Plan, Snapshot)> {
        self.config.validate()?;
        self.input.validate()?;
        let (mut config, saved) = (self.config.clone(), self.saved()?);
        let input = config.fit_grid(saved.as_ref().map(Snapshot::config), &self.input)?;
        let mut start = match saved {
            Some(mut saved) => {
                config.inherit(&saved.config)?;
                saved.graph = Arc::new(config.blueprint().graph(Some(&saved.graph), &input)?);
                saved
            }
            None => {
                let graph = Arc::new(config.blueprint().graph(None, &input)?);
                Snapshot {
                    config: Config::default(),
                    graph,
                    stream: <_>::default(),
                    readout: Readout::default(),
                    shared_layers: <_>::default(),
                    nodes: Vec::new(),
                }
            }
        };
        if self.shares && self.resumed().is_none() {
            start.share_next_layer()?;
        }
        if !start.readout.prepare(&start.graph, config.classify) {
            return Err(Error::Mismatch("its classifier was learned on other nodes".into()));
        }
        (config.classify, start.config) = (config.classify || start.readout.classifies(), config.of_model());
        let mut plan = Plan::resume(config, input, &start, self.learners.clone())?;
        plan.files = self.files.clone();
        Ok((plan, start))
    }

    fn resumed(&self) -> Option<&PathBuf> {
        let path = &self.checkpoints.as_ref().filter(|_| self.resumes)?.path;
        path.try_exists().unwrap_or(true).then_some(path)
    }

    pub(super) fn saved(&self) -> Result<Option<Snapshot>> {
        if let Some(path) = self.resumed() {
            return Snapshot::load(path).map(Some);
        }
        Ok(match &self.origin {
            None => None,
            Some(Origin::Snapshot(snapshot)) => Some(Snapshot::clone(snapshot)),
            Some(Origin::Model(path)) => {
                let mut snapshot = Snapshot::load(path)?;
                snapshot.stream.frozen = 0;
                snapshot.stream.paused.clear();
                Some(snapshot)
            }
        })
    }
}
