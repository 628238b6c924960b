use super::hierarchy::crown;
use super::{NodeSpec, View, key};
use crate::model::Settings;

/// The default network over some of the channels in `names`, which come sorted by [`key`]. `raw` asks for classic leaves.
///
/// Children are positions in the list that is returned, and no node is named like one over other channels.
pub(crate) fn sensors(names: &[String], channels: std::ops::Range<usize>, raw: bool) -> Vec<NodeSpec> {
    let view = if raw { View::Raw } else { View::Level };
    let leaf = |channel: usize| {
        NodeSpec::leaf(format!("{}/level", key(&names[channel])), vec![channel], view, Settings::default())
    };
    crown(channels.clone().map(leaf).collect(), names, channels, raw)
}
