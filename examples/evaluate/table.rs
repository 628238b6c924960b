//! A data file in memory.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use destin::io::{Options, Reader};
use destin::{Frames, Network, Outcome, Time};
use ndarray::{Array1, Array2, Axis, s};

use crate::Result;

pub struct Table {
    pub names: Vec<String>,
    pub values: Array2<f64>,
    /// Each row's time as a number and as it was written. Empty without a time column.
    times: Vec<i64>,
    pub stamps: Vec<String>,
}

impl Table {
    pub fn read(path: &Path) -> Result<Self> {
        let failed = |error| format!("{}: {error}", path.display());
        let mut reader = Reader::open(path, &Options::default()).map_err(failed)?;
        let (names, mut values, mut times, mut stamps) = (reader.columns().channels.clone(), vec![], vec![], vec![]);
        while let Some(block) = reader.read().map_err(failed)? {
            stamps.extend(block.stamps.iter().map(String::from));
            values.extend(block.values);
            times.extend(block.times);
        }
        let values = Array2::from_shape_vec((values.len() / names.len(), names.len()), values)?;
        Ok(Self { names, values, times, stamps })
    }

    /// Takes a column out, so that the network cannot see it.
    pub fn take(&mut self, name: &str) -> Result<Array1<f64>> {
        let at = self.names.iter().position(|other| other == name).ok_or(format!("a file has no column {name}"))?;
        let column = self.values.column(at).to_owned();
        self.values.remove_index(Axis(1), at);
        self.names.remove(at);
        Ok(column)
    }

    pub fn truncate(&mut self, rows: usize) {
        self.values.slice_collapse(s![..rows.min(self.values.nrows()), ..]);
        self.times.truncate(rows);
    }

    pub fn network(&self) -> Network {
        Network::sensors(&self.names)
    }

    pub fn run(&self, network: Network) -> Result<Vec<Outcome>> {
        process(network, [Frames::from(self.values.view()).times(self.times.iter().copied().map(Time))])
    }

    /// The values with each missing one held, for the baselines.
    pub fn filled(&self) -> Array2<f64> {
        let mut values = self.values.clone();
        for mut channel in values.columns_mut() {
            let mut held = channel.iter().copied().find(|value| value.is_finite()).unwrap_or(0.0);
            channel
                .map_inplace(|value| (held, *value) = if value.is_finite() { (*value, *value) } else { (held, held) });
        }
        values
    }
}

/// Runs some stretches of frames one after the other, and returns the results of the last.
pub fn process(network: Network, stretches: impl IntoIterator<Item = Frames>) -> Result<Vec<Outcome>> {
    let (input, mut output, _control) = network.spawn_blocking()?;
    Ok(stretches.into_iter().try_fold(Vec::new(), |_, frames| output.process(&input, frames))?)
}

/// The files that a folder's `index.json` lists, in its order, each with what it says of them.
pub fn indexed<T: serde::de::DeserializeOwned>(folder: &Path) -> Result<Vec<(Table, T)>> {
    let path = folder.join("index.json");
    let (mut index, text) = (Vec::from_iter(json::<BTreeMap<String, T>>(&path)?), std::fs::read_to_string(path)?);
    index.sort_by_cached_key(|(name, _)| text.find(&format!("{name:?}")));
    index.into_iter().map(|(name, facts)| Ok((Table::read(&folder.join(name + ".csv.gz"))?, facts))).collect()
}

/// The entries of a folder, by name.
pub fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let listing = folder.read_dir().map_err(|error| format!("{}: {error}", folder.display()))?;
    let mut paths = listing.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}

pub fn json<T: serde::de::DeserializeOwned>(path: &Path) -> Result<T> {
    let failed = |error: &dyn std::error::Error| format!("{}: {error}", path.display());
    let bytes = std::fs::read(path).map_err(|error| failed(&error))?;
    Ok(serde_json::from_slice(&bytes).map_err(|error| failed(&error))?)
}
