//! A data file in memory.

use std::path::{Path, PathBuf};

use destin::io::{Options, Reader};
use destin::{Frames, Network, Outcome, Sequential, Time};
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

    pub fn frames(&self) -> Frames {
        Frames::from(self.values.view()).times(self.times.iter().copied().map(Time))
    }

    pub fn run(&self, network: &mut Sequential) -> Result<Vec<Outcome>> {
        Ok(network.process(self.frames())?)
    }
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
