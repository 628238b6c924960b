//! The hosts and links that a scenario gives one graph.

use std::collections::BTreeMap;
use std::ops::Range;

use smallvec::SmallVec;

use super::delay::Delay;
use super::host::{Clock, HostState};
use super::link::{LinkState, Outages, Usage};
use super::medium::{Medium, Owner};
use super::readings::{LeafGroup, Needs};
use super::routing::Router;
use crate::graph::{NodeId, Placement, PlacementError, matching_names};
use crate::runtime::wire::ColumnSubset;
use crate::runtime::{Nanos, Plan};
use crate::scenario::{Host, Link, Scenario, ScenarioError};

/// The hosts, and the links that this graph's messages need between them.
pub(crate) struct Cluster {
    pub placement: Placement,
    pub hosts: Vec<HostState>,
    pub links: Vec<LinkState>,
    /// The hosts that each link leads from and to.
    pub ends: Vec<(usize, usize)>,
    /// Whether the scenario declares each link. The others join hosts between which it has no path.
    pub declared: Vec<bool>,
    pub media: Vec<Medium>,
    pub routes: Vec<Routes>,
    pub(super) relayed: Vec<RelayedPath>,
    /// The different clocks by which sensors measure.
    pub(super) sensor_clocks: Vec<Clock>,
    pub(super) sensor_routes: Vec<SensorRoute>,
    pub(super) leaf_groups: Vec<LeafGroup>,
}

/// The way from one host to another.
#[derive(Clone, Copy)]
pub(crate) enum Path {
    /// One link.
    Direct(u32),
    /// A position in [`Cluster::relayed`].
    Relayed(u32),
}

/// A path through other hosts, each of which receives a whole message before it passes it on.
pub(super) struct RelayedPath {
    ends: (usize, usize),
    links: Vec<u32>,
    /// The partitions that name its two ends.
    pub partitions: Vec<Range<Nanos>>,
}

/// The tasks on other hosts that one node sends to and the path to each, in order of address.
pub(crate) type Routes = SmallVec<(u32, Path), 5>;

/// The part of each frame that goes from the sensors of one host to the leaves of another, or to its own.
pub(super) struct SensorRoute {
    pub clock: Clock,
    pub path: Option<Path>,
    pub channels: Vec<usize>,
    pub columns: ColumnSubset,
    /// Each group of leaves that waits for it, and its position among that group's routes.
    pub groups: Vec<(usize, usize)>,
}

/// The path that one node's `routes` give for an address, unless that is on the same host.
#[inline]
pub(crate) fn route(routes: &[(u32, Path)], to: NodeId) -> Option<Path> {
    routes.binary_search_by_key(&(to as u32), |&(peer, _)| peer).ok().map(|found| routes[found].1)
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

/// Numbers the links and paths between hosts as they are asked for.
struct PathBuilder {
    router: Router,
    links: Interner<(usize, usize)>,
    relayed: Vec<RelayedPath>,
    known: BTreeMap<(usize, usize), Path>,
}

impl PathBuilder {
    fn path(&mut self, from: usize, to: usize) -> Path {
        let relays = self.router.relays(from, to);
        if relays.is_empty() {
            return Path::Direct(self.links.of((from, to)) as u32);
        }
        *self.known.entry((from, to)).or_insert_with(|| {
            let hosts = [&[from], &relays[..], &[to]].concat();
            let links = hosts.windows(2).map(|pair| self.links.of((pair[0], pair[1])) as u32).collect();
            self.relayed.push(RelayedPath { ends: (from, to), links, partitions: Vec::new() });
            Path::Relayed(self.relayed.len() as u32 - 1)
        })
    }
}

impl Cluster {
    pub fn new(scenario: &Scenario, plan: &Plan) -> Result<Self, ScenarioError> {
        if let Some(entry) = scenario.spec.links.iter().position(|link| link.latency_file.is_some()) {
            return Err(ScenarioError::invalid(
                format!("links.{entry}"),
                "call Scenario::read_files for its latency_file",
            ));
        }
        let placement = scenario.place(&plan.graph)?;
        let ideal = Host::default();
        let host = |host| HostState::new(scenario.spec.hosts.get(placement.group(host)).unwrap_or(&ideal));
        let hosts = (0..placement.hosts().len()).map(host).collect();
        let (links, ends, declared, media, routes, relayed, sensor_clocks, sensor_routes, leaf_groups) =
            Default::default();
        let mut cluster = Self {
            placement,
            hosts,
            links,
            ends,
            declared,
            media,
            routes,
            relayed,
            sensor_clocks,
            sensor_routes,
            leaf_groups,
        };
        let entries = scenario.spec.links.iter().enumerate();
        let entries = entries.map(|(index, link)| cluster.named_pair(&format!("links.{index}"), &link.between));
        let router = Router::new(cluster.hosts.len(), &entries.collect::<Result<Vec<_>, _>>()?);
        let mut paths = PathBuilder { router, links: Interner::new(), relayed: Vec::new(), known: BTreeMap::new() };
        cluster.route_nodes(plan, &mut paths);
        cluster.route_sensors(plan, &mut paths);
        (cluster.ends, cluster.relayed) = (paths.links.1, paths.relayed);
        let outages = cluster.apply_faults(scenario)?;
        cluster.build_links(scenario, &paths.router, outages);
        Ok(cluster)
    }

    /// The host of a node, or of the collector.
    pub fn host(&self, plan: &Plan, address: NodeId) -> usize {
        if address < plan.collector() { self.placement.host(address) } else { self.placement.output() }
    }

    /// The links of a path, in order.
    pub fn hops<'a>(&'a self, path: &'a Path) -> &'a [u32] {
        match path {
            Path::Direct(link) => std::slice::from_ref(link),
            &Path::Relayed(index) => &self.relayed[index as usize].links,
        }
    }

    pub fn link_name(&self, link: usize) -> String {
        self.pair_name(self.ends[link])
    }

    pub fn pair_name(&self, (from, to): (usize, usize)) -> String {
        format!("{} -> {}", self.placement.hosts()[from], self.placement.hosts()[to])
    }

    fn route_nodes(&mut self, plan: &Plan, paths: &mut PathBuilder) {
        for node in 0..plan.collector() {
            let here = self.host(plan, node);
            let advised = if plan.sends_advice() { Some(plan.graph.children(node)) } else { None };
            let peers = plan.above(node).chain(advised.into_iter().flatten()).map(|edge| edge.node);
            let remote = peers.map(|peer| (peer, self.host(plan, peer))).filter(|&(_, there)| there != here);
            let mut routes: Routes = remote.map(|(peer, there)| (peer as u32, paths.path(here, there))).collect();
            routes.sort_unstable_by_key(|&(peer, _)| peer);
            self.routes.push(routes);
        }
    }

    fn route_sensors(&mut self, plan: &Plan, paths: &mut PathBuilder) {
        let mut clocks = Interner::new();
        for host in (0..plan.graph.channels().count()).filter_map(|channel| self.placement.sensor(channel)) {
            clocks.of(self.hosts[host].clock);
        }
        self.sensor_clocks = if clocks.1.is_empty() { vec![Clock::TRUE] } else { clocks.1 };

        let (mut pairs, mut channels) = (Interner::new(), Vec::<Vec<usize>>::new());
        let mut groups = BTreeMap::<Needs, Vec<NodeId>>::new();
        for &leaf in &plan.leaves {
            let (here, mut needs) = (self.host(plan, leaf), Needs::default());
            for &channel in &plan.graph.nodes()[leaf].channels {
                // Where clocks differ, even a host's own readings may come after the frame is fed.
                match self.placement.sensor(channel).filter(|&there| there != here || self.sensor_clocks.len() > 1) {
                    Some(there) => {
                        let route = pairs.of((there, here));
                        channels.resize_with(pairs.1.len(), Vec::new);
                        channels[route].push(channel);
                        needs.routes.push(route);
                    }
                    None => needs.has_local = true,
                }
            }
            needs.routes.sort_unstable();
            needs.routes.dedup();
            if needs.routes.len() + usize::from(needs.has_local) > 1 {
                // It leaves a tenth of the time for its own update and message.
                let above = plan.above(leaf).filter_map(|above| plan.patience(plan.height(above.node))).min();
                needs.deadline = above.map(|patience| (patience - patience / 10, self.hosts[here].clock));
            }
            groups.entry(needs).or_default().push(leaf);
        }
        for ((from, to), channels) in pairs.1.into_iter().zip(channels) {
            let (clock, path) = (self.hosts[from].clock, (from != to).then(|| paths.path(from, to)));
            let columns = ColumnSubset::of_channels(plan, channels.iter().copied());
            self.sensor_routes.push(SensorRoute { clock, path, channels, columns, groups: Vec::new() });
        }
        for (group, (needs, leaves)) in groups.into_iter().enumerate() {
            needs
                .routes
                .iter()
                .enumerate()
                .for_each(|(nth, &route)| self.sensor_routes[route].groups.push((group, nth)));
            self.leaf_groups.push(LeafGroup::new(needs, leaves));
        }
    }

    fn build_links(&mut self, scenario: &Scenario, router: &Router, outages: Vec<Outages>) {
        let delays: Vec<Delay> = scenario.spec.links.iter().map(Delay::new).collect();
        let (ideal, mut owners) = ((&Link::default(), &Delay::Constant(0)), Interner::new());
        for (link, (&(from, to), outages)) in self.ends.iter().zip(outages).enumerate() {
            let (end, mut usage) = (router.link(from, to), Usage::new());
            let (spec, delay) = end.map_or(ideal, |(entry, _)| (&scenario.spec.links[entry], &delays[entry]));
            if let Some((entry, side)) = end
                && let Some(bandwidth) = spec.return_bandwidth.filter(|_| side == 1).or(spec.bandwidth)
            {
                let nanos_per_byte = 8e9 / bandwidth.0;
                usage.push((
                    owners.of(if spec.shared { Owner::Channel { entry } } else { Owner::Link(link) }),
                    nanos_per_byte,
                ));
                usage.extend(
                    spec.duty_cycle
                        .map(|duty| (owners.of(Owner::DutyCycle { entry, host: from }), nanos_per_byte / duty)),
                );
            }
            self.declared.push(end.is_some());
            self.links.push(LinkState::new(spec, delay, usage, outages, scenario.seed(), &self.link_name(link)));
        }
        self.media = owners.1.into_iter().map(Medium::new).collect();
    }

    /// Sets the times at which hosts are slow or down, and returns what the faults do to each link.
    fn apply_faults(&mut self, scenario: &Scenario) -> Result<Vec<Outages>, ScenarioError> {
        let mut partitions = vec![Vec::new(); self.ends.len()];
        for (index, fault) in scenario.spec.faults.iter().enumerate() {
            let place = format!("faults.{index}");
            if let Some(ends) = &fault.partition {
                let [one, other] = self.named_pair(&place, ends)?;
                let leads = |from, to| one.binary_search(&from).is_ok() && other.binary_search(&to).is_ok();
                let paths = self.relayed.iter_mut().map(|path| (path.ends, &mut path.partitions));
                for ((from, to), windows) in self.ends.iter().copied().zip(&mut partitions).chain(paths) {
                    windows.extend(fault.window().filter(|_| leads(from, to) || leads(to, from)));
                }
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

    fn named_pair(&self, place: &str, [one, other]: &[String; 2]) -> Result<[Vec<usize>; 2], ScenarioError> {
        Ok([self.named(place, one)?, self.named(place, other)?])
    }

    /// The hosts that a word stands for: a group, one host, or a pattern.
    fn named(&self, place: &str, word: &str) -> Result<Vec<usize>, ScenarioError> {
        let names = || self.placement.hosts().iter().map(String::as_str);
        let groups = (0..self.hosts.len()).map(|host| self.placement.group(host));
        let found = matching_names(word, groups).or_else(|| matching_names(word, names()));
        found.map(|(_, hosts)| hosts).ok_or_else(|| PlacementError::unknown(place, "host", word, names()).into())
    }
}
