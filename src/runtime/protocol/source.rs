use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use super::message::{Batch, Feed, Feedback, Mode};
use crate::error::{Error, Result};
use crate::kinds::{AlarmRows, AlarmSettings};
use crate::record::to_postcard;
use crate::runtime::plan::{Nanos, Plan};
use crate::store::Snapshot;
use crate::stream::{Frames, Staleness, StreamState, Time};

/// The most commands that may be travelling alone at one time.
pub(crate) const COMMANDS_IN_FLIGHT: usize = 16;

/// A command that takes effect between two frames, everywhere in the network.
#[derive(Clone, Debug)]
pub(crate) enum Command {
    /// Layers, one bit each.
    Freeze(u32),
    Thaw,
    Reset,
    Accept,
    /// Channels of the graph.
    Pause(Vec<usize>),
    Resume(Vec<usize>),
    Alarm(Box<AlarmSettings>),
    Feedback(Feedback),
    Snapshot,
    End {
        snapshot: bool,
    },
}

impl Command {
    pub fn alarm(settings: AlarmSettings) -> Result<Self> {
        settings.problem().map_or(Ok(Self::Alarm(Box::new(settings))), |problem| Err(Error::Config(problem.into())))
    }
}

/// The start of every run: it numbers frames, and cuts them into batches wherever the mode changes.
pub(crate) struct Source {
    plan: Arc<Plan>,
    stream: StreamState,
    /// The mode of the last batch.
    mode: Mode,
    /// What the configuration freezes, which a checkpoint does not keep.
    freeze_after: Option<u64>,
    freeze_time: Option<Duration>,
    freeze_layers: u32,
    alarm: AlarmSettings,
    /// The settings that may be given in time, in rows at the present rate.
    alarm_rows: Option<AlarmRows>,
    stale_after: Option<u32>,
    stale: Option<Arc<[usize]>>,
    values: Vec<f64>,
}

impl Source {
    pub fn new(plan: &Arc<Plan>, start: &Snapshot) -> Self {
        let mut source = Self {
            plan: Arc::clone(plan),
            stream: start.stream.clone(),
            mode: Mode::default(),
            freeze_after: plan.config.freeze_after,
            freeze_time: plan.config.freeze_time,
            freeze_layers: plan.config.freeze_layers.iter().fold(0, |layers, layer| layers | 1 << layer),
            alarm: plan.alarm,
            alarm_rows: None,
            stale_after: None,
            stale: None,
            values: Vec::new(),
        };
        source.stream.alarm.take_if(|changed| *changed != to_postcard(&plan.alarm));
        source.restart(plan);
        source
    }

    /// Goes on with new tasks, which may have more channels.
    pub fn restart(&mut self, plan: &Arc<Plan>) {
        let channels = plan.graph.channels().names().len();
        self.stream.staleness.resize(channels, Staleness::default());
        (self.plan, self.mode, self.values) = (Arc::clone(plan), Mode::default(), vec![f64::NAN; channels]);
        self.count_rows();
    }

    fn count_rows(&mut self) {
        let (config, rate) = (&self.plan.config, &self.stream.row_rate);
        let is_own = self.stream.alarm.is_some() || self.alarm.has_durations();
        self.alarm_rows = AlarmRows::new(&self.alarm, |time| rate.rows(time)).filter(|_| is_own);
        self.stale_after = config.stale_time.map_or(config.stale_after, |time| rate.rows(time));
    }

    /// Takes the time of the next row, and returns whether a long gap lies before it.
    fn follow_time(&mut self, time: Time) -> bool {
        if self.stream.row_rate.update(time) {
            self.count_rows();
        }
        let first = self.stream.first_time.unwrap_or(time);
        if self.freeze_time.take_if(|span| time.0.saturating_sub(first.0) >= Time::from(*span).0).is_some() {
            self.freeze_after = Some(0);
        }
        self.stream.time_step.is_break(time)
    }

    pub fn stream(&self) -> &StreamState {
        &self.stream
    }

    pub fn stream_mut(&mut self) -> &mut StreamState {
        &mut self.stream
    }

    /// Emits some `rows` of frames that come from [`Plan::accept`]. Each batch goes to all of [`Plan::fed`].
    pub fn feed(&mut self, frames: &Arc<Frames>, rows: Range<usize>, now: Nanos, mut emit: impl FnMut(Batch)) {
        let (mut visible, mut offset) = (Arc::clone(frames), 0);
        if !self.stream.paused.is_empty() {
            let columns = self.stream.paused.iter().map(|&channel| self.plan.columns[channel] as usize);
            (visible, offset) = (Arc::new(frames.without(rows.clone(), columns)), rows.start);
        }
        self.stream.first_time = self.stream.first_time.or_else(|| frames.time(rows.start));
        let mut open: Option<Batch> = None;
        for row in rows {
            let is_break = frames.time(row).is_some_and(|time| self.follow_time(time));
            let begins = row.checked_rem(frames.episode) == Some(0)
                || self.plan.config.episode.is_some_and(|length| self.stream.rows.is_multiple_of(length as u64));
            let resets = self.mode.resets.wrapping_add((is_break || begins).into());
            let accepts = self.mode.accepts.wrapping_add((self.stream.accepts_at == Some(self.stream.rows)).into());
            let mode = Mode { resets, accepts, frozen: self.frozen(), alarm: self.alarm_rows, ..self.mode };
            let changed = mode != self.mode;
            self.mode = Mode { epoch: mode.epoch + u64::from(changed), ..mode };
            if self.watch(frames, row) || changed {
                open.take().map(&mut emit);
            }
            open.get_or_insert_with(|| self.batch(Arc::clone(&visible), row - offset, now)).len += 1;
            self.stream.rows += 1;
        }
        open.map(emit);
    }

    /// The batch that carries a command alone.
    pub fn command(&mut self, command: &Command, now: Nanos) -> Batch {
        let snapshots = self.mode.snapshots;
        match command {
            Command::Freeze(layers) => self.stream.frozen |= layers,
            Command::Thaw => {
                (self.stream.frozen, self.freeze_after, self.freeze_time, self.freeze_layers) = (0, None, None, 0)
            }
            Command::Reset => self.mode.resets = self.mode.resets.wrapping_add(1),
            Command::Accept => self.mode.accepts = self.mode.accepts.wrapping_add(1),
            Command::Pause(channels) => self.stream.paused.extend(channels),
            Command::Resume(channels) => self.stream.paused.retain(|channel| !channels.contains(channel)),
            Command::Alarm(settings) => {
                (self.alarm, self.stream.alarm) = (**settings, Some(to_postcard(settings)));
                self.count_rows();
            }
            Command::Feedback(_) => {}
            Command::Snapshot => self.mode.snapshots += 1,
            Command::End { snapshot } => {
                (self.mode.snapshots, self.mode.ended) = (snapshots + u32::from(*snapshot), true)
            }
        }
        (self.mode.epoch, self.mode.frozen) = (self.mode.epoch + 1, self.frozen());
        let mut batch = self.batch(Arc::new(Frames::new(self.plan.input.count(), Vec::new())), 0, now);
        if let Some(feed) = batch.feed.as_mut().filter(|_| self.mode.snapshots != snapshots) {
            feed.saved = Some(Box::new(self.stream.clone()));
        }
        if let (Some(feed), Command::Feedback(feedback)) = (&mut batch.feed, command) {
            feed.feedback = Some(Box::new(feedback.clone()));
        }
        batch
    }

    fn batch(&self, frames: Arc<Frames>, offset: usize, now: Nanos) -> Batch {
        let feed = Feed { frames, offset, stale: self.stale.clone(), saved: None, lost: Vec::new(), feedback: None };
        Batch { first: self.stream.rows, mode: self.mode, opened: now, feed: Some(feed), ..Batch::default() }
    }

    fn frozen(&self) -> u32 {
        if self.freeze_after.is_some_and(|row| self.stream.rows >= row) {
            Mode::ALL_LAYERS
        } else {
            self.stream.frozen | self.freeze_layers
        }
    }

    /// Follows which channels are stale, and returns whether that changed at this row.
    fn watch(&mut self, frames: &Frames, row: usize) -> bool {
        let StreamState { staleness, paused, .. } = &mut self.stream;
        frames.gather(row, &self.plan.columns, &mut self.values);
        staleness.iter_mut().zip(&self.values).for_each(|(silence, value)| silence.update(!value.is_nan()));
        paused.iter().for_each(|&channel| staleness[channel].restart());
        let stale = (0..staleness.len()).filter(|&channel| staleness[channel].is_stale(self.stale_after));
        let changed = !stale.clone().eq(self.stale.as_deref().unwrap_or_default().iter().copied());
        if changed {
            self.stale = Some(stale.collect::<Arc<[usize]>>()).filter(|stale| !stale.is_empty());
            let names = self.stale.iter().flat_map(|stale| stale.iter().filter_map(|&c| self.plan.channel_name(c)));
            let (frame, channels) = (self.stream.rows, names.collect::<Vec<_>>());
            tracing::warn!(target: "destin::fault", kind = "stale", frame, ?channels, "stale channels changed");
        }
        changed
    }
}
