//! `destin run`: a stream through a live network.

mod broker;
pub mod cluster;
mod export;
mod fleet;
mod growth;
mod npy;
mod pump;
pub mod signals;
mod sink;
mod status;

use std::path::PathBuf;
use std::time::Duration;

use destin::io::{Options, Reader};
use destin::topology::Channels;
use destin::{Config, Control, Network, SaveLock, Snapshot};
use tokio::runtime::{Builder, Runtime};

use crate::console::say;
use crate::drafts::Drafts;
use crate::failure::{Failure, Result};
use crate::incidents::IncidentFile;
use crate::input::{Input, InputArgs};
use crate::network::{NetworkArgs, holds_fleet};
use crate::output::{OutputArgs, check_ending};
use crate::paths;
use crate::records::{Columns, RecordArgs};
use crate::report::ReportArgs;
use crate::results::Extras;
use crate::serve::{ServeArgs, Server};
use broker::{BrokerArgs, Publisher};
use cluster::ClusterArgs;
use export::ExportArgs;
use growth::Growth;
use pump::Pump;
use status::Status;

const UNDER_WAY: Duration = Duration::from_secs(2);
const EXAMPLES: &str = "\
Examples:
  destin run pump.csv > results.csv
  tail -n +1 -f pump.csv | destin run - --forecast --format jsonl
  destin run labelled.csv --label activity --save model.destin
  destin run new.csv --load model.destin --freeze-after 0
  ffmpeg -i gate.mp4 -f yuv4mpegpipe - | destin run -
  destin run 'mqtt://localhost/plant/#' --publish results/pump --load pump.destin --save pump.destin";

/// Score a stream of sensor readings, one result for each row
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Run {
    #[command(flatten)]
    input: InputArgs,
    /// Gather the readings into one row for each span of this length, such as 1s or 5min
    #[arg(long, value_name = "TIME", value_parser = humantime_serde::re::humantime::parse_duration)]
    period: Option<Duration>,
    #[command(flatten)]
    network: NetworkArgs,
    /// With --by: start each new asset from a copy of what this one has learned
    #[arg(long, value_name = "ASSET", requires = "by")]
    like: Option<String>,
    /// Threads for the network [default: 1, or more for a network large enough to gain]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    #[command(flatten)]
    output: OutputArgs,
    /// List the incidents in this file, as CSV or, if its name ends in .jsonl, as JSON Lines
    #[arg(long, value_name = "FILE")]
    incidents: Option<PathBuf>,
    /// Save the model on a timer, at the end, and on SIGINT, SIGTERM or SIGHUP
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
    /// The timer for --save
    #[arg(long, value_name = "TIME", default_value = "5min", requires = "save")]
    #[arg(value_parser = humantime_serde::re::humantime::parse_duration)]
    save_every: Duration,
    #[command(flatten)]
    broker: BrokerArgs,
    #[command(flatten)]
    export: ExportArgs,
    #[command(flatten)]
    report: ReportArgs,
    #[command(flatten)]
    serve: ServeArgs,
    #[command(flatten)]
    records: RecordArgs,
    #[command(flatten)]
    cluster: ClusterArgs,
}

impl Run {
    pub fn execute(mut self) -> Result<()> {
        let server = self.serve.start(&self.input.title())?;
        let drafts = self.check_files()?;
        let _lock = self.save.as_ref().map(SaveLock::acquire).transpose()?;
        let ending = self.run(&drafts, server.as_ref());
        if let Some(path) = self.save.as_ref().filter(|_| matches!(ending, Err(Failure::Usage(_) | Failure::Other(_))))
            && let Some(draft) = drafts.keep_both(path)
        {
            say(format_args!("{} is left as it was; what this run learned is in {}", path.display(), draft.display()));
        }
        drafts.finish(ending)
    }

    fn run(&mut self, drafts: &Drafts, server: Option<&Server>) -> Result<()> {
        let mut recipe = self.network.recipe(self.input.label.is_some(), self.input.by.is_some())?;
        let scenario = self.cluster.scenario(&self.input.path)?;
        let readings = &mut recipe.config.readings;
        let from_broker = broker::is_address(&self.input.path);
        readings.period = self.period.or(readings.period);
        readings.historic |= !from_broker;
        readings.hold |= from_broker;
        readings.keep_open |= self.save.is_some();
        let by_period = readings.period.is_some();
        if by_period && self.input.label.is_some() {
            return Err(Failure::usage("a label belongs to a row, so --label does not go with a period"));
        }

        let mut options = self.input.options(&recipe.known, recipe.known_times);
        (options.by_period, options.growing) = (by_period, self.can_grow(&recipe.config));
        if options.by.is_some() {
            let has_files = self.records.paths().into_iter().chain(self.export.paths()).any(|(_, path)| path.is_some());
            if !options.growing || scenario.is_some() || has_files {
                return Err(Failure::usage(
                    "--by does not go with --trace, --record, --beliefs, --export-*, --nats, or a grid or nodes of your own",
                ));
            }
            return self.run_fleet(drafts, &recipe.config, options, server);
        }
        let (input, publisher) = if from_broker {
            let (reader, publisher) = self.open_reader(&options)?;
            (Input::of_rows(reader, &options)?, publisher)
        } else {
            self.broker.check_unused()?;
            match scenario.clone().filter(|_| cluster::is_address(&self.input.path)) {
                Some(scenario) => (self.cluster.open(&self.input, scenario, &options)?, None),
                None => (self.input.open(&options)?, None),
            }
        };
        if by_period && input.channels.names().is_empty() {
            return Err(Failure::usage("a period gathers readings, and does not go with images"));
        }
        let (save, records) = (self.save.as_deref().map(|path| drafts.path(path)), self.records.drafted(drafts));
        let saving = |network: Network| {
            let network = server.iter().fold(network, |network, server| network.metrics(&server.metrics));
            save.iter().fold(network, |network, path| network.save(path, Some(self.save_every)))
        };
        let network = saving(recipe.build(&input).configure(|config| config.beliefs |= self.export.is_wanted()));
        let has_time = input.has_time;
        let stale = from_broker || by_period;
        let columns = Columns { time: has_time, stale, beliefs: recipe.config.beliefs };
        let network = records.apply(network, &columns);
        let input = if self.lists_incidents() || records.record.is_some() { input.stamped() } else { input };
        let written = [records.trace.as_deref(), save.as_deref()];
        let (network, report) = self.report.start(drafts, &self.input.title(), &input.channels, network, written)?;

        let available = std::thread::available_parallelism().map_or(1, usize::from);
        let useful = if scenario.is_some() { 1 } else { network.useful_threads(available) };
        runtime(self.threads.map_or(useful, usize::from))?.block_on(async {
            let (feed, results, control) = self.cluster.spawn(network, scenario).await?;
            let sink = self.output.create(drafts)?;
            let extras = |channels: &Channels, control: &Control| Extras {
                time: has_time,
                label: control.classifies(),
                stale,
                complete: control.schedule() == destin::Schedule::Free,
                ..Extras::of(&recipe.config, channels, control.graph())
            };
            let pump = Pump {
                extras: &extras,
                output: &self.output,
                respawn: &|network, report| {
                    let records = self.records.numbered()?;
                    let network = saving(network.configure(|config| config.beliefs |= self.export.is_wanted()));
                    let network = records.apply(network, &columns);
                    Ok(report
                        .into_iter()
                        .fold(network, |network, it| it.follow(network, records.trace.as_deref()))
                        .spawn()?)
                },
                publisher,
                status: Status::new(input.length, self.output.is_terminal()),
                export: self.export.create(drafts, control.graph())?.into(),
                incidents: self
                    .incidents
                    .as_ref()
                    .map(|path| IncidentFile::create(path, drafts, None))
                    .transpose()?
                    .into(),
                report: report.into(),
                server,
                by_period,
            };
            let growth = Growth::new(input.channels.clone(), recipe.config.clone());
            let is_stream = input.length.is_none();
            tokio::select! {
                biased;
                ending = pump.run(input, growth, (feed, results, control), sink) => ending,
                Err(failure) = self.commit_live_files(drafts), if is_stream => Err(failure),
            }
        })
    }

    fn open_reader(&self, options: &Options) -> Result<(Reader, Option<Publisher>)> {
        if broker::is_address(&self.input.path) {
            let opened = self.broker.open(&self.input.path, self.save.as_deref(), self.input.asset_column(), options);
            opened.map(|(reader, publisher)| (reader, Some(publisher)))
        } else {
            self.broker.check_unused()?;
            Ok((Reader::open(&self.input.path, options)?, None))
        }
    }

    fn lists_incidents(&self) -> bool {
        self.incidents.is_some() || self.broker.publish_incidents.is_some()
    }

    /// Whether channels may join: not where the nodes, or their places, are given.
    fn can_grow(&self, config: &Config) -> bool {
        self.cluster.placement.is_none() && config.nodes.is_empty() && config.grid.is_none()
    }

    /// A stream may never end, so the files that grow with it take their places once it is under way.
    async fn commit_live_files(&self, drafts: &Drafts) -> Result<()> {
        tokio::time::sleep(UNDER_WAY).await;
        // A report reads the trace back from its draft.
        let trace = self.records.trace.as_deref().filter(|_| self.report.path().is_none());
        let others = [Some(self.output.path()), self.incidents.as_deref(), trace, self.records.record.as_deref()];
        self.export
            .paths()
            .map(|(_, path)| path)
            .into_iter()
            .chain(others)
            .flatten()
            .try_for_each(|path| drafts.commit(path))
    }

    /// Every path that the run reads or writes is listed here.
    fn check_files(&mut self) -> Result<Drafts> {
        self.output.check()?;
        self.incidents.as_deref().map(check_ending).transpose()?;
        let (load, save) = (self.network.load.as_deref(), self.save.as_deref());
        let resumes = load.zip(save).is_some_and(|(load, save)| paths::is_same(load, save));
        let read = [
            ("the input", Some(&*self.input.path)),
            ("--config", self.network.config.as_deref()),
            ("--placement", self.cluster.placement.as_deref()),
            ("--client-cert", self.broker.client_cert.as_deref()),
            ("--client-key", self.broker.client_key.as_deref()),
            ("--load", load.filter(|_| !resumes)),
        ];
        let written = [
            ("the output", Some(self.output.path())),
            ("--save", save),
            ("--incidents", self.incidents.as_deref()),
            ("--report", self.report.path()),
        ];
        let drafts = paths::check(&read, &[&written[..], &self.export.paths(), &self.records.paths()].concat())?;
        match save {
            // A service is started with the same words the first time as every other time.
            Some(path) if resumes && !path.exists() => {
                say(format_args!("{} does not exist yet, so the model starts from nothing", path.display()));
                self.network.load = None;
            }
            Some(path) if resumes && self.input.by.is_some() && Snapshot::load(path).is_ok() => {
                return Err(Failure::usage(
                    "--save would replace the one model that the assets start from; give the fleet a file of its own",
                ));
            }
            // The model that the run goes on from is saved in place, also after a bad row.
            Some(path) if resumes => drop(drafts.keep_both(path)),
            Some(path) if path.metadata().is_ok_and(|file| file.len() > 0) => {
                if let Some(error) =
                    Snapshot::load(path).err().filter(|error| !(self.input.by.is_some() && holds_fleet(error)))
                {
                    return Err(Failure::Usage(format!("--save will not overwrite {error}")));
                }
            }
            _ => {}
        }
        Ok(drafts)
    }
}

pub fn runtime(threads: usize) -> Result<Runtime> {
    let mut builder = if threads == 1 { Builder::new_current_thread() } else { Builder::new_multi_thread() };
    Ok(builder.worker_threads(threads).enable_all().build()?)
}
