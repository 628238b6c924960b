//! `destin simulate`: a network on the hosts and links of a scenario, in virtual time.

mod sweep;
mod text;

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use destin::io::Texts;
use destin::sim::{Run, Scenario, ScenarioError, Simulation};
use destin::{Outcome, Schedule};

use crate::console::{printable, say};
use crate::drafts::Drafts;
use crate::failure::{Failure, Result};
use crate::input::InputArgs;
use crate::network::NetworkArgs;
use crate::output::OutputArgs;
use crate::records::{Columns, RecordArgs};
use crate::report::{ReportArgs, timing};
use crate::results::{Extras, Writer};
use crate::{paths, settings};
use sweep::{Case, Setting};

const EXAMPLES: &str = "\
Examples:
  destin simulate edge-cloud.toml pump.csv
  destin simulate edge-cloud.toml pump.csv --set links.latency=10ms,40ms,160ms --seeds 5
  destin simulate edge-cloud.toml pump.csv --json --output results.csv --trace run.trace";

/// Find what hosts, links and faults cost in latency, bandwidth and answers
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, mut_arg("output", |arg| arg.help("Also write each row's result to this file")))]
pub struct Simulate {
    /// Hosts, links and faults, in TOML
    scenario: PathBuf,
    /// Print the findings as JSON
    #[arg(long)]
    json: bool,
    /// Judge score and alarms by this column, which is 1 in faulty rows and 0 in others
    #[arg(long, value_name = "COL", conflicts_with = "label")]
    truth: Option<String>,
    /// Change a key of the scenario or the network, such as links.0.loss; several values make a sweep
    #[arg(long = "set", value_name = "KEY=V,V")]
    settings: Vec<Setting>,
    /// Repeat each run with this many seeds for the links, and show the spread
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=100_000))]
    seeds: u32,
    #[command(flatten)]
    input: InputArgs,
    #[command(flatten)]
    network: NetworkArgs,
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    records: RecordArgs,
    #[command(flatten)]
    report: ReportArgs,
}

impl Simulate {
    pub fn execute(self) -> Result<()> {
        let scenario: Scenario = settings::read(&self.scenario)?;
        let mut cases = sweep::cases(scenario, &self.settings)?;
        let is_single = cases.len() == 1 && self.seeds == 1;
        let latency_files = self.read_latencies(&mut cases)?;
        if self.input.by.is_some() {
            return Err(Failure::usage("--by is for `destin run`"));
        }
        let drafts = self.check_files(is_single, &latency_files)?;
        let records = self.records.drafted(&drafts);
        let recipe = self.network.recipe(self.input.label.is_some(), self.input.by.is_some())?;
        if recipe.config.readings.period.is_some() {
            return Err(Failure::usage("a simulation takes rows as they are, so leave out readings.period"));
        }
        let mut options = self.input.options(&recipe.known, recipe.known_times);
        options.label = self.truth.clone().or(options.label);
        let input = self.input.open(&options)?;
        let columns = Columns { time: input.has_time, stale: false, beliefs: recipe.config.beliefs };
        let network = records.apply(recipe.build(&input), &columns);
        let input = if records.record.is_some() { input.stamped() } else { input };
        let written = [records.trace.as_deref(), None];
        let (network, page) = self.report.start(&drafts, &self.input.title(), &input.channels, network, written)?;
        let (mut frames, mut stamps) = (Vec::new(), Vec::new());
        for chunk in input.chunks {
            let chunk = chunk?;
            chunk.notes.iter().for_each(|note| say(format_args!("note: {note}")));
            frames.push(chunk.frames);
            stamps.push(chunk.stamps);
        }

        let mut simulation = match self.truth {
            Some(_) => Simulation::judged(network, frames).map_err(Failure::usage)?,
            None => Simulation::new(network, frames),
        };
        let (mut summaries, mut last) = (Vec::new(), None);
        for case in &mut cases {
            for seed in (0..self.seeds).map(|repeat| case.scenario.seed().wrapping_add(repeat.into())) {
                let seeded = case.scenario.with("seed", &seed.to_string());
                let run = seeded.and_then(|seeded| simulation.assess(&seeded)).map_err(|error| self.failure(error))?;
                summaries.extend(page.is_some().then(|| timing::summary(case.label(seed), &run)));
                case.reports.push(last.insert(run).report.clone());
            }
        }
        if let Some(Run { results, report, .. }) = last.as_ref().filter(|_| self.results_path().is_some()) {
            let extras = results.first().map(|first| Extras::of(&recipe.config, &input.channels, first.graph()));
            let label = recipe.config.classify || results.iter().any(|result| result.label.is_some());
            self.write_results(
                &drafts,
                Extras {
                    time: input.has_time,
                    label,
                    complete: report.schedule == Schedule::Free,
                    ..extras.unwrap_or_default()
                },
                results,
                &stamps,
            )?;
        }
        if let Some((mut page, run)) = page.zip(last) {
            let mut stamps = stamps.iter().flat_map(Texts::iter);
            run.results.iter().for_each(|result| page.add(result, None, stamps.next()));
            let timing = timing::to_json(&run, &summaries, self.seeds as usize, || page.trace())?;
            page.write(Some(timing))?;
            // The page is whole even if a run got stuck.
            self.report.path().map(|path| drafts.commit(path)).transpose()?;
        }
        drafts.finish(self.print(&cases, is_single))
    }

    fn print(&self, cases: &[Case], is_single: bool) -> Result<()> {
        let findings = match (self.json, is_single) {
            (true, true) => format!("{:#}", serde_json::json!(cases[0].reports[0])),
            (true, false) => format!("{:#}", sweep::json(cases)),
            (false, true) => printable(&text::report(&cases[0].reports[0])),
            (false, false) => printable(&sweep::text(cases)),
        };
        writeln!(io::stdout(), "{findings}")?;
        match cases.iter().flat_map(|case| &case.reports).find_map(|report| report.stalled.as_ref()) {
            Some(stall) => Err(Failure::Other(text::stall(stall))),
            None => Ok(()),
        }
    }

    /// Standard output is for the findings.
    fn results_path(&self) -> Option<&Path> {
        Some(self.output.path()).filter(|&path| path != Path::new("-"))
    }

    /// Reads the files that the scenario names, from its own folder, and returns their paths.
    fn read_latencies(&self, cases: &mut [Case]) -> Result<BTreeSet<PathBuf>> {
        let mut files = BTreeSet::new();
        let mut read = |name: &Path| {
            let path = self.scenario.parent().unwrap_or(Path::new("")).join(name);
            files.insert(path.clone());
            settings::text(&path)
        };
        for Case { scenario, .. } in cases {
            *scenario = std::mem::take(scenario).read_files(&mut read).map_err(|error| self.failure(error))?;
        }
        Ok(files)
    }

    fn check_files(&self, is_single: bool, latency_files: &BTreeSet<PathBuf>) -> Result<Drafts> {
        self.output.check()?;
        let mut written = [&[("--output", self.results_path())], &self.records.paths()[..]].concat();
        if let Some((option, _)) = written.iter().find(|(_, path)| path.is_some() && !is_single) {
            return Err(Failure::Usage(format!("{option} is for a single run, not for a sweep or --seeds")));
        }
        written.extend([("--report", self.report.path()), ("standard output", Some(Path::new("-")))]);
        let mut read = vec![
            ("the scenario", Some(&*self.scenario)),
            ("the input", Some(&*self.input.path)),
            ("--config", self.network.config.as_deref()),
            ("--load", self.network.load.as_deref()),
        ];
        read.extend(latency_files.iter().map(|path| ("a latency_file", Some(&**path))));
        paths::check(&read, &written)
    }

    fn write_results(&self, drafts: &Drafts, extras: Extras, results: &[Outcome], stamps: &[Texts]) -> Result<()> {
        let mut writer = Writer::new(self.output.table(extras), self.output.create(drafts)?)?;
        let mut stamps = stamps.iter().flat_map(Texts::iter);
        results.iter().try_for_each(|result| writer.row(result, stamps.next()))?;
        Ok(writer.finish()?)
    }

    fn failure(&self, error: ScenarioError) -> Failure {
        match error {
            ScenarioError::Network(error) => error.into(),
            _ => Failure::Usage(format!("{}: {error}", self.scenario.display())),
        }
    }
}
