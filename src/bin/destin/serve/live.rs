//! What the live page shows.

use destin::{Control, Outcome};

use crate::report::page::Data;
use crate::report::{Assets, Fleet, Hierarchy, Limits};

/// The nodes of this many assets are followed at a time.
const FOLLOWED: usize = 16;

pub struct Live {
    title: String,
    assets: Assets,
    control: Option<Control>,
    /// In a fleet: the assets that pages have asked for since the last look, and the nodes of those that were looked into.
    wanted: Vec<usize>,
    looks: Vec<(usize, Hierarchy)>,
}

impl Live {
    pub(super) fn new(title: &str) -> Self {
        let assets = Assets::new(Limits::LIVE);
        Self { title: title.into(), assets, control: None, wanted: Vec::new(), looks: Vec::new() }
    }

    /// Shows the nodes of this network from now on.
    pub fn watch(&mut self, control: &Control) {
        self.control = Some(control.clone());
    }

    /// Copies the nodes of the assets that are being watched. Only the thread that runs a fleet can reach them.
    pub fn look_into(&mut self, fleet: &mut destin::Fleet) {
        for id in self.wanted.drain(..) {
            let Some(network) = self.assets.name(id).and_then(|name| fleet.get(name)) else { continue };
            let activity = network.activity();
            self.looks.retain(|&(other, _)| other != id);
            self.looks.truncate(FOLLOWED - 1);
            self.looks.insert(0, (id, Hierarchy::live(network.graph(), activity)));
        }
    }

    pub fn add(&mut self, result: &Outcome, asset: Option<&str>, stamp: Option<&str>) {
        self.assets.add(result, asset, stamp);
    }

    /// Assets with an open incident come first, and then those with the highest score.
    pub(super) fn fleet(&self) -> Option<Fleet> {
        self.assets.fleet(|summary| (summary.open > 0, summary.score))
    }

    /// A fleet shows its most troubled `asset` unless one is chosen.
    pub(super) fn data(&mut self, asset: Option<u64>, incident: Option<u64>) -> Data {
        let fleet = self.fleet();
        let first = fleet.as_ref().and_then(|fleet| fleet.listed.first()).map_or(0, |asset| asset.id);
        let id = asset.map(|id| id as usize).filter(|&id| self.assets.name(id).is_some()).unwrap_or(first);
        if fleet.is_some() && !self.wanted.contains(&id) && self.wanted.len() < FOLLOWED {
            self.wanted.push(id);
        }
        let hierarchy = match &self.control {
            Some(control) => Some(Hierarchy::live(control.graph(), control.activity())),
            None => self.looks.iter().find(|&&(other, _)| other == id).map(|(_, nodes)| nodes.clone()),
        };
        Data {
            fleet,
            views: self.assets.live_view(id, incident).into_iter().collect(),
            hierarchy,
            ..Data::new(&self.title)
        }
    }
}
