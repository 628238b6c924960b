//! `--report`: one HTML file that needs no network, and whose size does not grow with the run.

mod alarms;
mod hierarchy;
mod images;
mod series;
pub mod timing;

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use destin::topology::Channels;
use destin::trace::{Capture, Trace};
use destin::{Network, Outcome, Snapshot};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::drafts::Drafts;
use crate::failure::Result;
use alarms::Alarms;
use images::Heat;
use series::Series;

/// Without a trace of the user's own, traffic is measured over this many events from the start.
const TRACED_EVENTS: usize = 2_000_000;
const LONGEST_NAME: usize = 80;

/// Whether to write a report.
#[derive(clap::Args)]
pub struct ReportArgs {
    /// Write a page with the channels, score, alarms and regimes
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
        let Some(path) = self.path() else { return Ok((network, None)) };
        let (scratch, heat) = (tempfile::tempdir()?, Heat::new(channels));
        let (own_trace, own_model) = (scratch.path().join("trace"), scratch.path().join("model"));
        network = network.configure(|config| config.details = true);
        if trace.is_none() {
            network = network.trace(Capture::new(&own_trace).timing_only().limit(TRACED_EVENTS));
        }
        if model.is_none() && heat.is_some() {
            network = network.save(&own_model, None);
        }
        let report = Report {
            file: drafts.create(path)?,
            title: clip(title),
            series: Series::new(channels.names()),
            alarms: Alarms::default(),
            heat,
            last: None,
            trace: trace.map_or(own_trace, Path::to_path_buf),
            model: model.map_or(own_model, Path::to_path_buf),
            _scratch: scratch,
        };
        Ok((network, Some(report)))
    }
}

/// What has been kept of a run's results.
pub struct Report {
    file: File,
    title: String,
    series: Series,
    alarms: Alarms,
    heat: Option<Heat>,
    last: Option<Outcome>,
    trace: PathBuf,
    /// For images, the model from which each state is drawn. A simulation leaves none.
    model: PathBuf,
    _scratch: TempDir,
}

impl Report {
    pub fn add(&mut self, results: &[Outcome]) {
        for result in results {
            self.series.add(result);
            self.alarms.add(result);
            self.heat.iter_mut().for_each(|heat| heat.add(result));
        }
        self.last = results.last().cloned().or(self.last.take());
    }

    pub fn trace(&self) -> Result<Trace> {
        Ok(Trace::open(&self.trace).map_err(destin::Error::from)?)
    }

    /// Call it once the network has ended. A simulation adds its [`timing`].
    pub fn write(mut self, simulation: Option<Value>) -> Result<()> {
        let traffic = self.trace()?.statistics().map_err(destin::Error::from)?;
        let model = (self.heat.is_some() && self.model.exists()).then(|| Snapshot::load(&self.model)).transpose()?;
        let graph = self.last.as_ref().map(Outcome::graph);
        let data = json!({
            "title": self.title,
            "version": env!("CARGO_PKG_VERSION"),
            "series": self.series.to_json(self.alarms.blamed()),
            "alarms": self.alarms.to_json(),
            "hierarchy": graph.map(|graph| hierarchy::to_json(graph, &traffic)).transpose().map_err(std::io::Error::from)?,
            "heat": self.heat.as_ref().and_then(Heat::to_json),
            "states": model.as_ref().map(images::states),
            "simulation": simulation,
        });
        // Inside a script element only `<` means anything to HTML, and inside JSON it can only be in a string.
        let data = data.to_string().replace('<', "\\u003c");
        Ok(write!(
            self.file,
            include_str!("page/page.html"),
            style = concat!(include_str!("page/uplot/uplot.min.css"), include_str!("page/page.css")),
            data = data,
            script = concat!(
                "/*\n",
                include_str!("page/uplot/LICENSE"),
                "*/\n",
                include_str!("page/uplot/uplot.min.js"),
                include_str!("page/parts.js"),
                include_str!("page/timeline.js"),
                include_str!("page/network.js"),
                include_str!("page/simulation.js"),
                include_str!("page/page.js"),
            ),
        )?)
    }
}

/// A name from the input, at a length that keeps the page small.
fn clip(name: &str) -> String {
    match name.char_indices().nth(LONGEST_NAME) {
        Some((end, _)) => format!("{}…", &name[..end]),
        None => name.into(),
    }
}

/// A number at five significant digits, which is all that a plot can show. JSON makes null of NaN.
fn short(number: f64) -> f64 {
    format!("{number:.4e}").parse().unwrap_or(f64::NAN)
}
