//! `--report`: one HTML file that needs no network, and whose size does not grow with the run. `--serve` shows the same page.

mod assets;
mod embed;
mod hierarchy;
mod history;
mod images;
mod incidents;
pub mod page;
mod regimes;
mod rows;
mod series;
pub mod timing;

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use destin::topology::Channels;
use destin::trace::{Capture, Trace};
use destin::{Network, Outcome, Snapshot};
use serde_json::Value;
use tempfile::TempDir;

use crate::drafts::Drafts;
use crate::failure::{Failure, Result};
pub use assets::{Assets, Fleet};
pub use hierarchy::Hierarchy;
pub use history::Limits;
use images::Heat;
use page::Data;

/// Without a trace of the user's own, traffic is measured over this many events from the start.
const TRACED_EVENTS: usize = 2_000_000;
/// What the incidents and the timeline may take of the page.
const HISTORY_BYTES: usize = 3_600_000;

/// Whether to write a report.
#[derive(clap::Args)]
pub struct ReportArgs {
    /// Write a page with the incidents, score, channels and regimes
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    report: Option<PathBuf>,
}

impl ReportArgs {
    pub fn path(&self) -> Option<&Path> {
        self.report.as_deref()
    }

    /// Makes `network` tell what a report needs. It may write a `trace` and a `model` already.
    pub fn start(
        &self,
        drafts: &Drafts,
        title: &str,
        channels: &Channels,
        mut network: Network,
        [trace, model]: [Option<&Path>; 2],
    ) -> Result<(Network, Option<Report>)> {
        let Some(report) = self.start_untraced(drafts, title)? else { return Ok((network, None)) };
        let (scratch, heat) = (tempfile::tempdir()?, Heat::new(channels));
        let (own_trace, own_model) = (scratch.path().join("trace"), scratch.path().join("model"));
        network = observed(network, trace.is_none().then_some(&own_trace));
        if model.is_none() && heat.is_some() {
            network = network.save(&own_model, None);
        }
        let (trace, model) = (trace.map_or(own_trace, Path::to_path_buf), model.map_or(own_model, Path::to_path_buf));
        let traced = Traced { heat, first: None, trace, model, _scratch: scratch };
        Ok((network, Some(Report { traced: Some(traced), ..report })))
    }

    /// A report of results alone, as for a fleet. They must hold their values.
    pub fn start_untraced(&self, drafts: &Drafts, title: &str) -> Result<Option<Report>> {
        let report = |file| Report { file, title: title.into(), assets: Assets::new(Limits::REPORT), traced: None };
        Ok(self.path().map(|path| drafts.create(path)).transpose()?.map(report))
    }
}

/// Has a network give details, and write the report's own `trace` if there is no other.
fn observed(network: Network, trace: Option<&PathBuf>) -> Network {
    let network = network.configure(|config| config.details = true);
    trace
        .into_iter()
        .fold(network, |network, path| network.trace(Capture::new(path).timing_only().limit(TRACED_EVENTS)))
}

/// What has been kept of a run's results.
pub struct Report {
    file: File,
    title: String,
    assets: Assets,
    traced: Option<Traced>,
}

/// What is known of the one network of a run.
struct Traced {
    heat: Option<Heat>,
    /// The first of the last network, for its graph.
    first: Option<Outcome>,
    trace: PathBuf,
    /// For images, the model from which each state is drawn. A simulation leaves none.
    model: PathBuf,
    _scratch: TempDir,
}

impl Report {
    /// Goes on with a network that takes over when channels join, and may write a `trace` already.
    pub fn follow(&mut self, network: Network, trace: Option<&Path>) -> Network {
        let Some(traced) = &mut self.traced else { return network };
        traced.first = None;
        trace.inspect(|&trace| trace.clone_into(&mut traced.trace));
        observed(network, trace.is_none().then_some(&traced.trace))
    }

    pub fn add(&mut self, result: &Outcome, asset: Option<&str>, stamp: Option<&str>) {
        self.assets.add(result, asset, stamp);
        if let Some(Traced { heat, first, .. }) = &mut self.traced {
            heat.iter_mut().for_each(|heat| heat.add(result));
            first.get_or_insert_with(|| result.clone());
        }
    }

    pub fn trace(&self) -> Result<Trace> {
        self.traced.as_ref().ok_or_else(|| Failure::Other("the report has no trace".into()))?.open()
    }

    /// Call it once the network has ended. A simulation adds its [`timing`].
    pub fn write(mut self, simulation: Option<Value>) -> Result<()> {
        let fleet = self.assets.fleet(|summary| (summary.incidents > 0, summary.peak));
        let views = self.assets.final_views(fleet.as_ref(), HISTORY_BYTES);
        let mut data = Data { views, fleet, simulation, ..Data::new(&self.title) };
        self.traced.iter().try_for_each(|traced| traced.describe(&mut data))?;
        Ok(self.file.write_all(page::html(Some(&data)).as_bytes())?)
    }
}

impl Traced {
    fn open(&self) -> Result<Trace> {
        Ok(Trace::open(&self.trace).map_err(destin::Error::from)?)
    }

    fn describe(&self, data: &mut Data) -> Result<()> {
        let traffic = self.open()?.statistics().map_err(destin::Error::from)?;
        let model = (self.heat.is_some() && self.model.exists()).then(|| Snapshot::load(&self.model)).transpose()?;
        let hierarchy = self.first.as_ref().map(|first| Hierarchy::traced(first.graph(), &traffic));
        data.hierarchy = hierarchy.transpose().map_err(std::io::Error::from)?;
        (data.heat, data.states) = (self.heat.as_ref().and_then(Heat::to_json), model.as_ref().map(images::states));
        Ok(())
    }
}
