//! Beliefs and winning states as `.npy` arrays.

use std::fs::File;
use std::io::{self, BufWriter};
use std::path::{Path, PathBuf};

use destin::Outcome;
use destin::model::State;
use destin::topology::{Graph, NodeId};

use super::npy::ArrayWriter;
use crate::beliefs::BeliefColumns;
use crate::drafts::Drafts;
use crate::failure::{Failure, Result};

/// Which arrays to write.
#[derive(clap::Args)]
#[command(next_help_heading = "Arrays")]
pub struct ExportArgs {
    /// Write beliefs as a .npy array: a row for each row, a column for each state of each node
    #[arg(long, value_name = "FILE")]
    export_beliefs: Option<PathBuf>,
    /// Write the most probable states as a .npy array: a column for each node
    #[arg(long, value_name = "FILE")]
    export_states: Option<PathBuf>,
    /// Export only this layer, from 0 for the leaves
    #[arg(long, value_name = "N")]
    export_layer: Option<usize>,
}

impl ExportArgs {
    pub fn paths(&self) -> [(&'static str, Option<&Path>); 2] {
        [("--export-beliefs", self.export_beliefs.as_deref()), ("--export-states", self.export_states.as_deref())]
    }

    /// Whether results must bring every node's belief.
    pub fn is_wanted(&self) -> bool {
        self.export_beliefs.is_some() || self.export_states.is_some()
    }

    /// Nodes go layer by layer, and over an image row by row, so that a layer's columns reshape into its grid.
    pub fn create(&self, drafts: &Drafts, graph: &Graph) -> Result<Export> {
        let chosen =
            |&node: &NodeId| self.is_wanted() && self.export_layer.is_none_or(|layer| layer == graph.layer(node));
        let mut nodes: Vec<NodeId> = (0..graph.nodes().len()).filter(chosen).collect();
        if nodes.is_empty() && self.export_layer.is_some() {
            let layers = graph.layers();
            return Err(Failure::Usage(format!("--export-layer takes a layer below {layers}, and an array to export")));
        }
        nodes.sort_by_cached_key(|&node| (graph.layer(node), graph.region(node).map(|region| (region.y, region.x))));
        let entries = nodes.iter().map(|&node| graph.nodes()[node].model.states).sum();
        let open =
            |path: &Option<PathBuf>| path.as_deref().map(|path| drafts.create(path).map(BufWriter::new)).transpose();
        Ok(Export {
            beliefs: open(&self.export_beliefs)?.map(|file| ArrayWriter::new(file, entries)).transpose()?,
            states: open(&self.export_states)?.map(|file| ArrayWriter::new(file, nodes.len())).transpose()?,
            nodes: BeliefColumns::new(graph, nodes),
        })
    }
}

pub struct Export {
    nodes: BeliefColumns,
    beliefs: Option<ArrayWriter<f32, BufWriter<File>>>,
    states: Option<ArrayWriter<State, BufWriter<File>>>,
}

impl Export {
    /// Keeps the columns for the results of another graph.
    pub fn follow(&mut self, graph: &Graph) {
        self.nodes.follow(graph);
    }

    pub fn add(&mut self, results: &[Outcome]) -> Result<()> {
        for result in results {
            if let Some(array) = &mut self.beliefs {
                array.push(&self.nodes.of(result).collect::<Vec<_>>().concat()).map_err(failed)?;
            }
            if let Some(array) = &mut self.states {
                array.push(&self.nodes.of(result).map(|belief| winner(&belief)).collect::<Vec<_>>()).map_err(failed)?;
            }
        }
        Ok(())
    }

    /// Leaves whole arrays behind, so they can be read while a stream runs.
    pub fn flush(&mut self) -> Result<()> {
        self.beliefs.iter_mut().try_for_each(ArrayWriter::flush).map_err(failed)?;
        self.states.iter_mut().try_for_each(ArrayWriter::flush).map_err(failed)
    }
}

fn failed(error: io::Error) -> Failure {
    Failure::Other(format!("cannot export an array: {error}"))
}

/// The lowest of the most probable states.
fn winner(belief: &[f32]) -> State {
    (0..belief.len()).fold(0, |best, state| if belief[state] > belief[best] { state } else { best }) as State
}
