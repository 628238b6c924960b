use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

pub(crate) use super::clock::Nanos;
use super::holds::Holds;
use crate::config::{Config, Schedule};
use crate::error::{Error, Result};
use crate::graph::{Edge, Graph, Grid, NodeId, NodeSpec};
use crate::kinds::{AlarmSettings, Scoring, Widths};
use crate::model::{Node, Predictor, Shape, Shared};
use crate::readout::{Horizon, Readout};
use crate::record::from_postcard;
use crate::store::{NodeRecord, SharedLayers, Snapshot};
use crate::stream::{Channels, FrameError, Frames, NameIndex, StreamState, Time};
use crate::trace::Capture;

/// Replaces the learners of a node.
pub(crate) type Learners = Arc<dyn Fn(&NodeSpec, &Shape, Node) -> Node + Send + Sync>;

/// The files that a run is asked to leave behind, and how else it is watched.
#[derive(Clone, Debug, Default)]
pub(crate) struct OutputFiles {
    pub trace: Option<Capture>,
    pub recording: Option<PathBuf>,
    pub remark: String,
    /// Whether it is to keep the figures of [`Control::activity`](crate::Control::activity).
    pub monitored: bool,
    #[cfg(feature = "metrics")]
    pub metrics: Option<super::metrics::Metrics>,
}

/// The column of a channel that the input does not have.
const ABSENT: u32 = u32::MAX;
/// By default, the frames and results in flight take about this much memory at most.
const WINDOW_BYTES: usize = 2 << 20;
/// About how many nodes fit a core's cache.
const CACHED_NODES: usize = 256;

/// All that is fixed while a network runs. Every task reads it and none changes it.
///
/// Addresses are node ids, followed by the [`collector`](Self::collector) and the [`source`](Self::source).
// Each result counts a reference to it, and that count must not share a cache line with what other cores read.
#[repr(align(64))]
pub(crate) struct Plan {
    pub config: Config,
    pub graph: Arc<Graph>,
    /// The channels in the order and spelling of this run's frames. The graph has its own order, and may have more.
    pub input: Channels,
    /// The column of a frame for each channel of the graph.
    pub columns: Vec<u32>,
    pub leaves: Vec<NodeId>,
    pub alarm: AlarmSettings,
    /// Whether each named channel of the graph is context.
    pub context: Vec<bool>,
    /// The number of channels that are not, or of the leaves of an image.
    pub scored: f32,
    pub lag: usize,
    pub batch: usize,
    pub learners: Option<Learners>,
    /// The states of each layer that shares them, and where they come from.
    pub shared: Vec<Shared>,
    pub shared_layers: SharedLayers,
    pub files: OutputFiles,
    pub holds: Holds,
    /// Whether any leaf needs the times of frames.
    pub feeds_times: bool,
    column_by_name: NameIndex,
    /// The detail of all nodes before each id.
    offsets: Vec<Widths>,
    /// For each node, whether it or one above it reads times.
    timed: Vec<bool>,
}

impl Plan {
    /// `config.classify` must be set if the readout has seen labels.
    fn new(config: Config, graph: Arc<Graph>, input: Channels, learners: Option<Learners>) -> Self {
        let column_by_name = input.index();
        let columns = match graph.channels() {
            Channels::Named(names) => {
                input.positions(names).iter().map(|at| at.map_or(ABSENT, |at| at as u32)).collect()
            }
            pixels => (0..pixels.count() as u32).collect(),
        };
        let mut offsets = vec![Widths::default()];
        for (id, node) in graph.nodes().iter().enumerate() {
            let is_shown = config.beliefs || config.classify && !graph.layout(id).own_states;
            offsets.push(Widths {
                beliefs: offsets[id].beliefs + if is_shown { node.model.states } else { 0 },
                surprises: offsets[id].surprises + usize::from(config.beliefs || config.details),
                forecasts: offsets[id].forecasts + if config.forecasts() { graph.forecasts(id).len() } else { 0 },
            });
        }
        let (alarm, mut timed) = (config.alarm.unwrap_or_default(), vec![false; graph.nodes().len()]);
        for id in (0..timed.len()).rev() {
            let has_budget = alarm.needs_time() && graph.layout(id).scoring != Scoring::None;
            timed[id] =
                graph.layout(id).reads_time || has_budget || graph.parents(id).iter().any(|parent| timed[parent.node]);
        }
        let leaves: Vec<NodeId> = (0..graph.nodes().len()).filter(|&node| graph.layer(node) == 0).collect();
        let context = config.blueprint().context(graph.channels());
        let scored = if config.grid.is_some() { leaves.len() } else { context.iter().filter(|&&is| !is).count() };
        Self {
            feeds_times: timed.contains(&true),
            holds: Holds::default(),
            timed,
            leaves,
            alarm,
            context,
            scored: scored.max(1) as f32,
            lag: config.lag(),
            batch: config.batch.unwrap_or(config.lag()),
            config,
            graph,
            input,
            columns,
            learners,
            shared: Vec::new(),
            shared_layers: SharedLayers::default(),
            files: OutputFiles::default(),
            column_by_name,
            offsets,
        }
    }

    /// The plan of a run that starts from `start`, with the states that its layers share.
    pub fn resume(config: Config, input: Channels, start: &Snapshot, learners: Option<Learners>) -> Result<Self> {
        input.validate()?;
        config.freeze_layers.iter().try_for_each(|&layer| start.graph.check_layer(layer))?;
        let (shared, shared_layers) = (start.shared_states()?, start.shared_layers.clone());
        Ok(Self { shared, shared_layers, ..Self::new(config, Arc::clone(&start.graph), input, learners) })
    }

    /// The plan of a run that goes on from this one with other columns. New channels get nodes of their own.
    pub fn with_input(&self, input: Channels) -> Result<Self> {
        if self.files.trace.is_some() || self.files.recording.is_some() || self.config.grid.is_some() {
            return Err(Error::FixedChannels);
        }
        input.validate()?;
        let graph = Arc::new(self.config.blueprint().graph(Some(&self.graph), &input)?);
        let (shared, shared_layers, files) = (self.shared.clone(), self.shared_layers.clone(), self.files.clone());
        Ok(Self { shared, shared_layers, files, ..Self::new(self.config.clone(), graph, input, self.learners.clone()) })
    }

    /// The same with more columns at the end, each of which some node has to read.
    pub fn with_channels(&self, names: &[String]) -> Result<Self> {
        if !self.config.nodes.is_empty() {
            return Err(Error::FixedChannels);
        }
        self.with_input(Channels::Named([self.input.names(), names].concat()))
    }

    /// The state of a run of this plan, from its parts.
    pub fn snapshot(&self, stream: StreamState, readout: Readout, nodes: Vec<Option<NodeRecord>>) -> Snapshot {
        let (graph, shared_layers) = (Arc::clone(&self.graph), Arc::clone(&self.shared_layers));
        let mut config = self.config.of_model();
        config.alarm = stream.alarm.as_deref().and_then(from_postcard).or(config.alarm);
        Snapshot { config, graph, stream, readout, shared_layers, nodes }
    }

    /// Whether the times of frames travel to the task at `address`, for itself or for a node above it.
    pub fn needs_time(&self, address: NodeId) -> bool {
        self.timed.get(address) == Some(&true)
    }

    pub fn collector(&self) -> NodeId {
        self.graph.nodes().len()
    }

    pub fn source(&self) -> NodeId {
        self.collector() + 1
    }

    pub fn name(&self, address: NodeId) -> &str {
        match self.graph.nodes().get(address) {
            Some(node) => &node.name,
            None if address == self.collector() => "output",
            None => "input",
        }
    }

    pub fn lost(&self, from: NodeId, to: NodeId, row: u64) -> Error {
        Error::Lost { from: self.name(from).into(), to: self.name(to).into(), row }
    }

    /// Where the source sends each batch. The collector needs it for times and labels and to account for every frame, so
    /// its link comes first and must neither lose nor delay.
    pub fn fed(&self) -> impl Iterator<Item = Edge> {
        [self.collector()].into_iter().chain(self.leaves.iter().copied()).map(|node| Edge { node, port: 0 })
    }

    /// Where a node sends its beliefs.
    pub fn above(&self, node: NodeId) -> impl Iterator<Item = Edge> {
        let parents = self.graph.parents(node);
        let root = parents.is_empty().then(|| self.graph.roots().partition_point(|&root| root < node));
        parents.iter().copied().chain(root.map(|root| Edge { node: self.collector(), port: root as u32 + 1 }))
    }

    /// Who sends batches to each port of a node or of the collector.
    pub fn below(&self, address: NodeId) -> impl Iterator<Item = NodeId> {
        let children = self.graph.nodes().get(address).map_or(self.graph.roots(), |node| &node.children);
        let fed = children.is_empty() || address == self.collector();
        fed.then_some(self.source()).into_iter().chain(children.iter().copied())
    }

    /// Under the free schedule, how long after a frame's time a task stops waiting for what is not held.
    pub fn deadline(&self, address: NodeId) -> Option<Nanos> {
        let deadline = self.config.deadline.filter(|_| self.is_free())?;
        let height = if address == self.collector() { self.graph.layers() } else { self.graph.layer(address) };
        Some(Time::from(deadline.saturating_mul(height as u32)).0 as Nanos)
    }

    /// The same for anything.
    pub fn patience(&self, address: NodeId) -> Option<Nanos> {
        Some(self.deadline(address)?.saturating_add(self.holds.below(address)))
    }

    /// Whether a node has a use for advice. One that has none is sent none, and never waits for its parents.
    pub fn is_advised(&self, node: NodeId) -> bool {
        let predicts = self.learners.is_some() || self.graph.nodes()[node].model.transitions != Predictor::None;
        predicts && self.config.advice != Some(false)
    }

    /// The score above which a root speaks up at once.
    pub fn deadband(&self) -> f32 {
        self.config.deadband.unwrap_or(f32::INFINITY)
    }

    /// The most frames in a node's batch. One that is held must leave before it fills the network's capacity.
    pub fn longest_batch(&self, node: NodeId) -> usize {
        if self.holds.own(node) > 0 { self.capacity().div_ceil(2) } else { self.batch }
    }

    /// Whether the nodes together outgrow a core's cache, so that each has left it by its next turn.
    pub fn is_large(&self) -> bool {
        self.collector() > CACHED_NODES
    }

    pub fn is_free(&self) -> bool {
        self.config.schedule == Schedule::Free
    }

    /// The detail that a range of nodes adds to each frame.
    pub fn widths(&self, nodes: Range<NodeId>) -> Widths {
        let (start, end) = (self.offsets[nodes.start], self.offsets[nodes.end]);
        Widths {
            beliefs: end.beliefs - start.beliefs,
            surprises: end.surprises - start.surprises,
            forecasts: end.forecasts - start.forecasts,
        }
    }

    /// The most frames between input and reader.
    pub fn capacity(&self) -> usize {
        let value = if self.input.names().is_empty() { size_of::<u8>() } else { size_of::<f64>() };
        let bytes = self.input.count() * value + self.widths(0..self.collector()).beliefs * size_of::<f32>();
        self.config.capacity.unwrap_or((WINDOW_BYTES / bytes).min(1024).max(2 * self.lag))
    }

    pub fn column(&self, name: &str) -> Result<usize, FrameError> {
        self.column_by_name.get(name).ok_or_else(|| FrameError::UnknownChannel(name.into()))
    }

    /// The graph's channels of these names.
    pub fn channels(&self, names: &[&str]) -> Result<Vec<usize>, FrameError> {
        let known = self.graph.channels().index();
        names.iter().map(|&name| known.get(name).ok_or_else(|| FrameError::UnknownChannel(name.into()))).collect()
    }

    /// The name of one of the graph's channels, as this run's input spells it.
    pub fn channel_name(&self, channel: usize) -> Option<&str> {
        let spelled = self.input.names().get(*self.columns.get(channel)? as usize);
        spelled.or(self.graph.channels().names().get(channel)).map(String::as_str)
    }

    /// The name of the channel or node that a finding is about.
    pub fn subject_name(&self, subject: u64) -> &str {
        let channel = u32::try_from(subject).ok().and_then(|channel| self.channel_name(channel as usize));
        channel.unwrap_or_else(|| self.name(subject as u32 as usize))
    }

    /// Checks frames, and returns them as the leaves read them. Images shrink here, before any queue holds them.
    pub fn accept(&self, frames: Arc<Frames>) -> Result<Arc<Frames>, FrameError> {
        if !self.config.classify && frames.labels.iter().any(Option::is_some) {
            return Err(FrameError::NoClassifier);
        }
        if self.config.grid.as_ref().is_some_and(Grid::reads_bytes) && !frames.holds_bytes() {
            return Err(FrameError::NotBytes);
        }
        let has_durations = self.alarm.has_durations() || self.config.stale_time.or(self.config.freeze_time).is_some();
        let has_durations = has_durations || matches!(self.config.horizon, Some(Horizon::Time(_)));
        if (self.alarm.needs_time() || has_durations) && frames.times.is_empty() && !frames.is_empty() {
            return Err(FrameError::NoTimes);
        }
        frames.check(self.input.count())?;
        let shrinking = self.config.grid.as_ref().filter(|grid| grid.shrink > Some(1));
        Ok(shrinking.map_or(Arc::clone(&frames), |grid| Arc::new(frames.shrunk(grid.sizes()))))
    }
}
