//! The hosts and links that a scenario gives one graph.

use std::collections::BTreeMap;

use smallvec::SmallVec;

use super::delay::Delay;
use super::host::HostState;
use super::link::{LinkState, Outages};
use crate::graph::{NodeId, Placement, PlacementError, matching_names};
use crate::runtime::Plan;
use crate::runtime::wire::ColumnSubset;
use crate::sim::scenario::{Host, Link, Scenario, ScenarioError};

/// The hosts, and the links that this graph's messages need between them.
pub(crate) struct Cluster {
    pub placement: Placement,
    pub hosts: Vec<HostState>,
    pub links: Vec<LinkState>,
    /// The hosts that each link leads from and to.
    pub ends: Vec<(usize, usize)>,
    pub routes: Vec<Routes>,
    pub sensor_routes: Vec<SensorRoute>,
    pub leaf_groups: Vec<LeafGroup>,
}

/// The tasks on other hosts that one node sends to and the link to each, in order of address.
pub(crate) type Routes = SmallVec<[(u32, u32); 5]>;

/// The part of each frame that goes from the sensors of one host to the leaves of another.
pub(crate) struct SensorRoute {
    pub link: usize,
    pub columns: ColumnSubset,
}

/// Leaves on one host that get their readings over the same routes.
pub(crate) struct LeafGroup {
    pub sensor_routes: Vec<usize>,
    pub leaves: Vec<NodeId>,
}

/// The link that one node's `routes` give for an address, unless that is on the same host.
#[inline]
pub(crate) fn route(routes: &[(u32, u32)], to: NodeId) -> Option<usize> {
    routes.binary_search_by_key(&(to as u32), |&(peer, _)| peer).ok().map(|found| routes[found].1 as usize)
}

/// Numbers the keys that it is given, in order of first sight.
struct Interner<K>(BTreeMap<K, usize>, Vec<K>);

impl<K: Ord + Clone> Interner<K> {
    fn new() -> Self {
        Self(BTreeMap::new(), Vec::new())
    }

    fn of(&mut self, key: K) -> usize {
        *self.0.entry(key).or_insert_with_key(|key| {
            self.1.push(key.clone());
            self.1.len() - 1
        })
    }
}

impl Cluster {
    pub fn new(scenario: &Scenario, plan: &Plan) -> Result<Self, ScenarioError> {
        let placement = scenario.place(&plan.graph)?;
        let ideal = Host::default();
        let host = |host| HostState::new(scenario.spec.hosts.get(placement.group(host)).unwrap_or(&ideal));
        let hosts = (0..placement.hosts().len()).map(host).collect();
        let mut cluster = Self {
            hosts,
            placement,
            links: Vec::new(),
            ends: Vec::new(),
            routes: Vec::new(),
            sensor_routes: Vec::new(),
            leaf_groups: Vec::new(),
        };
        let mut pairs = Interner::new();
        cluster.route_nodes(plan, &mut pairs);
        cluster.route_sensors(plan, &mut pairs);
        cluster.ends = pairs.1;
        let outages = cluster.apply_faults(scenario)?;
        cluster.build_links(scenario, outages)?;
        Ok(cluster)
    }

    /// The host of a node, or of the collector.
    pub fn host(&self, plan: &Plan, address: NodeId) -> usize {
        if address < plan.collector() { self.placement.host(address) } else { self.placement.output() }
    }

    pub fn link_name(&self, link: usize) -> String {
        let (from, to) = self.ends[link];
        format!("{} -> {}", self.placement.hosts()[from], self.placement.hosts()[to])
    }

    fn route_nodes(&mut self, plan: &Plan, pairs: &mut Interner<(usize, usize)>) {
        for node in 0..plan.collector() {
            let here = self.host(plan, node);
            let peers = plan.above(node).chain(plan.graph.children(node)).map(|edge| edge.node);
            let remote = peers.map(|peer| (peer, self.host(plan, peer))).filter(|&(_, there)| there != here);
            let mut routes: Routes =
                remote.map(|(peer, there)| (peer as u32, pairs.of((here, there)) as u32)).collect();
            routes.sort_unstable();
            self.routes.push(routes);
        }
    }

    fn route_sensors(&mut self, plan: &Plan, pairs: &mut Interner<(usize, usize)>) {
        let (mut sensor_routes, mut channels) = (Interner::new(), Vec::<Vec<usize>>::new());
        let mut leaf_groups = BTreeMap::<Vec<usize>, Vec<NodeId>>::new();
        for &leaf in &plan.leaves {
            let (here, mut needs) = (self.host(plan, leaf), Vec::new());
            for &channel in &plan.graph.nodes()[leaf].channels {
                if let Some(there) = self.placement.sensor(channel).filter(|&there| there != here) {
                    let route = sensor_routes.of(pairs.of((there, here)));
                    channels.resize_with(sensor_routes.1.len(), Vec::new);
                    channels[route].push(channel);
                    needs.push(route);
                }
            }
            needs.sort_unstable();
            needs.dedup();
            leaf_groups.entry(needs).or_default().push(leaf);
        }
        let route = |(link, channels)| SensorRoute { link, columns: ColumnSubset::of_channels(plan, channels) };
        self.sensor_routes = sensor_routes.1.into_iter().zip(channels).map(route).collect();
        self.leaf_groups =
            leaf_groups.into_iter().map(|(sensor_routes, leaves)| LeafGroup { sensor_routes, leaves }).collect();
    }

    /// The last entry of the scenario that names a pair of hosts describes their link.
    fn build_links(&mut self, scenario: &Scenario, outages: Vec<Outages>) -> Result<(), ScenarioError> {
        let mut described = Vec::new();
        for (index, spec) in scenario.spec.links.iter().enumerate() {
            described.push((self.between(&format!("links.{index}"), &spec.between)?, spec, Delay::new(spec)));
        }
        let ideal = (&Link::default(), &Delay::Constant(0));
        for (link, (&(from, to), outages)) in self.ends.iter().zip(outages).enumerate() {
            let found = described.iter().rfind(|(joins, ..)| joins(from, to));
            let (spec, delay) = found.map_or(ideal, |(_, spec, delay)| (spec, delay));
            self.links.push(LinkState::new(spec, delay, outages, scenario.seed(), &self.link_name(link)));
        }
        Ok(())
    }

    /// Sets the times at which hosts are slow or down, and returns what the faults do to each link.
    fn apply_faults(&mut self, scenario: &Scenario) -> Result<Vec<Outages>, ScenarioError> {
        let mut partitions = vec![Vec::new(); self.ends.len()];
        for (index, fault) in scenario.spec.faults.iter().enumerate() {
            let place = format!("faults.{index}");
            if let Some(ends) = &fault.partition {
                let joins = self.between(&place, ends)?;
                let affected = partitions.iter_mut().zip(&self.ends).filter(|&(_, &(from, to))| joins(from, to));
                affected.for_each(|(partitions, _)| partitions.extend(fault.window()));
            }
            for word in fault.crash.iter().chain(&fault.slow) {
                for host in self.named(&place, word)? {
                    match fault.factor {
                        Some(factor) => self.hosts[host].slow.extend(fault.window().map(|window| (window, factor))),
                        None => self.hosts[host].down.extend(fault.window()),
                    }
                }
            }
        }
        let down = |host: usize| self.hosts[host].down.clone();
        let outages =
            |(partitions, &(from, to))| Outages { partitions, sender_down: down(from), receiver_down: down(to) };
        Ok(partitions.into_iter().zip(&self.ends).map(outages).collect())
    }

    /// Whether a link, in either direction, joins the hosts that two words stand for.
    fn between(&self, place: &str, ends: &[String; 2]) -> Result<impl Fn(usize, usize) -> bool + use<>, ScenarioError> {
        let (one, other) = (self.named(place, &ends[0])?, self.named(place, &ends[1])?);
        let leads = move |from, to| one.binary_search(&from).is_ok() && other.binary_search(&to).is_ok();
        Ok(move |from, to| leads(from, to) || leads(to, from))
    }

    /// The hosts that a word stands for: a group, one host, or a pattern.
    fn named(&self, place: &str, word: &str) -> Result<Vec<usize>, ScenarioError> {
        let names = || self.placement.hosts().iter().map(String::as_str);
        let groups = (0..self.hosts.len()).map(|host| self.placement.group(host));
        let found = matching_names(word, groups).or_else(|| matching_names(word, names()));
        found.map(|(_, hosts)| hosts).ok_or_else(|| PlacementError::unknown(place, "host", word, names()).into())
    }
}
