//! What the live page shows.

use destin::{Control, Outcome};

use crate::report::page::Data;
use crate::report::{Assets, Fleet, Hierarchy, Limits};

pub struct Live {
    title: String,
    assets: Assets,
    control: Option<Control>,
}

impl Live {
    pub(super) fn new(title: &str) -> Self {
        Self { title: title.into(), assets: Assets::new(Limits::LIVE), control: None }
    }

    /// Shows the nodes of this network from now on.
    pub fn watch(&mut self, control: &Control) {
        self.control = Some(control.clone());
    }

    pub fn add(&mut self, result: &Outcome, asset: Option<&str>, stamp: Option<&str>) {
        self.assets.add(result, asset, stamp);
    }

    /// Assets with an open incident come first, and then those with the highest score.
    pub(super) fn fleet(&self) -> Option<Fleet> {
        self.assets.fleet(|summary| (summary.open > 0, summary.score))
    }

    /// A fleet shows its most troubled `asset` unless one is chosen.
    pub(super) fn data(&self, asset: Option<u64>, incident: Option<u64>) -> Data {
        let fleet = self.fleet();
        let first = fleet.as_ref().and_then(|fleet| fleet.listed.first()).map_or(0, |asset| asset.id);
        let chosen = asset.and_then(|asset| self.assets.live_view(asset as usize, incident));
        let views = chosen.or_else(|| self.assets.live_view(first, None)).into_iter().collect();
        let hierarchy = self.control.as_ref().map(|control| Hierarchy::live(control.graph(), control.activity()));
        Data { fleet, views, hierarchy, ..Data::new(&self.title) }
    }
}
