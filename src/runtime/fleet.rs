use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use super::network::Network;
use super::outcome::Outcome;
use super::sequential::Sequential;
use crate::error::{Error, Result};
use crate::store::{AssetRecord, Snapshot, load_fleet, save_fleet};
use crate::stream::{Channels, Frames};

/// A network for each of any number of assets, from [`Network::fleet`]. Each gives the results that it would alone.
///
/// They run on the caller's thread. Give an asset some dozens of frames at a time where they can be had: a large fleet does
/// not fit the cache.
///
/// ```
/// let mut fleet = destin::Network::sensors(["flow", "pressure"]).fleet()?;
/// fleet.process("north", [3.2, 101.3])?;
/// fleet.process("south", [1.1, 99.0])?;
/// assert_eq!(fleet.process("north", [3.3, 101.2])?[0].row, 1);
/// # destin::Result::Ok(())
/// ```
pub struct Fleet {
    network: Network,
    /// What a new asset starts from, if not from nothing.
    model: Option<Snapshot>,
    assets: BTreeMap<Arc<str>, Sequential>,
}

impl Network {
    /// A network like this one for each of any number of assets.
    ///
    /// If what is [loaded](Self::load) or [resumed](Self::checkpoint) is the checkpoint of a fleet, its assets go on. If it
    /// is one model, each asset starts from that as [from a sibling](Fleet::add).
    pub fn fleet(self) -> Result<Fleet> {
        match self.saved_fleet() {
            Some(path) => Fleet::load(self.blank()?, path),
            None => Ok(Fleet::new(self.blank()?, self.saved()?)),
        }
    }
}

impl Fleet {
    fn new(network: Network, model: Option<Snapshot>) -> Self {
        Self { network, model, assets: BTreeMap::new() }
    }

    fn load(network: Network, path: &Path) -> Result<Self> {
        let mut fleet = Self::new(network, None);
        load_fleet(path, |AssetRecord { name, channels }, snapshot| {
            let is_open = fleet.network.input.count() == 0;
            let input = channels.map(Channels::Named).or_else(|| is_open.then(|| snapshot.graph().channels().clone()));
            let network = fleet.network(input).restore(snapshot).sequential()?;
            fleet.assets.insert(name.into(), network.batched());
            Ok(())
        })?;
        Ok(fleet)
    }

    /// Computes and learns some frames of an asset, which is added if it is new.
    pub fn process(&mut self, asset: &str, frames: impl Into<Frames>) -> Result<Vec<Outcome>> {
        match self.get(asset) {
            Some(network) => network.process(frames),
            None => self.add(asset, None, None)?.process(frames),
        }
    }

    /// Starts an asset, in place of any of that name. It has the fleet's channels, unless others are given.
    ///
    /// It starts from a copy of what its `sibling` has learned so far, if one is named. Its rows, incidents and verdicts are
    /// its own, and what is different about it by the end of warm-up is taken as normal.
    pub fn add(&mut self, asset: &str, channels: Option<&[String]>, sibling: Option<&str>) -> Result<&mut Sequential> {
        let of_sibling =
            |name: &str| self.assets.get(name).map(Sequential::snapshot).ok_or(Error::UnknownAsset(name.into()));
        let model = sibling.map(of_sibling).transpose()?.or_else(|| self.model.clone());
        let network = self.network(channels.map(|names| Channels::Named(names.into())));
        let network = match model {
            Some(model) => {
                let mut copy = network.restore(model.for_sibling()).sequential()?;
                copy.reset();
                copy
            }
            None => network.sequential()?,
        };
        self.assets.remove(asset);
        Ok(self.assets.entry(asset.into()).or_insert(network.batched()))
    }

    /// One asset's network, for its readings, commands and feedback.
    pub fn get(&mut self, asset: &str) -> Option<&mut Sequential> {
        self.assets.get_mut(asset)
    }

    /// Takes an asset out of the fleet.
    pub fn remove(&mut self, asset: &str) -> Option<Sequential> {
        self.assets.remove(asset)
    }

    /// Every asset, in the order of their names. They have nothing in common, so threads can share them out.
    pub fn assets(&mut self) -> impl ExactSizeIterator<Item = (&Arc<str>, &mut Sequential)> {
        self.assets.iter_mut()
    }

    /// Writes one checkpoint of all assets, as safely as [`Snapshot::save`] does.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let record = |(name, network): (&Arc<str>, &Sequential)| {
            let input = &network.plan.input;
            let is_own = *input != self.network.input && !input.names().is_empty();
            AssetRecord { name: name.to_string(), channels: is_own.then(|| input.names().to_vec()) }
        };
        let records: Vec<_> = self.assets.iter().map(record).collect();
        save_fleet(path.as_ref(), &records, self.assets.values().map(Sequential::snapshot))
    }

    fn network(&self, input: Option<Channels>) -> Network {
        let mut network = self.network.clone();
        network.input = input.unwrap_or(network.input);
        network
    }
}
