//! A scenario laid out for one graph.

use std::collections::BTreeMap;

use smallvec::SmallVec;

use super::delay::Delay;
use super::host::Host;
use super::link::{Cuts, Link};
use super::scenario::{HostSpec, LinkSpec};
use super::{Scenario, ScenarioError};
use crate::graph::{NodeId, Placement, PlacementError, matching_names};
use crate::runtime::Plan;
use crate::runtime::wire::ColumnSubset;

/// The hosts, and the links that this graph's messages need between them.
pub(super) struct Site {
    pub placement: Placement,
    pub hosts: Vec<Host>,
    pub links: Vec<Link>,
    /// The hosts that each link leads from and to.
    pub ends: Vec<(usize, usize)>,
    pub routes: Vec<Routes>,
    pub parcels: Vec<Parcel>,
    pub audiences: Vec<Sinks>,
}

/// The tasks on other hosts that one node sends to and the link to each, in order of address.
pub(super) type Routes = SmallVec<[(u32, u32); 5]>;

/// The part of each frame that goes from the sensors of one host to the leaves of another.
pub(super) struct Parcel {
    pub link: usize,
    pub cut: ColumnSubset,
}

/// Leaves on one host that have a frame once the same parcels are all there.
pub(super) struct Sinks {
    pub parcels: Vec<usize>,
    pub leaves: Vec<NodeId>,
}

/// The link that one node's `routes` give for an address, unless that is on the same host.
#[inline]
pub(super) fn route(routes: &[(u32, u32)], to: NodeId) -> Option<usize> {
    routes.binary_search_by_key(&(to as u32), |&(peer, _)| peer).ok().map(|found| routes[found].1 as usize)
}

/// Numbers the keys that it is given, in order of first sight.
struct Numbering<K>(BTreeMap<K, usize>, Vec<K>);

impl<K: Ord + Clone> Numbering<K> {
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

impl Site {
    pub fn new(scenario: &Scenario, plan: &Plan) -> Result<Self, ScenarioError> {
        let placement = scenario.place(&plan.graph)?;
        let ideal = HostSpec::default();
        let host = |host| Host::new(scenario.spec.hosts.get(placement.group(host)).unwrap_or(&ideal));
        let hosts = (0..placement.hosts().len()).map(host).collect();
        let mut site = Self {
            hosts,
            placement,
            links: Vec::new(),
            ends: Vec::new(),
            routes: Vec::new(),
            parcels: Vec::new(),
            audiences: Vec::new(),
        };
        let mut pairs = Numbering::new();
        site.route_nodes(plan, &mut pairs);
        site.route_sensors(plan, &mut pairs);
        site.ends = pairs.1;
        let cuts = site.plan_faults(scenario)?;
        site.lay_links(scenario, cuts)?;
        Ok(site)
    }

    /// The host of a node, or of the collector.
    pub fn host(&self, plan: &Plan, address: NodeId) -> usize {
        if address < plan.collector() { self.placement.host(address) } else { self.placement.output() }
    }

    pub fn link_name(&self, link: usize) -> String {
        let (from, to) = self.ends[link];
        format!("{} -> {}", self.placement.hosts()[from], self.placement.hosts()[to])
    }

    fn route_nodes(&mut self, plan: &Plan, pairs: &mut Numbering<(usize, usize)>) {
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

    fn route_sensors(&mut self, plan: &Plan, pairs: &mut Numbering<(usize, usize)>) {
        let (mut parcels, mut channels) = (Numbering::new(), Vec::<Vec<usize>>::new());
        let mut audiences = BTreeMap::<Vec<usize>, Vec<NodeId>>::new();
        for &leaf in &plan.leaves {
            let (here, mut needs) = (self.host(plan, leaf), Vec::new());
            for &channel in &plan.graph.nodes()[leaf].channels {
                if let Some(there) = self.placement.sensor(channel).filter(|&there| there != here) {
                    let parcel = parcels.of(pairs.of((there, here)));
                    channels.resize_with(parcels.1.len(), Vec::new);
                    channels[parcel].push(channel);
                    needs.push(parcel);
                }
            }
            needs.sort_unstable();
            needs.dedup();
            audiences.entry(needs).or_default().push(leaf);
        }
        let parcel = |(link, channels)| Parcel { link, cut: ColumnSubset::of_channels(plan, channels) };
        self.parcels = parcels.1.into_iter().zip(channels).map(parcel).collect();
        self.audiences = audiences.into_iter().map(|(parcels, leaves)| Sinks { parcels, leaves }).collect();
    }

    /// The last entry of the scenario that names a pair of hosts describes their link.
    fn lay_links(&mut self, scenario: &Scenario, cuts: Vec<Cuts>) -> Result<(), ScenarioError> {
        let mut described = Vec::new();
        for (index, spec) in scenario.spec.links.iter().enumerate() {
            described.push((self.between(&format!("links.{index}"), &spec.between)?, spec, Delay::new(spec)));
        }
        let ideal = (&LinkSpec::default(), &Delay::Constant(0));
        for (link, (&(from, to), cuts)) in self.ends.iter().zip(cuts).enumerate() {
            let found = described.iter().rfind(|(joins, ..)| joins(from, to));
            let (spec, delay) = found.map_or(ideal, |(_, spec, delay)| (spec, delay));
            self.links.push(Link::new(spec, delay, cuts, scenario.seed(), &self.link_name(link)));
        }
        Ok(())
    }

    /// Tells the hosts when they are slow or down, and returns what the faults do to each link.
    fn plan_faults(&mut self, scenario: &Scenario) -> Result<Vec<Cuts>, ScenarioError> {
        let mut partitions = vec![Vec::new(); self.ends.len()];
        for (index, fault) in scenario.spec.faults.iter().enumerate() {
            let place = format!("faults.{index}");
            if let Some(ends) = &fault.partition {
                let joins = self.between(&place, ends)?;
                let cut = partitions.iter_mut().zip(&self.ends).filter(|&(_, &(from, to))| joins(from, to));
                cut.for_each(|(partitions, _)| partitions.extend(fault.window()));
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
        let cuts = |(partitions, &(from, to))| Cuts { partitions, sender_down: down(from), receiver_down: down(to) };
        Ok(partitions.into_iter().zip(&self.ends).map(cuts).collect())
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
