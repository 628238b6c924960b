//! The hosts and links that a scenario gives one graph.

use std::collections::BTreeMap;

use super::delay::Delay;
use super::host::{Clock, HostState};
use super::link::{LinkState, Outages, Usage};
use super::medium::{Medium, Owner};
use super::paths::{Connection, Interner, Path, PathBuilder, RelayedPath, Routes};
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
    pub(super) connections: Vec<Connection>,
    /// The different clocks by which sensors measure.
    pub(super) sensor_clocks: Vec<Clock>,
    pub(super) sensor_routes: Vec<SensorRoute>,
    pub(super) leaf_groups: Vec<LeafGroup>,
}

/// The part of each frame that goes from the sensors of one host to the leaves of another, or to its own.
pub(super) struct SensorRoute {
    pub clock: Clock,
    /// For how long the sensors' host holds readings.
    pub hold: Nanos,
    /// Among workers readings go through the run, which takes a second path.
    pub paths: [Option<Path>; 2],
    pub channels: Vec<usize>,
    pub columns: ColumnSubset,
    /// Each group of leaves that waits for it, and its position among that group's routes.
    pub groups: Vec<(usize, usize)>,
}

impl Cluster {
    pub fn new(scenario: &Scenario, plan: &Plan, placement: Placement) -> Result<Self, ScenarioError> {
        if let Some(entry) = scenario.spec.links.iter().position(|link| link.latency_file.is_some()) {
            return Err(ScenarioError::invalid(
                format!("links.{entry}"),
                "call Scenario::read_files for its latency_file",
            ));
        }
        let has_workers = scenario.spec.transport.is_some();
        if has_workers && !scenario.names_output() {
            return Err(ScenarioError::invalid("transport", "give the host of the run `output = true`"));
        }
        let ideal = Host::default();
        let host = |host| HostState::new(scenario.spec.hosts.get(placement.group(host)).unwrap_or(&ideal));
        let hosts = (0..placement.hosts().len()).map(host).collect();
        let (links, ends, declared, media, routes, relayed, connections, sensor_clocks, sensor_routes, leaf_groups) =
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
            connections,
            sensor_clocks,
            sensor_routes,
            leaf_groups,
        };
        let entries = scenario.spec.links.iter().enumerate();
        let entries = entries.map(|(index, link)| cluster.named_pair(&format!("links.{index}"), &link.between));
        let router = Router::new(cluster.hosts.len(), &entries.collect::<Result<Vec<_>, _>>()?);
        let mut paths = PathBuilder::new(router, has_workers, cluster.hosts.iter().map(|host| host.hold > 0).collect());
        cluster.route_nodes(plan, &mut paths, has_workers);
        cluster.route_sensors(plan, &mut paths, has_workers);
        (cluster.ends, cluster.relayed, cluster.connections) = (paths.links.1, paths.relayed, paths.connections);
        if let Some(&(from, to)) = cluster.ends.iter().find(|&&(from, to)| paths.router.is_broken(from, to)) {
            let [from, to] = [from, to].map(|host| &cluster.placement.hosts()[host]);
            let problem = format!("there is no route from {from} to {to}: both have links, but no path joins them");
            return Err(ScenarioError::invalid("links", problem));
        }
        let outages = cluster.apply_faults(scenario)?;
        cluster.build_links(scenario, &paths.router, outages);
        Ok(cluster)
    }

    /// The host of a node, or of the collector.
    pub fn host(&self, address: NodeId) -> usize {
        self.placement.host(address)
    }

    /// The links of a path, in order.
    pub fn hops<'a>(&'a self, path: &'a Path) -> &'a [u32] {
        match path {
            Path::Direct(link) => std::slice::from_ref(link),
            &Path::Relayed(index) => &self.relayed[index as usize].links,
            &Path::Connection(index) => self.hops(&self.connections[index as usize].path),
        }
    }

    pub fn link_name(&self, link: usize) -> String {
        self.pair_name(self.ends[link])
    }

    pub fn pair_name(&self, (from, to): (usize, usize)) -> String {
        format!("{} -> {}", self.placement.hosts()[from], self.placement.hosts()[to])
    }

    /// Workers also send their parts of snapshots to the collector.
    fn route_nodes(&mut self, plan: &Plan, paths: &mut PathBuilder, has_workers: bool) {
        for node in 0..plan.collector() {
            let here = self.host(node);
            let advised = plan.graph.children(node).filter(|child| plan.is_advised(child.node));
            let peers =
                plan.above(node).chain(advised).map(|edge| edge.node).chain(has_workers.then(|| plan.collector()));
            let remote = peers.map(|peer| (peer, self.host(peer))).filter(|&(_, there)| there != here);
            let mut routes: Routes = remote.map(|(peer, there)| (peer as u32, paths.path(here, there))).collect();
            routes.sort_unstable_by_key(|&(peer, _)| peer);
            self.routes.push(routes);
        }
    }

    fn route_sensors(&mut self, plan: &Plan, paths: &mut PathBuilder, has_workers: bool) {
        let mut clocks = Interner::new();
        for host in (0..plan.graph.channels().count()).filter_map(|channel| self.placement.sensor(channel)) {
            clocks.of(self.hosts[host].clock);
        }
        self.sensor_clocks = if clocks.1.is_empty() { vec![Clock::TRUE] } else { clocks.1 };

        // Where clocks differ, or readings go through a run, even a host's own may come after the frame is fed.
        let is_never_local = has_workers || self.sensor_clocks.len() > 1;
        let (mut pairs, mut channels) = (Interner::new(), Vec::<Vec<usize>>::new());
        let mut groups = BTreeMap::<Needs, Vec<NodeId>>::new();
        for &leaf in &plan.leaves {
            let (here, mut needs) = (self.host(leaf), Needs::default());
            for &channel in &plan.graph.nodes()[leaf].channels {
                match self.placement.sensor(channel).filter(|&there| there != here || is_never_local) {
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
                let above = plan.above(leaf).filter_map(|above| plan.deadline(above.node)).min();
                needs.deadline = above.map(|patience| {
                    ((patience - patience / 10).saturating_add(plan.holds.below(leaf)), self.hosts[here].clock)
                });
            }
            groups.entry(needs).or_default().push(leaf);
        }
        for ((from, to), channels) in pairs.1.into_iter().zip(channels) {
            let via = if has_workers { self.placement.output() } else { to };
            let paths = [(from, via), (via, to)].map(|(from, to)| (from != to).then(|| paths.path(from, to)));
            let (clock, hold) =
                (self.hosts[from].clock, if has_workers || from == to { 0 } else { self.hosts[from].hold });
            let columns = ColumnSubset::of_channels(plan, channels.iter().copied());
            self.sensor_routes.push(SensorRoute { clock, hold, paths, channels, columns, groups: Vec::new() });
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
