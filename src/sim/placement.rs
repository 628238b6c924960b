use std::collections::BTreeMap;

use super::ScenarioError;
use super::scenario::{Each, HostSpec};
use super::selector::{self, Precision};
use crate::topology::{Graph, NodeId, key};

/// The host of every node and sensor of one graph. Hosts are numbered from 0.
pub(crate) struct Placement {
    names: Vec<String>,
    /// The scenario's table for each host.
    groups: Vec<String>,
    nodes: Vec<usize>,
    sensors: Vec<Option<usize>>,
    output: usize,
}

/// A group's position in the scenario, and a member of that group.
type Seat = (usize, usize);

impl Placement {
    /// The name of each host.
    pub fn hosts(&self) -> &[String] {
        &self.names
    }

    /// The host that a node runs on.
    pub fn host(&self, node: NodeId) -> usize {
        self.nodes[node]
    }

    /// The host that measures one of the graph's channels, or `None` if each leaf gets it where that leaf is.
    pub fn sensor(&self, channel: usize) -> Option<usize> {
        self.sensors[channel]
    }

    /// The host that makes results from what the roots say.
    pub fn output(&self) -> usize {
        self.output
    }

    pub(super) fn group(&self, host: usize) -> &str {
        &self.groups[host]
    }

    pub(super) fn new(specs: &BTreeMap<String, HostSpec>, graph: &Graph) -> Result<Self, ScenarioError> {
        let local = HostSpec { nodes: vec!["all".into()], ..HostSpec::default() };
        let mut groups: Vec<(&str, &HostSpec)> = specs.iter().map(|(name, spec)| (name.as_str(), spec)).collect();
        if groups.is_empty() {
            groups.push(("local", &local));
        }
        let nodes = seat_nodes(&groups, graph)?;
        let sensors = seat_sensors(&groups, graph, &nodes)?;
        let mut output = Claim::default();
        (0..groups.len())
            .filter(|&group| groups[group].1.output)
            .for_each(|group| output.raise(group, Precision::Name));
        let output =
            output.settle(&groups, || "the output".into())?.map_or(nodes[graph.roots()[0]], |group| (group, 0));

        let single = (0..groups.len()).filter(|&group| groups[group].1.each.is_none()).map(|group| (group, 0));
        let mut seats: Vec<Seat> = nodes.iter().chain(sensors.iter().flatten()).copied().chain(single).collect();
        seats.sort_unstable();
        seats.dedup();
        let name = |&(group, member): &Seat| match groups[group] {
            (name, HostSpec { each: Some(Each::Channel), .. }) => {
                format!("{name}/{}", key(&graph.channels().names()[member]))
            }
            (name, HostSpec { each: Some(Each::Node), .. }) => format!("{name}/{}", graph.nodes()[member].name),
            (name, HostSpec { count: Some(_), .. }) => format!("{name}/{member}"),
            (name, _) => name.into(),
        };
        let host = |seat: Seat| seats.partition_point(|&other| other < seat);
        Ok(Self {
            names: seats.iter().map(name).collect(),
            groups: seats.iter().map(|&(group, _)| groups[group].0.into()).collect(),
            output: host(output),
            nodes: nodes.into_iter().map(host).collect(),
            sensors: sensors.into_iter().map(|seat| seat.map(host)).collect(),
        })
    }
}

fn seat_nodes(groups: &[(&str, &HostSpec)], graph: &Graph) -> Result<Vec<Seat>, ScenarioError> {
    let (sole, mut claims) = (selector::sole_channels(graph), vec![Claim::default(); graph.nodes().len()]);
    for (group, (name, spec)) in groups.iter().enumerate() {
        let (place, by_channel) = (format!("hosts.{name}"), spec.each == Some(Each::Channel));
        if by_channel && graph.channels().names().is_empty() {
            return Err(ScenarioError::invalid(place, "an image has no channels; use each = \"node\" or count"));
        }
        for word in &spec.nodes {
            let (precision, nodes) = selector::nodes(graph, &place, word)?;
            let fits = |&node: &NodeId| !by_channel || sole[node].is_some();
            nodes.into_iter().filter(fits).for_each(|node| claims[node].raise(group, precision));
        }
    }
    let mut sizes = vec![0; groups.len()];
    let mut ranks = Vec::with_capacity(claims.len());
    for (claim, spec) in claims.iter().zip(graph.nodes()) {
        let group = claim.settle(groups, || format!("node {}", spec.name))?;
        let group = group.ok_or_else(|| ScenarioError::Unplaced { node: spec.name.clone() })?;
        ranks.push((group, sizes[group]));
        sizes[group] += 1;
    }
    let seat = |(node, (group, rank)): (NodeId, (usize, usize))| match groups[group].1 {
        HostSpec { each: Some(Each::Channel), .. } => (group, sole[node].unwrap_or(0)),
        HostSpec { each: Some(Each::Node), .. } => (group, node),
        HostSpec { count, .. } => (group, rank * count.map_or(1, usize::from).min(sizes[group]) / sizes[group]),
    };
    Ok(ranks.into_iter().enumerate().map(seat).collect())
}

/// A sensor that no host claims sits with the first leaf that reads nothing else.
fn seat_sensors(
    groups: &[(&str, &HostSpec)],
    graph: &Graph,
    nodes: &[Seat],
) -> Result<Vec<Option<Seat>>, ScenarioError> {
    let mut claims = vec![Claim::default(); graph.channels().count()];
    for (group, (name, spec)) in groups.iter().enumerate() {
        for word in &spec.sensors {
            let (precision, channels) = selector::channels(graph, &format!("hosts.{name}"), word)?;
            channels.into_iter().for_each(|channel| claims[channel].raise(group, precision));
        }
    }
    let mut seats = Vec::with_capacity(claims.len());
    for (channel, claim) in claims.iter().enumerate() {
        let name =
            || graph.channels().names().get(channel).map_or("the camera".into(), |name| format!("sensor {name}"));
        let seat = |group: usize| (group, if groups[group].1.each.is_some() { channel } else { 0 });
        seats.push(claim.settle(groups, name)?.map(seat));
    }
    for (node, &seat) in graph.nodes().iter().zip(nodes) {
        if let [channel] = node.channels[..] {
            seats[channel].get_or_insert(seat);
        }
    }
    Ok(seats)
}

/// The groups with the best claim so far to one node or sensor.
#[derive(Clone, Copy, Default)]
struct Claim {
    best: Option<(Precision, usize)>,
    rival: Option<usize>,
}

impl Claim {
    fn raise(&mut self, group: usize, precision: Precision) {
        match self.best {
            Some((best, holder)) if best == precision && holder != group => self.rival = Some(group),
            Some((best, _)) if best >= precision => {}
            _ => *self = Self { best: Some((precision, group)), rival: None },
        }
    }

    fn settle(&self, groups: &[(&str, &HostSpec)], what: impl Fn() -> String) -> Result<Option<usize>, ScenarioError> {
        let holder = self.best.map(|(_, group)| group);
        match holder.zip(self.rival).map(|(first, second)| (groups[first].0.into(), groups[second].0.into())) {
            Some((first, second)) => Err(ScenarioError::Contested { what: what(), first, second }),
            None => Ok(holder),
        }
    }
}
