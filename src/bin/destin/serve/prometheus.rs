//! The library's metrics in Prometheus's text format.

use metrics::{counter, describe_gauge, gauge};
use metrics_exporter_prometheus::{PrometheusBuilder, PrometheusHandle};

use crate::failure::{Failure, Result};
use crate::report::Fleet;

/// The buckets of the latency, in seconds.
const BUCKETS: [f64; 12] = [1e-4, 3e-4, 1e-3, 3e-3, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0];
/// So many of a fleet's assets have series of their own, the most troubled first.
const ASSETS: usize = 100;

pub struct Exporter(PrometheusHandle);

impl Exporter {
    /// Makes it the recorder of the `metrics` facade.
    pub fn install() -> Result<Self> {
        let installed = PrometheusBuilder::new().set_buckets(&BUCKETS).and_then(PrometheusBuilder::install_recorder);
        installed.map(Self).map_err(|error| Failure::Other(error.to_string()))
    }

    /// Sorts the latest samples into their buckets, or they would pile up while nobody scrapes.
    pub fn keep_up(&self) {
        self.0.run_upkeep();
    }

    pub fn render(&self, fleet: Option<Fleet>) -> String {
        let assets = fleet.as_ref().map(|fleet| {
            set_totals(fleet);
            // A recorder never forgets a series, and the most troubled assets change.
            let recorder = PrometheusBuilder::new().build_recorder();
            metrics::with_local_recorder(&recorder, || set_assets(fleet));
            recorder.handle().render()
        });
        self.0.render() + &assets.unwrap_or_default()
    }
}

/// A fleet reports under the names of [`destin::Metrics`], as one stream.
fn set_totals(fleet: &Fleet) {
    counter!("destin_rows_total").absolute(fleet.rows);
    counter!("destin_alarms_total").absolute(fleet.alarms);
    counter!("destin_incidents_total").absolute(fleet.incidents);
    gauge!("destin_score").set(fleet.score);
    gauge!("destin_open_incidents").set(fleet.open as f64);
    gauge!("destin_stale_channels").set(fleet.stale as f64);
}

fn set_assets(fleet: &Fleet) {
    describe_gauge!("destin_assets", "Assets that have a result.");
    describe_gauge!("destin_asset_score", "How abnormal an asset's latest row is.");
    describe_gauge!("destin_asset_open_incidents", "An asset's incidents that are open.");
    gauge!("destin_assets").set(fleet.count as f64);
    for asset in fleet.listed.iter().take(ASSETS) {
        let labels = [("asset", asset.name.clone())];
        gauge!("destin_asset_score", &labels).set(asset.summary.score);
        gauge!("destin_asset_open_incidents", &labels).set(asset.summary.open as f64);
    }
}
