//! `destin run --by`: a network for each asset.

mod outlet;
mod window;

use std::collections::HashMap;
use std::future::pending;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use destin::io::{Asset, Block, Options, Reader};
use destin::{Config, Error, Fleet, Outcome, Sequential, Time};
use tokio::sync::mpsc;
use tokio::time::{MissedTickBehavior, interval};

use super::broker::Publisher;
use super::signals::Signal;
use super::sink::Sink;
use super::status::Status;
use super::{Run, runtime};
use crate::drafts::Drafts;
use crate::failure::{Failure, Result};
use crate::incidents::IncidentFile;
use crate::input::describe;
use crate::memory;
use crate::results::Extras;
use crate::serve::Server;
use outlet::Outlet;
use window::{Entry, Window};

/// How many blocks may wait between the two threads.
const QUEUE: usize = 16;
/// How often the clock closes the periods of live assets that have fallen silent, and the timer of `--save` is looked at.
const TICK: Duration = Duration::from_millis(500);

struct Runner<'a> {
    fleet: Fleet,
    window: Window,
    outlet: Outlet<'a>,
    entry: Entry,
    threads: usize,
    sibling: Option<&'a str>,
    /// The names of the new assets, without the differences that may be slips.
    spellings: HashMap<String, Arc<str>>,
    /// Of all assets together.
    channels: usize,
    /// The file, its timer, and when the fleet first differed from it.
    save: Option<(PathBuf, Duration)>,
    changed: Option<Instant>,
    /// The time of the last reading, unless none has come since the last tick.
    reached: Option<Time>,
    /// When the oldest row of the window came.
    entered: Option<Instant>,
}

impl Run {
    pub(super) fn run_fleet(
        &self,
        drafts: &Drafts,
        config: &Config,
        mut options: Options,
        server: Option<&Server>,
    ) -> Result<()> {
        let mut fleet = self.network.fleet(config, server.is_some() || self.report.path().is_some())?;
        let (mut channels, mut label) = (0, false);
        for (_, network) in fleet.assets() {
            let saved = network.snapshot();
            (channels, label) = (channels + saved.graph().channels().count(), label || !saved.classes().is_empty());
            options.known.extend_from_slice(saved.graph().channels().names());
            let times = saved.time().map(|last| [saved.first_time().unwrap_or(Time(0)), last]);
            options.known_times = options.known_times.max(times);
        }
        options.known.sort_unstable();
        options.known.dedup();
        let (reader, publisher) = self.open_reader(&options)?;
        describe(&reader);
        let (by, length) = (self.input.asset_column(), reader.progress().map(|(_, length)| length));
        let status = Status::new(length, self.output.is_terminal());
        let (time, stale) = (reader.columns().time.is_some(), publisher.is_some() || options.by_period);
        let outlet = Outlet {
            config,
            extras: Extras { time, stale, label, asset: by.map(String::from), ..Extras::default() },
            output: &self.output,
            publisher: publisher.as_ref(),
            incidents: self.incidents.as_ref().map(|path| IncidentFile::create(path, drafts, by)).transpose()?,
            report: self.report.start_untraced(drafts, &self.input.title())?,
            server,
            status: &status,
            tables: <_>::default(),
            text: Vec::new(),
        };
        let runner = Runner {
            fleet,
            window: Window::default(),
            outlet,
            entry: Entry { by_period: options.by_period, is_stamped: self.lists_incidents() },
            threads: self.threads.map_or(1, usize::from),
            sibling: self.like.as_deref(),
            spellings: HashMap::new(),
            channels,
            save: self.save.as_deref().map(|path| (drafts.path(path), self.save_every)),
            changed: None,
            reached: None,
            entered: None,
        };
        let (assets, ending) = runtime(1)?.block_on(async {
            let signal = Signal::new()?;
            let sink = Sink::new(self.output.create(drafts)?, signal.clone());
            tokio::select! {
                biased;
                ending = runner.run(reader, sink, &signal) => ending,
                Err(failure) = self.commit_live_files(drafts), if length.is_none() => Err(failure),
            }
        })?;
        let losses = publisher.map(Publisher::close).unwrap_or_default();
        status.finish(&[&[(assets, "asset")], &losses[..]].concat());
        ending
    }
}

impl Runner<'_> {
    /// Returns the number of assets, and how the input ended.
    async fn run(mut self, mut reader: Reader, sink: Sink, signal: &Signal) -> Result<(u64, Result<()>)> {
        let ((arrived, blocks), is_file) = (mpsc::channel(QUEUE), reader.progress().is_some());
        std::thread::spawn(move || {
            let mut read = || reader.read().transpose().map(|block| (block, reader.progress().unwrap_or_default().0));
            std::iter::from_fn(&mut read).try_for_each(|block| arrived.blocking_send(block).ok())
        });
        let fed = self.feed(blocks, &sink, signal, is_file).await;
        let finished = self.compute().and_then(|()| self.each(Sequential::flush));
        let saved = self.save();
        sink.write(std::mem::take(&mut self.outlet.text)).await;
        self.outlet.incidents.take().map(IncidentFile::finish).transpose()?;
        saved?;
        self.outlet.report.take().map(|report| report.write(None)).transpose()?;
        sink.finish().await?;
        Ok((self.fleet.assets().len() as u64, fed.and(finished)))
    }

    async fn feed(
        &mut self,
        mut blocks: mpsc::Receiver<(std::result::Result<Block, destin::io::Error>, u64)>,
        sink: &Sink,
        signal: &Signal,
        is_file: bool,
    ) -> Result<()> {
        let (publisher, status, mut is_stopping, mut ticks) =
            (self.outlet.publisher, self.outlet.status, false, interval(TICK));
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            let feedback =
                async { if let Some(publisher) = publisher { publisher.feedback().await } else { pending().await } };
            tokio::select! {
                biased;
                () = signal.wait(), if !is_stopping => match publisher {
                    // The broker has been told that the messages in the queue have arrived, so they are read to their end.
                    Some(publisher) => {
                        publisher.stop_reading();
                        is_stopping = true;
                    }
                    None if is_file => return Err(Failure::Other("interrupted".into())),
                    None => return Ok(()),
                },
                () = sink.closed() => return Ok(()),
                message = feedback => {
                    self.compute()?;
                    status.saw_feedback(message.and_then(|message| {
                        let asset = message.asset.ok_or_else(|| Failure::usage("it names no asset"))?;
                        let network = self.fleet.get(&asset).ok_or(Error::UnknownAsset(asset))?;
                        self.changed.get_or_insert_with(Instant::now);
                        Ok(network.feedback(message.incident, message.verdict)?)
                    }));
                }
                _ = ticks.tick() => self.tick(blocks.is_empty())?,
                next = blocks.recv() => {
                    let Some((block, position)) = next else { return Ok(()) };
                    let block = block?;
                    status.saw_input(block.values.iter().filter(|value| value.is_nan()).count() as u64, position, &block.notes);
                    self.take(&block)?;
                    if self.window.is_full() || !is_file && blocks.is_empty() {
                        self.compute()?;
                    }
                }
            }
            if !self.outlet.text.is_empty() && !sink.write(std::mem::take(&mut self.outlet.text)).await {
                return Ok(());
            }
        }
    }

    fn take(&mut self, block: &Block) -> Result<()> {
        let mut start = 0;
        for (row, asset) in block.assets.iter().enumerate() {
            if !self.window.holds(&asset.name) && self.fleet.get(&asset.name).is_none() {
                self.add(asset)?;
            }
            start = self.window.push(block, row, start);
        }
        self.entered.get_or_insert_with(Instant::now);
        self.reached = block.times.last().map(|&time| Time(time));
        self.changed.get_or_insert_with(Instant::now);
        Ok(())
    }

    fn add(&mut self, Asset { name, channels, .. }: &Asset) -> Result<()> {
        self.channels += channels.len();
        memory::check_fleet(self.channels, channels.len())?;
        if let Some(other) = self.spellings.insert(name.trim_end_matches('.').to_lowercase(), Arc::clone(name)) {
            self.outlet.status.warn(format_args!("{name} is spelled much like {other}, and is another asset"));
        }
        let sibling = self.sibling.filter(|&sibling| self.fleet.get(sibling).is_some());
        if sibling.is_some() {
            // The copy is of the sibling as the rows before this one have left it.
            self.compute()?;
        } else if self.sibling.is_some_and(|sibling| sibling != &**name) {
            self.outlet
                .status
                .warn(format_args!("{name} comes before the asset of --like, and does not start from it"));
        }
        Ok(self.fleet.add(name, Some(channels), sibling).map(drop)?)
    }

    fn compute(&mut self) -> Result<()> {
        let mut window = std::mem::take(&mut self.window);
        let computed = window.compute(&mut self.fleet, self.entry, self.threads);
        window
            .drain(self.entry, |result, asset, stamp| self.outlet.add(result, &asset.name, &asset.channels, stamp))?;
        if let Some((server, entered)) = self.outlet.server.zip(self.entered.take()) {
            server.metrics.record_latency(entered.elapsed());
        }
        computed
    }

    /// Has every asset close some periods.
    fn each(&mut self, close: impl Fn(&mut Sequential) -> destin::Result<Vec<Outcome>>) -> Result<()> {
        self.fleet.assets().try_for_each(|(name, network): (&Arc<str>, _)| {
            close(network)?
                .iter()
                .try_for_each(|result| self.outlet.add(result, name, network.channels().names(), None))
        })
    }

    /// Readings from a broker are timed by their arrival, so the last of them tells the time for all assets.
    fn tick(&mut self, is_idle: bool) -> Result<()> {
        let now = self.reached.take().or(is_idle.then(|| SystemTime::now().into()));
        if let Some(now) = now.filter(|_| self.entry.by_period && !self.outlet.config.readings.historic) {
            self.compute()?;
            self.each(|network| network.advance(now))?;
        }
        let (mut written, mut failed) = (0, 0);
        if self.changed.zip(self.save.as_ref()).is_some_and(|(since, (_, every))| since.elapsed() >= *every) {
            self.compute()?;
            // A full disk should not stop the monitoring.
            if let Err(Failure::Usage(error) | Failure::Other(error)) = self.save() {
                self.changed = Some(Instant::now());
                self.outlet.status.warn(format_args!("a checkpoint could not be written: {error}"));
                failed += 1;
            } else {
                written += 1;
            }
        }
        if let Some(server) = self.outlet.server {
            server.lock().look_into(&mut self.fleet);
            self.save.iter().for_each(|_| server.metrics.record_checkpoints(written, failed));
        }
        Ok(())
    }

    /// A fleet without assets has nothing to put in the place of a model.
    fn save(&mut self) -> Result<()> {
        self.changed = None;
        let has_assets = self.fleet.assets().len() > 0;
        Ok(self.save.iter().filter(|_| has_assets).try_for_each(|(path, _)| self.fleet.save(path))?)
    }
}
