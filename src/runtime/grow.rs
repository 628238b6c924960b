use super::{Config, Error, Result};
use crate::topology::{Channels, Graph, Grid, View, custom, key, motions, sensors};

/// The graph for `input`, built anew or from a `saved` one.
///
/// A saved graph stays as it is, so that no node loses what it learned. New channels get a tree of their own beside it.
/// So do the leaves for a classifier, which therefore changes no other result.
pub(super) fn grow(config: &Config, saved: Option<&Graph>, input: &Channels) -> Result<Graph> {
    let graph = cover(config, saved, input)?;
    let viewed = |view| graph.nodes().iter().filter(move |node| node.view == view).map(|node| node.channels[0]);
    let channels: Vec<usize> = viewed(View::Character).collect();
    if !config.classify || !config.nodes.is_empty() || channels.is_empty() || viewed(View::Place).next().is_some() {
        return Ok(graph);
    }
    let added = Graph::new(graph.channels().clone(), motions(graph.channels().names(), &channels))?;
    let (channels, mut nodes) = graph.into_parts();
    nodes.extend(config.layers.apply(added)?.into_parts().1);
    Ok(Graph::new(channels, nodes)?)
}

fn cover(config: &Config, saved: Option<&Graph>, input: &Channels) -> Result<Graph> {
    let (mut names, mut nodes) = match (saved, input) {
        (None, _) => return build(config, input),
        // A grid has been checked against the input already.
        (Some(saved), _) if saved.channels() == input || config.grid.is_some() => return Ok(saved.clone()),
        (Some(saved), Channels::Named(_)) if !saved.channels().names().is_empty() => {
            (saved.channels().names().to_vec(), saved.nodes().to_vec())
        }
        (Some(saved), _) => {
            return Err(Error::Mismatch(format!("it takes {}, and the input has {input}", saved.channels())));
        }
    };
    let (known, first) = (Channels::Named(names.clone()).index(), names.len());
    names.extend(sorted(input).into_iter().filter(|name| !known.contains_key(&key(name))));
    if names.len() - first == input.count() {
        return Err(Error::Mismatch(format!("the input has none of its channels, such as {:?}", names[0])));
    }
    let channels = Channels::Named(names);
    if channels.count() > first && config.nodes.is_empty() {
        let added = sensors(channels.names(), first..channels.count(), config.is_classic());
        let (_, added) = config.layers.apply(Graph::new(channels.clone(), added)?)?.into_parts();
        let offset = nodes.len();
        nodes.extend(added);
        nodes[offset..].iter_mut().flat_map(|node| &mut node.children).for_each(|child| *child += offset);
    }
    Ok(Graph::new(channels, nodes)?)
}

/// Settles the grid, if the input is an image or is to be read as one, and returns the input as the network takes it.
pub(super) fn fit_grid(config: &mut Config, saved: Option<&Config>, input: &Channels) -> Result<Channels> {
    let chosen = config.grid.take().or_else(|| saved?.grid.clone());
    let is_new_image = saved.is_none() && input.names().is_empty();
    let Some(grid) = chosen.or_else(|| is_new_image.then(Grid::default)) else { return Ok(input.clone()) };
    let (grid, image) = grid.fit(input)?;
    config.grid = Some(grid);
    Ok(image)
}

fn build(config: &Config, input: &Channels) -> Result<Graph> {
    let named = Channels::Named(sorted(input));
    let (nodes, channels) = match &config.grid {
        _ if !config.nodes.is_empty() => (custom(&config.nodes, &named)?, named),
        Some(grid) => grid.nodes()?,
        None => (sensors(named.names(), 0..named.count(), config.is_classic()), named),
    };
    let graph = Graph::new(channels, nodes)?;
    config.layers.check(&graph)?;
    Ok(config.layers.apply(graph)?)
}

fn sorted(input: &Channels) -> Vec<String> {
    let mut names = input.names().to_vec();
    names.sort_by_cached_key(|name| key(name));
    names
}
