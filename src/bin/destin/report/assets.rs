//! The history of a run's one network, or of each asset of a fleet.

use std::cmp::Reverse;
use std::collections::HashMap;

use destin::Outcome;
use serde::Serialize;

use super::embed::clip;
use super::history::{History, Limits, Summary, View};

/// A fleet's table lists this many assets, and a report draws this many.
const LISTED: usize = 300;
const DRAWN: usize = 24;

pub struct Assets {
    limits: Limits,
    /// In the order of their first rows.
    assets: Vec<Asset>,
    /// Empty unless it is a fleet.
    by_name: HashMap<String, usize>,
}

struct Asset {
    name: String,
    channels: Vec<String>,
    history: History,
}

#[derive(Serialize)]
pub struct Fleet {
    pub count: usize,
    pub rows: u64,
    pub alarms: u64,
    pub incidents: u64,
    pub open: usize,
    pub stale: usize,
    /// The highest of the assets' latest scores.
    pub score: f64,
    /// The most troubled first.
    pub listed: Vec<Listed>,
}

#[derive(Serialize)]
pub struct Listed {
    pub id: usize,
    pub name: String,
    #[serde(flatten)]
    pub summary: Summary,
}

#[derive(Serialize)]
pub struct AssetView {
    asset: usize,
    name: String,
    #[serde(flatten)]
    view: View,
}

impl Assets {
    pub fn new(limits: Limits) -> Self {
        Self { limits, assets: Vec::new(), by_name: HashMap::new() }
    }

    /// `stamp` is the result's time as the input wrote it. Channels may join from one result to the next.
    pub fn add(&mut self, result: &Outcome, asset: Option<&str>, stamp: Option<&str>) {
        let channels = result.channels().names();
        let id = asset.map_or(0, |name| self.by_name.get(name).copied().unwrap_or(self.assets.len()));
        if id == self.assets.len() {
            self.by_name.extend(asset.map(|name| (name.into(), id)));
            let history =
                History::new(if asset.is_some() { self.limits.shared() } else { self.limits }, channels.len());
            self.assets.push(Asset { name: asset.unwrap_or_default().into(), channels: Vec::new(), history });
        }
        let asset = &mut self.assets[id];
        if asset.channels.len() < channels.len() {
            asset.channels = channels.into();
        }
        asset.history.add(result, stamp, &asset.channels);
    }

    /// `trouble` says whether an asset has incidents and gives a score, by which the assets are listed.
    pub fn fleet(&self, trouble: impl Fn(&Summary) -> (bool, f64)) -> Option<Fleet> {
        let assets = self.assets.iter().enumerate().filter(|_| !self.by_name.is_empty());
        let mut all: Vec<_> = assets.map(|(id, asset)| (id, asset.history.summary())).collect();
        // The bits of positive numbers are in the order of their values.
        all.sort_by_key(|(_, summary)| Reverse((trouble(summary).0, trouble(summary).1.max(0.0).to_bits())));
        let listed = |(id, summary): (usize, Summary)| Listed { id, name: clip(&self.assets[id].name), summary };
        (!all.is_empty()).then(|| Fleet {
            count: all.len(),
            rows: all.iter().map(|(_, summary)| summary.rows).sum(),
            incidents: all.iter().map(|(_, summary)| summary.incidents).sum(),
            alarms: all.iter().map(|(_, summary)| summary.alarms).sum(),
            stale: all.iter().map(|(_, summary)| summary.stale).sum(),
            score: all.iter().map(|(_, summary)| summary.score).fold(f64::NAN, f64::max),
            open: all.iter().map(|(_, summary)| summary.open).sum(),
            listed: all.into_iter().take(LISTED).map(listed).collect(),
        })
    }

    pub fn name(&self, id: usize) -> Option<&str> {
        self.assets.get(id).map(|asset| &*asset.name)
    }

    pub fn live_view(&self, id: usize, incident: Option<u64>) -> Option<AssetView> {
        let Asset { name, channels, history } = self.assets.get(id)?;
        Some(AssetView { asset: id, name: clip(name), view: history.live_view(channels, incident) })
    }

    /// The views of a report, which share about `bytes` of JSON.
    pub fn final_views(self, fleet: Option<&Fleet>, bytes: usize) -> Vec<AssetView> {
        let ids = fleet.map_or(vec![0], |fleet| fleet.listed.iter().take(DRAWN).map(|asset| asset.id).collect());
        let mut assets: Vec<_> = self.assets.into_iter().map(Some).collect();
        let view = |&id: &usize| {
            let Asset { name, channels, history } = assets.get_mut(id)?.take()?;
            Some(AssetView { asset: id, name: clip(&name), view: history.final_view(&channels, bytes / ids.len()) })
        };
        ids.iter().filter_map(view).collect()
    }
}
