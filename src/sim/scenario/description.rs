use std::collections::BTreeMap;
use std::str::FromStr;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use toml::Value;

use super::error::ScenarioError;
use super::tables::{Fault, Host, Link};
use super::units::{Interval, Rate};
use crate::graph::{Graph, Placement, PlacementError};
use crate::{Config, Schedule};

/// Where a network's nodes run, what joins those hosts, and what goes wrong when.
///
/// It parses from TOML, where an unknown key or unit is an error. Costs that it leaves out are zero. A program can
/// also build one, and then sets the schedule and its deadline on the [`Network`](crate::Network).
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
        let syntax = |error: toml::de::Error| ScenarioError::Syntax(error.to_string().trim_end().into());
        let scenario = Self { spec: toml::from_str(text).map_err(syntax)? };
        scenario.validate().map(|()| scenario)
    }
}

impl Scenario {
    /// A copy with one setting changed. `key` is a path such as `deadline`, `hosts.board.update` or `links.0.loss`, and
    /// `links.loss` stands for every link. `value` is TOML, where a string needs no quotes, or `none` to leave the key out.
    pub fn with(&self, key: &str, value: &str) -> Result<Self, ScenarioError> {
        self.with_all([(key, value)])
    }

    /// Like [`with`](Self::with), for settings that may only make sense together.
    pub fn with_all<'a>(&self, settings: impl IntoIterator<Item = (&'a str, &'a str)>) -> Result<Self, ScenarioError> {
        let (mut changed, mut root) = (self.clone(), self.to_toml()?);
        for (key, value) in settings {
            let refuse = |problem: String| ScenarioError::Setting { key: key.into(), problem };
            let value = (value != "none").then(|| value.parse().unwrap_or_else(|_| Value::from(value)));
            if value.is_none() {
                // Removing a mistyped key would go unnoticed, so a value is tried there first.
                assign(&mut root, key, Some(&Value::from(true))).map_err(refuse)?;
                let error = root.clone().try_into::<Spec>().err();
                if let Some(error) = error.filter(|error| error.message().starts_with("unknown field")) {
                    return Err(refuse(error.message().into()));
                }
            }
            assign(&mut root, key, value.as_ref()).map_err(refuse)?;
            let read = |error: toml::de::Error| refuse(error.message().into());
            changed.spec = root.clone().try_into().map_err(read)?;
        }
        changed.validate().map(|()| changed)
    }

    /// The seed of the links' random streams. The model has a seed of its own.
    pub fn seed(&self) -> u64 {
        self.spec.seed
    }

    /// Writes the scenario's `schedule`, `deadline`, `lag`, `top`, `batch` and `capacity` over a network's.
    pub(crate) fn configure(&self, config: &mut Config) {
        let spec = &self.spec;
        config.schedule = spec.schedule.unwrap_or(config.schedule);
        config.deadline = spec.deadline.map(|deadline| Duration::from_nanos(deadline.0)).or(config.deadline);
        config.lag = spec.lag.or(config.lag);
        config.top = spec.top.or(config.top);
        config.batch = spec.batch.or(config.batch);
        config.capacity = spec.capacity.or(config.capacity);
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
        Value::try_from(&self.spec).map_err(|error| ScenarioError::Syntax(error.to_string()))
    }

    /// Reads the scenario back from TOML first, so that one built in a program has the limits of a file.
    pub(crate) fn validate(&self) -> Result<(), ScenarioError> {
        let unreadable = |error: toml::de::Error| ScenarioError::Syntax(error.to_string().trim_end().into());
        let Spec { hosts, links, faults, checkpoint, .. } = &self.to_toml()?.try_into().map_err(unreadable)?;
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

/// Only the last step of `path` may be new, so that a mistyped host does not become another host.
fn assign(within: &mut Value, path: &str, value: Option<&Value>) -> Result<(), String> {
    let (step, rest) = path.split_once('.').map_or((path, None), |(step, rest)| (step, Some(rest)));
    let missing = || format!("the scenario has no {step:?} there");
    match (within, rest) {
        (Value::Table(table), Some(rest)) => assign(table.get_mut(step).ok_or_else(missing)?, rest, value),
        (Value::Table(table), None) => {
            match value {
                Some(value) => table.insert(step.into(), value.clone()),
                None => table.remove(step),
            };
            Ok(())
        }
        (Value::Array(entries), _) => match step.parse::<usize>().ok().zip(rest) {
            Some((index, rest)) => assign(entries.get_mut(index).ok_or_else(missing)?, rest, value),
            None if entries.is_empty() => Err(missing()),
            None => entries.iter_mut().try_for_each(|entry| assign(entry, path, value)),
        },
        _ => Err(missing()),
    }
}
