//! The library's metrics in Prometheus's text format.

use metrics_exporter_prometheus::{PrometheusBuilder, PrometheusHandle};

use crate::failure::{Failure, Result};

/// The buckets of the latency, in seconds.
const BUCKETS: [f64; 12] = [1e-4, 3e-4, 1e-3, 3e-3, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0];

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

    pub fn render(&self) -> String {
        self.0.render()
    }
}
