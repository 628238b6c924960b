use std::num::NonZeroUsize;

use serde::{Deserialize, Serialize};

use super::error::PlacementError;
use super::selector::{Precision, channel_groups, select_channels, select_nodes, sole_owners};
use crate::graph::dag::{Graph, NodeId};
use crate::stream::name_key;

/// What one host, or a group of like ones, claims.
#[derive(Default)]
pub(crate) struct HostGroup<'a> {
    pub nodes: &'a [String],
    pub sensors: &'a [String],
    pub output: bool,
    pub each: Option<Each>,
    pub count: Option<NonZeroUsize>,
}

/// What a group has one host for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Each {
    Channel,
    /// The channels that the default network relates to one another.
    Group,
    Node,
}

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
type Slot = (usize, usize);

impl Placement {
    /// The name of each host.
    pub fn hosts(&self) -> &[String] {
        &self.names
    }

    /// The host that a node runs on, or the output's for an address after the nodes.
    pub fn host(&self, address: NodeId) -> usize {
        self.nodes.get(address).copied().unwrap_or(self.output)
    }

    /// The host that measures one of the graph's channels, or `None` if each leaf gets it where that leaf is.
    pub fn sensor(&self, channel: usize) -> Option<usize> {
        self.sensors[channel]
    }

    /// The host that makes results from what the roots say.
    pub fn output(&self) -> usize {
        self.output
    }

    pub(crate) fn group(&self, host: usize) -> &str {
        &self.groups[host]
    }

    /// Without any `groups`, one host has everything. A sensor that no host claims is at the output if that `has_input`.
    pub fn new(groups: Vec<(&str, HostGroup<'_>)>, graph: &Graph, has_input: bool) -> Result<Self, PlacementError> {
        let all = ["all".into()];
        let groups =
            if groups.is_empty() { vec![("local", HostGroup { nodes: &all, ..HostGroup::default() })] } else { groups };
        let nodes = place_nodes(&groups, graph)?;
        let mut output = Claim::default();
        (0..groups.len())
            .filter(|&group| groups[group].1.output)
            .for_each(|group| output.raise(group, Precision::Name));
        // On one board of many, it would draw the messages of all the others back over their links.
        let roots = [graph.main_root()].into_iter().chain(graph.roots().iter().copied()).map(|root| nodes[root]);
        let beside = roots.min_by_key(|&(group, _)| groups[group].1.each.is_some()).unwrap_or_default();
        let output = output.settle(&groups, || "the output".into())?.map_or(beside, |group| (group, 0));
        let sensors = place_sensors(&groups, graph, &nodes, has_input.then_some(output))?;

        let single = (0..groups.len()).filter(|&group| groups[group].1.each.is_none()).map(|group| (group, 0));
        let mut slots: Vec<Slot> = nodes.iter().chain(sensors.iter().flatten()).copied().chain(single).collect();
        slots.sort_unstable();
        slots.dedup();
        let name = |&(group, member): &Slot| match groups[group] {
            (name, HostGroup { each: Some(Each::Channel), .. }) => {
                format!("{name}/{}", name_key(&graph.channels().names()[member]))
            }
            (name, HostGroup { each: Some(Each::Node), .. }) => format!("{name}/{}", graph.nodes()[member].name),
            (name, HostGroup { count: Some(_), .. } | HostGroup { each: Some(Each::Group), .. }) => {
                format!("{name}/{member}")
            }
            (name, _) => name.into(),
        };
        let host = |slot: Slot| slots.partition_point(|&other| other < slot);
        Ok(Self {
            names: slots.iter().map(name).collect(),
            groups: slots.iter().map(|&(group, _)| groups[group].0.into()).collect(),
            output: host(output),
            nodes: nodes.into_iter().map(host).collect(),
            sensors: sensors.into_iter().map(|slot| slot.map(host)).collect(),
        })
    }
}

fn place_nodes(groups: &[(&str, HostGroup<'_>)], graph: &Graph) -> Result<Vec<Slot>, PlacementError> {
    let (related, mut claims) = (channel_groups(graph), vec![Claim::default(); graph.nodes().len()]);
    let (sole, sole_group) = (sole_owners(graph, Some), sole_owners(graph, |channel| *related.get(channel)?));
    for (group, (name, spec)) in groups.iter().enumerate() {
        let (place, by_channel) = (format!("hosts.{name}"), spec.each == Some(Each::Channel));
        if by_channel && graph.channels().names().is_empty() {
            let problem = "an image has no channels; use each = \"node\" or count".into();
            return Err(PlacementError::Invalid { place, problem });
        }
        let by_group = spec.each == Some(Each::Group);
        if by_group && (related.is_empty() || related.contains(&None)) {
            let problem = "only the default network over named channels has groups; use each = \"channel\"".into();
            return Err(PlacementError::Invalid { place, problem });
        }
        for word in spec.nodes {
            let (precision, nodes) = select_nodes(graph, &place, word)?;
            let fits = |&node: &NodeId| !(by_channel && sole[node].is_none() || by_group && sole_group[node].is_none());
            nodes.into_iter().filter(fits).for_each(|node| claims[node].raise(group, precision));
        }
    }
    let mut sizes = vec![0; groups.len()];
    let mut ranks = Vec::with_capacity(claims.len());
    for (claim, spec) in claims.iter().zip(graph.nodes()) {
        let group = claim.settle(groups, || format!("node {}", spec.name))?;
        let group = group.ok_or_else(|| PlacementError::Unplaced { node: spec.name.clone() })?;
        ranks.push((group, sizes[group]));
        sizes[group] += 1;
    }
    let slot = |(node, (group, rank)): (NodeId, (usize, usize))| match groups[group].1 {
        HostGroup { each: Some(Each::Channel), .. } => (group, sole[node].unwrap_or(0)),
        HostGroup { each: Some(Each::Group), .. } => (group, sole_group[node].unwrap_or(0)),
        HostGroup { each: Some(Each::Node), .. } => (group, node),
        HostGroup { count, .. } => (group, rank * count.map_or(1, usize::from).min(sizes[group]) / sizes[group]),
    };
    Ok(ranks.into_iter().enumerate().map(slot).collect())
}

/// A sensor that no host claims sits at the `input`, or else with the first leaf that reads nothing else.
fn place_sensors(
    groups: &[(&str, HostGroup<'_>)],
    graph: &Graph,
    nodes: &[Slot],
    input: Option<Slot>,
) -> Result<Vec<Option<Slot>>, PlacementError> {
    let mut claims = vec![Claim::default(); graph.channels().count()];
    for (group, (name, spec)) in groups.iter().enumerate() {
        for word in spec.sensors {
            let (precision, channels) = select_channels(graph, &format!("hosts.{name}"), word)?;
            channels.into_iter().for_each(|channel| claims[channel].raise(group, precision));
        }
    }
    let (related, mut slots) = (channel_groups(graph), Vec::with_capacity(claims.len()));
    for (channel, claim) in claims.iter().enumerate() {
        let name =
            || graph.channels().names().get(channel).map_or("the camera".into(), |name| format!("sensor {name}"));
        let slot = |group: usize| match groups[group].1.each {
            Some(Each::Group) => (group, related[channel].unwrap_or(0)),
            Some(_) => (group, channel),
            None => (group, 0),
        };
        slots.push(claim.settle(groups, name)?.map(slot).or(input));
    }
    for (node, &slot) in graph.nodes().iter().zip(nodes) {
        if let [channel] = node.channels[..] {
            slots[channel].get_or_insert(slot);
        }
    }
    Ok(slots)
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

    fn settle(
        &self,
        groups: &[(&str, HostGroup<'_>)],
        what: impl Fn() -> String,
    ) -> Result<Option<usize>, PlacementError> {
        let holder = self.best.map(|(_, group)| group);
        match holder.zip(self.rival).map(|(first, second)| (groups[first].0.into(), groups[second].0.into())) {
            Some((first, second)) => Err(PlacementError::Contested { what: what(), first, second }),
            None => Ok(holder),
        }
    }
}
