use std::collections::BTreeMap;
use std::io;
use std::path::Path;
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use toml::{Table, Value};

use super::error::ScenarioError;
use super::settings::{NetworkSettings, has_key, set};
use super::tables::{Fault, Host, Link};
use super::units::{Interval, Rate};
use crate::graph::{NodeId, Placement};
use crate::runtime::packets::{SILENCE, SNAPSHOT_PERIOD, allowed_silence};
use crate::runtime::{Holds, Plan};
use crate::{Config, Network, Schedule, Snapshot};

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
    pub deadband: Option<f64>,
    batch: Option<usize>,
    capacity: Option<usize>,
    /// How often nodes save the state that they restart from.
    checkpoint: Option<Interval>,
    pub transport: Option<Transport>,
    /// How long a worker may say nothing before it counts as gone.
    silence: Option<Interval>,
    /// Keys of the network's configuration. They move to [`Scenario::network`] once they are read.
    #[serde(skip_serializing)]
    network: Table,
    pub hosts: BTreeMap<String, Host>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub links: Vec<Link>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub faults: Vec<Fault>,
}

/// What carries messages between hosts, if they do not go bare.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Transport {
    /// The packets of workers.
    Nats,
}

impl FromStr for Scenario {
    type Err = ScenarioError;

    fn from_str(text: &str) -> Result<Self, ScenarioError> {
        let mut spec: Spec = toml::from_str(text).map_err(ScenarioError::syntax)?;
        let settings = std::mem::take(&mut spec.network).into_iter().map(|(key, value)| (key, Some(value)));
        let scenario = Self { network: NetworkSettings(settings.collect()), spec };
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
            if let Some(key) = key.strip_prefix("network.") {
                changed.network.0.push((key.into(), value));
            } else if has_key::<Spec>(key) && key != "network" {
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

    /// Like [`Network::prepare`], with the scenario's settings, and with the host of each node and sensor.
    pub(crate) fn prepare(&self, network: Network) -> Result<(Arc<Plan>, Arc<Snapshot>, Placement), ScenarioError> {
        let (mut plan, start) = self.configure(network)?.plan()?;
        let groups = self.spec.hosts.iter().map(|(name, host)| (name.as_str(), host.group()));
        let placement = Placement::new(groups.collect(), &plan.graph, self.spec.transport.is_some())?;
        if let Some((name, _)) = self.spec.hosts.iter().find(|(_, host)| host.hold.0 > 0) {
            if !plan.is_free() {
                return Err(ScenarioError::invalid(format!("hosts.{name}"), "hold needs schedule = \"free\""));
            }
            plan.holds = self.holds(&plan, &placement);
        }
        Ok((Arc::new(plan), Arc::new(start), placement))
    }

    /// A host holds only what leaves it, and a worker holds no readings.
    fn holds(&self, plan: &Plan, placement: &Placement) -> Holds {
        let hold = |from: usize, to: usize| {
            self.spec.hosts.get(placement.group(from)).filter(|_| from != to).map_or(0, |host| host.hold.0)
        };
        let readings = |leaf: NodeId| {
            let sensors = plan.graph.nodes()[leaf].channels.iter().filter_map(|&channel| placement.sensor(channel));
            sensors
                .filter(|_| self.spec.transport.is_none())
                .map(|from| hold(from, placement.host(leaf)))
                .max()
                .unwrap_or(0)
        };
        let output = |node: NodeId| {
            plan.above(node).map(|above| hold(placement.host(node), placement.host(above.node))).max().unwrap_or(0)
        };
        Holds::new(&plan.graph, readings, output)
    }

    /// Writes the scenario's settings over a network's.
    fn configure(&self, network: Network) -> Result<Network, ScenarioError> {
        self.validate()?;
        let spec = &self.spec;
        Ok(self.network.apply(network)?.configure(|config| {
            config.schedule = spec.schedule.unwrap_or(config.schedule);
            config.deadline = spec.deadline.map(|deadline| Duration::from_nanos(deadline.0)).or(config.deadline);
            config.lag = spec.lag.or(config.lag);
            config.top = spec.top.or(config.top);
            config.deadband = spec.deadband.map(|deadband| deadband as f32).or(config.deadband);
            config.batch = spec.batch.or(config.batch);
            config.capacity = spec.capacity.or(config.capacity);
        }))
    }

    /// Whether a host has `output = true`.
    pub(crate) fn names_output(&self) -> bool {
        self.spec.hosts.values().any(|host| host.output)
    }

    /// How often nodes save the state that they restart from.
    pub(crate) fn checkpoint_period(&self) -> Option<Duration> {
        self.spec
            .checkpoint
            .map(|period| Duration::from_nanos(period.0))
            .or(self.spec.transport.map(|_| SNAPSHOT_PERIOD))
    }

    /// Its deadline, if it asks for the free schedule.
    #[cfg(all(feature = "nats", feature = "io"))]
    pub(crate) fn free_deadline(&self) -> Option<Duration> {
        self.spec
            .deadline
            .filter(|_| self.spec.schedule == Some(Schedule::Free))
            .map(|deadline| Duration::from_nanos(deadline.0))
    }

    /// How long a worker may be silent.
    pub(crate) fn silence(&self) -> Duration {
        self.spec.silence.map_or(SILENCE, |silence| allowed_silence(Duration::from_nanos(silence.0)))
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
