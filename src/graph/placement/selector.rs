//! The words by which a host claims nodes and sensors.

use wildmatch::WildMatch;

use super::error::PlacementError;
use crate::graph::dag::{Graph, NodeId};
use crate::kinds::View;
use crate::stream::name_key;

/// Where two hosts claim the same thing, the narrower claim wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Precision {
    Rest,
    Layer,
    Pattern,
    Name,
}

/// The positions that a word stands for, and how narrow it is.
type Selection = (Precision, Vec<usize>);

/// The nodes that one entry of a host's `nodes` stands for.
pub(crate) fn select_nodes(graph: &Graph, place: &str, word: &str) -> Result<Selection, PlacementError> {
    let those = |wanted: &dyn Fn(NodeId) -> bool| (0..graph.nodes().len()).filter(|&node| wanted(node)).collect();
    let names = || graph.nodes().iter().map(|node| node.name.as_str());
    let named =
        |word| matching_names(word, names()).ok_or_else(|| PlacementError::unknown(place, "node", word, names()));
    Ok(match word.split_once(' ').unwrap_or((word, "")) {
        ("rest" | "all", "") => (Precision::Rest, those(&|_| true)),
        ("leaves", "") => (Precision::Layer, those(&|node| graph.layer(node) == 0)),
        ("upper", "") => (Precision::Layer, those(&|node| graph.layer(node) > 0)),
        ("root", "") => (Precision::Name, vec![graph.main_root()]),
        ("layer", number) => match number.parse::<usize>() {
            Ok(layer) if layer < graph.layers() => (Precision::Layer, those(&|node| graph.layer(node) == layer)),
            _ => {
                let problem = format!("there is no {word:?}; layers go from 0 to {}", graph.layers() - 1);
                return Err(PlacementError::Invalid { place: place.into(), problem });
            }
        },
        ("channel", pattern) if !pattern.is_empty() => {
            let (chosen, mut within) = (select_channels(graph, place, pattern)?.1, Vec::<bool>::new());
            for node in graph.nodes() {
                let reads_chosen = node.channels.iter().all(|channel| chosen.binary_search(channel).is_ok());
                within.push(reads_chosen && node.children.iter().all(|&child| within[child]));
            }
            (Precision::Pattern, those(&|node| within[node]))
        }
        ("under", pattern) if !pattern.is_empty() => {
            (Precision::Pattern, named(pattern)?.1.into_iter().flat_map(|top| graph.subtree(top)).collect())
        }
        _ => named(word)?,
    })
}

/// The channels that one entry of a host's `sensors` stands for.
pub(crate) fn select_channels(graph: &Graph, place: &str, word: &str) -> Result<Selection, PlacementError> {
    let names = || graph.channels().names().iter().map(String::as_str);
    match word {
        "rest" | "all" => Ok((Precision::Rest, (0..graph.channels().count()).collect())),
        _ => matching_names(word, names()).ok_or_else(|| PlacementError::unknown(place, "channel", word, names())),
    }
}

/// The names that fit a pattern, in which `*` is any text and `?` any character. Like channels, they ignore letter case.
pub(crate) fn matching_names<'a>(pattern: &str, names: impl Iterator<Item = &'a str>) -> Option<Selection> {
    let precision = if pattern.contains(['*', '?']) { Precision::Pattern } else { Precision::Name };
    let pattern = WildMatch::new(&name_key(pattern));
    let found: Vec<usize> =
        names.enumerate().filter(|(_, name)| pattern.matches(&name_key(name))).map(|(i, _)| i).collect();
    (!found.is_empty()).then_some((precision, found))
}

/// For each channel, the number of the first group that relates it to others.
pub(crate) fn channel_groups(graph: &Graph) -> Vec<Option<usize>> {
    let mut groups = vec![None; graph.channels().names().len()];
    for (group, leaf) in graph.nodes().iter().filter(|node| node.view == View::RESIDUALS).enumerate() {
        for &channel in &leaf.channels {
            groups.get_mut(channel).map(|known| known.get_or_insert(group));
        }
    }
    groups
}

/// For each node, the `owner` of the channels that it depends on, if they all have the same.
pub(crate) fn sole_owners(graph: &Graph, owner: impl Fn(usize) -> Option<usize>) -> Vec<Option<usize>> {
    let mut sole: Vec<Option<usize>> = Vec::with_capacity(graph.nodes().len());
    for node in graph.nodes() {
        let mut below = node.channels.iter().copied().map(&owner).chain(node.children.iter().map(|&child| sole[child]));
        let first = below.next().flatten();
        let only = first.filter(|_| below.all(|other| other == first));
        sole.push(only);
    }
    sole
}
