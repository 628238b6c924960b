use std::collections::BTreeMap;
use std::io;
use std::path::Path;
use std::str::FromStr;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use toml::Value;

use super::error::ScenarioError;
use super::settings::{NetworkSettings, has_key, set};
use super::tables::{Fault, Host, Link};
use super::units::{Interval, Rate};
use crate::graph::{Graph, Placement, PlacementError};
use crate::{Config, Network, Schedule};

/// Where a network's nodes run, what joins those hosts, and what goes wrong when.
///
/// It parses from TOML, where an unknown key or unit is an error. Costs that it leaves out are zero. A program can
/// also build one. The common keys have methods, and [`with`](Self::with) sets any other.
///
/// ```
/// use std::time::Duration;
/// use destin::sim::{Host, Link, Scenario};
///
/// let scenario = Scenario::default()
///     .rate(50.0)
///     .host("board", Host::default().nodes(["leaves"]).each_channel())
///     .host("cloud", Host::default().nodes(["rest"]))
///     .link(Link::between("board", "cloud").latency(Duration::from_millis(40)).loss(0.01));
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
#[must_use]
pub struct Scenario {
    pub(crate) spec: Spec,
    pub(crate) network: NetworkSettings,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Spec {
    pub seed: u64,
    pub rate: Option<Rate>,
    schedule: Option<Schedule>,
    deadline: Option<Interval>,
    lag: Option<usize>,
    pub top: Option<usize>,
    batch: Option<usize>,
    capacity: Option<usize>,
    /// How often nodes save the state that they restart from.
    pub checkpoint: Option<Interval>,
    pub hosts: BTreeMap<String, Host>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub links: Vec<Link>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub faults: Vec<Fault>,
}

impl FromStr for Scenario {
    type Err = ScenarioError;

    fn from_str(text: &str) -> Result<Self, ScenarioError> {
        let scenario = Self { spec: toml::from_str(text).map_err(ScenarioError::syntax)?, ..Self::default() };
        scenario.validate().map(|()| scenario)
    }
}

impl Scenario {
    /// A copy with one setting changed. `key` is a path such as `deadline`, `hosts.board.update` or `links.0.loss`, and
    /// `links.loss` stands for every link. `value` is TOML, where a string needs no quotes, or `none` to leave the key out.
    /// A key that scenarios lack, such as `advice`, changes the network's [`Config`].
    pub fn with(&self, key: &str, value: &str) -> Result<Self, ScenarioError> {
        self.with_all([(key, value)])
    }

    /// Like [`with`](Self::with), for settings that may only make sense together.
    pub fn with_all<'a>(&self, settings: impl IntoIterator<Item = (&'a str, &'a str)>) -> Result<Self, ScenarioError> {
        let (mut changed, mut root) = (self.clone(), self.to_toml()?);
        for (key, value) in settings {
            let refuse = |problem: String| ScenarioError::setting(key, problem);
            let value = (value != "none").then(|| value.parse().unwrap_or_else(|_| Value::from(value)));
            if has_key::<Spec>(key) {
                changed.spec = set(&mut root, key, value.as_ref(), false).map_err(refuse)?;
            } else if has_key::<Config>(key) {
                changed.network.0.push((key.into(), value));
            } else {
                return Err(refuse("neither a scenario nor a network's configuration has such a key".into()));
            }
        }
        changed.validate().map(|()| changed)
    }

    /// The seed of the links' random streams. The model has a seed of its own.
    pub fn seed(&self) -> u64 {
        self.spec.seed
    }

    /// Reads the `latency_file` of each link through `read`, which decides what its path is relative to.
    pub fn read_files(mut self, mut read: impl FnMut(&Path) -> io::Result<String>) -> Result<Self, ScenarioError> {
        for link in &mut self.spec.links {
            let Some(path) = link.latency_file.take() else { continue };
            let name = path.display();
            let text = read(&path).map_err(|error| ScenarioError::invalid(&name, error))?;
            let lines =
                (1..).zip(text.lines().map(str::trim)).filter(|(_, line)| !line.is_empty() && !line.starts_with('#'));
            let sample = |(number, line): (usize, &str)| {
                Interval::try_from(line.to_owned())
                    .map_err(|problem| ScenarioError::invalid(format!("{name}, line {number}"), problem))
            };
            (link.samples, link.replay) = (Some(lines.map(sample).collect::<Result<_, _>>()?), true);
            if link.samples.as_ref().is_some_and(Vec::is_empty) {
                return Err(ScenarioError::invalid(name, "it has no latencies"));
            }
        }
        Ok(self)
    }

    /// Writes the scenario's settings over a network's.
    pub(crate) fn configure(&self, network: Network) -> Result<Network, ScenarioError> {
        self.validate()?;
        let spec = &self.spec;
        Ok(self.network.apply(network)?.configure(|config| {
            config.schedule = spec.schedule.unwrap_or(config.schedule);
            config.deadline = spec.deadline.map(|deadline| Duration::from_nanos(deadline.0)).or(config.deadline);
            config.lag = spec.lag.or(config.lag);
            config.top = spec.top.or(config.top);
            config.batch = spec.batch.or(config.batch);
            config.capacity = spec.capacity.or(config.capacity);
        }))
    }

    /// Finds the host of each node and sensor of `graph`.
    pub(crate) fn place(&self, graph: &Graph) -> Result<Placement, PlacementError> {
        Placement::new(self.spec.hosts.iter().map(|(name, host)| (name.as_str(), host.group())).collect(), graph)
    }

    /// Whether a host has `output = true`.
    #[cfg(feature = "nats")]
    pub(crate) fn names_output(&self) -> bool {
        self.spec.hosts.values().any(|host| host.output)
    }

    /// How often nodes save the state that they restart from.
    #[cfg(feature = "nats")]
    pub(crate) fn checkpoint_period(&self) -> Option<Duration> {
        self.spec.checkpoint.map(|period| Duration::from_nanos(period.0))
    }

    fn to_toml(&self) -> Result<Value, ScenarioError> {
        Value::try_from(&self.spec).map_err(ScenarioError::syntax)
    }

    /// Reads the scenario back from TOML first, so that one built in a program has the limits of a file.
    fn validate(&self) -> Result<(), ScenarioError> {
        let Spec { hosts, links, faults, checkpoint, .. } =
            &self.to_toml()?.try_into().map_err(ScenarioError::syntax)?;
        if *checkpoint == Some(Interval(0)) {
            return Err(ScenarioError::invalid("checkpoint", "must be above zero"));
        }
        let hosts = hosts.iter().map(|(name, host)| (format!("hosts.{name}"), host.problem()));
        let links = links.iter().enumerate().map(|(index, link)| (format!("links.{index}"), link.problem()));
        let faults = faults.iter().enumerate().map(|(index, fault)| (format!("faults.{index}"), fault.problem()));
        let found = hosts.chain(links).chain(faults).find_map(|(place, problem)| Some((place, problem?)));
        found.map_or(Ok(()), |(place, problem)| Err(ScenarioError::invalid(place, problem)))
    }
}
