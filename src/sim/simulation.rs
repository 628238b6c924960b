use std::sync::Arc;

use super::engine;
use super::report::{Answer, Detection, Quality, Run, measure};
use crate::scenario::{NetworkSettings, Scenario, ScenarioError};
use crate::{Config, Frames, Network, Schedule};

/// A network and its input, to be run under any number of scenarios.
///
/// A run is a plain computation on the caller's thread. It needs no tokio runtime, works inside one, and writes no
/// checkpoint file.
///
/// ```
/// use destin::sim::{Scenario, Simulation};
/// use destin::{Frames, Network};
///
/// let scenario: Scenario = r#"
///     rate = "50Hz"
///     hosts.board = { nodes = ["leaves"] }
///     hosts.cloud = { nodes = ["rest"] }
///     links = [{ between = ["board", "cloud"], latency = "40ms" }]
/// "#.parse()?;
/// let frames = Frames::new(2, (0..1000).map(|step| f64::from(step % 7)).collect());
/// let run = Simulation::new(Network::sensors(["flow", "pressure"]), [frames]).assess(&scenario)?;
/// assert_eq!(run.report.latency_ns.p99, 40_000_000);
/// # Ok::<(), destin::sim::ScenarioError>(())
/// ```
pub struct Simulation {
    network: Network,
    input: Vec<Arc<Frames>>,
    /// Whether each row is faulty.
    truth: Option<Vec<bool>>,
    /// The undisturbed answers at the lag and the settings that were last assessed.
    reference: Option<((usize, NetworkSettings), Vec<Answer>)>,
}

impl Simulation {
    /// The blocks of `input` follow one another.
    pub fn new(network: Network, input: impl IntoIterator<Item = Frames>) -> Self {
        Self { network, input: input.into_iter().map(Arc::new).collect(), truth: None, reference: None }
    }

    /// Like [`new`](Self::new), for frames whose labels say whether they are faulty: `true`, `yes` or a number other than
    /// 0 if so, and `false`, `no`, 0 or nothing if not. The network does not see them. [`assess`](Self::assess) judges by them.
    pub fn judged(network: Network, input: impl IntoIterator<Item = Frames>) -> Result<Self, ScenarioError> {
        let (mut input, mut truth): (Vec<Frames>, _) = (input.into_iter().collect(), Vec::new());
        for frames in &mut input {
            let labels = std::mem::take(&mut frames.labels);
            for row in 0..frames.len() {
                let label = labels.get(row).and_then(Option::as_deref).unwrap_or("0");
                let problem =
                    || format!("row {} has {label:?}, which is no number, true, false, yes or no", truth.len());
                truth.push(is_faulty(label).ok_or_else(|| ScenarioError::invalid("the truth", problem()))?);
            }
        }
        Ok(Self { truth: Some(truth), ..Self::new(network, input) })
    }

    /// Runs the network once. The same scenario always gives the same run. If the network is to be traced or recorded,
    /// each run writes those files anew.
    pub fn run(&self, scenario: &Scenario) -> Result<Run, ScenarioError> {
        self.run_network(self.network.clone(), scenario)
    }

    fn run_network(&self, network: Network, scenario: &Scenario) -> Result<Run, ScenarioError> {
        let (plan, start, placement) = scenario.prepare(network)?;
        Ok(measure(scenario, engine::run(scenario, &plan, &start, placement, &self.input)?))
    }

    /// Like [`run`](Self::run), with the findings that take further runs: the [`Quality`] of the answers and, where the
    /// exact schedule falls behind, the smallest lag that does not.
    ///
    /// The reference for quality is the exact schedule at the same lag, without the scenario's `top` and `deadband`.
    pub fn assess(&mut self, scenario: &Scenario) -> Result<Run, ScenarioError> {
        let mut run = self.run(scenario)?;
        let (lag, answers) = (run.report.lag, Answer::all(&run.results));
        // Timing changes no result of the exact schedule, so such a run is its own reference.
        let is_lossless = scenario.spec.top.is_none() && scenario.spec.deadband.is_none();
        if run.report.schedule == Schedule::Exact && run.report.stalled.is_none() && is_lossless {
            self.reference = Some(((lag, scenario.network.clone()), answers.clone()));
        }
        let key = (lag, scenario.network.clone());
        let reference = match self.reference.take().filter(|(known, _)| *known == key) {
            Some((_, reference)) => reference,
            None => self.undisturbed(lag, &scenario.network)?,
        };
        run.report.quality = Some(Quality::compare(&answers, &reference));
        run.report.truth = self.truth.as_ref().map(|faulty| Detection::of(&answers, &reference, faulty));
        self.reference = Some((key, reference));
        if let Some(behind) = &mut run.report.behind {
            behind.smallest_lag = self.smallest_lag(scenario, lag)?;
        }
        Ok(run)
    }

    fn undisturbed(&self, lag: usize, settings: &NetworkSettings) -> Result<Vec<Answer>, ScenarioError> {
        let network =
            settings.apply(self.network.clone())?.lag(lag).configure(|config| config.schedule = Schedule::Exact);
        // In whole batches, since a large network that goes frame by frame finds no node in the cache.
        let unpaced = Scenario::default().with("rate", "max")?;
        Ok(Answer::all(&self.run_network(network.unobserved(), &unpaced)?.results))
    }

    /// Bisects between a lag that is too small and the greatest. A saved model, whose lag is fixed, has no other.
    fn smallest_lag(&self, scenario: &Scenario, mut too_small: usize) -> Result<Option<usize>, ScenarioError> {
        let keeps_up = |lag: usize| match self
            .run_network(self.network.clone().unobserved(), &scenario.with("lag", &lag.to_string())?)
        {
            Err(ScenarioError::Network(crate::Error::Mismatch(_))) => Ok(false),
            run => run.map(|Run { report, .. }| report.behind.is_none() && report.stalled.is_none()),
        };
        let mut enough = Config::MAX_LAG;
        if !keeps_up(enough)? {
            return Ok(None);
        }
        while enough - too_small > 1 {
            let lag = too_small.midpoint(enough);
            *if keeps_up(lag)? { &mut enough } else { &mut too_small } = lag;
        }
        Ok(Some(enough))
    }
}

fn is_faulty(label: &str) -> Option<bool> {
    match &*label.trim().to_lowercase() {
        "true" | "yes" => Some(true),
        "false" | "no" => Some(false),
        number => {
            number.replace(',', ".").parse::<f64>().ok().filter(|number| number.is_finite()).map(|number| number != 0.0)
        }
    }
}
