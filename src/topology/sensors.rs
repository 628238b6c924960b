//! The default network over named channels.

use std::ops::Range;

use super::hierarchy::crown;
use super::view::{Level, Relations};
use super::{NodeSpec, View, key};
use crate::model::Settings;

/// The default network over some of the channels in `names`, which come sorted by [`key`]. `raw` asks for classic leaves.
///
/// Children are positions in the list that is returned, and no node is named like one over other channels.
pub(crate) fn sensors(names: &[String], channels: Range<usize>, raw: bool) -> Vec<NodeSpec> {
    let (view, model) =
        if raw { (View::Raw, Settings::default()) } else { (View::Level, Level::settings(names.len())) };
    let leaf =
        |channel: usize| NodeSpec::leaf(format!("{}/level", key(&names[channel])), vec![channel], view, model.clone());
    let mut leaves: Vec<NodeSpec> = channels.clone().map(leaf).collect();
    if !raw {
        let all: Vec<usize> = channels.clone().collect();
        let groups = all.chunks(all.len().div_ceil(all.len().div_ceil(Relations::GROUP)));
        leaves.extend(groups.map(|group| {
            NodeSpec::leaf(format!("relations/{}", group[0]), group.to_vec(), View::Relations, Relations::settings())
        }));
    }
    crown(leaves, names, channels, raw)
}
