//! Copies a running network's counters, queues and checkpoint age into its metrics.

use std::sync::Arc;
use std::time::Duration;

use metrics::{Counter, Gauge, Label};
use tokio::time::sleep;

use super::counters::Counters;
use super::shared::SharedState;
use crate::runtime::metrics::{Metrics, counter, gauge};

const INTERVAL: Duration = Duration::from_millis(250);

type Field = fn(&Counters) -> u64;

const DROPPED: [(&str, Field); 6] = [
    ("frames", |counters| counters.dropped_frames),
    ("results", |counters| counters.dropped_results),
    ("late_readings", |counters| counters.late_readings),
    ("late_frames", |counters| counters.late_frames),
    ("lost_packets", |counters| counters.lost_packets),
    ("rejected_packets", |counters| counters.rejected_packets),
];
const COUNTED: [(&str, &str, Field); 2] = [
    ("destin_incomplete_rows_total", "Results that a part of the network missed.", |counters| counters.incomplete),
    ("destin_node_restarts_total", "Times that a node went back to its last snapshot.", |counters| counters.restarts),
];

/// It samples once more when it is dropped.
pub(super) struct Sampler {
    shared: Arc<SharedState>,
    last: Counters,
    counters: Vec<(Counter, Field)>,
    pending: Gauge,
    /// By layer, since an image has thousands of nodes.
    queues: Vec<Gauge>,
    /// If the network saves checkpoints.
    saved: Option<Metrics>,
}

impl Sampler {
    pub fn new(shared: &Arc<SharedState>, metrics: &Metrics, saves: bool) -> Self {
        let (labels, with) =
            (metrics.labels(None), |name, value: String| metrics.labels(Some(Label::new(name, value))));
        let dropped = DROPPED.map(|(kind, field)| {
            (counter("destin_dropped_total", "What was discarded or lost, by kind.", &with("kind", kind.into())), field)
        });
        let counted = COUNTED.map(|(name, help, field)| (counter(name, help, &labels), field));
        let queue = |layer: usize| {
            gauge(
                "destin_queue_depth_rows",
                "The most rows that wait at a node of a layer.",
                &with("layer", layer.to_string()),
            )
        };
        Self {
            shared: Arc::clone(shared),
            last: Counters::default(),
            counters: dropped.into_iter().chain(counted).collect(),
            pending: gauge(
                "destin_pending_rows",
                "Rows that have entered and whose results have not been read.",
                &labels,
            ),
            queues: (0..shared.plan.graph.layers()).map(queue).collect(),
            saved: saves.then(|| metrics.clone()),
        }
    }

    pub async fn run(mut self) {
        loop {
            self.sample();
            sleep(INTERVAL).await;
        }
    }

    fn sample(&mut self) {
        let (SharedState { plan, gauges, .. }, now) = (self.shared.latest(), self.shared.counters.read());
        let last = std::mem::replace(&mut self.last, now);
        self.counters.iter().for_each(|(counter, field)| counter.increment(field(&now) - field(&last)));
        self.pending.set(now.frames.saturating_sub(now.delivered + now.dropped_results) as f64);
        let mut depths = vec![0; self.queues.len()];
        for (gauges, node) in gauges.iter().flat_map(|gauges| gauges.nodes(plan).map(move |node| (gauges, node))) {
            // Channels that were added may have brought a layer more, which counts as the top one.
            let depth = &mut depths[plan.graph.layer(node).min(self.queues.len() - 1)];
            *depth = gauges.queued(plan, node).max(*depth);
        }
        self.queues.iter().zip(depths).for_each(|(queue, depth)| queue.set(depth as f64));
        if let Some(metrics) = &self.saved {
            metrics.record_checkpoints(
                now.checkpoints - last.checkpoints,
                now.failed_checkpoints - last.failed_checkpoints,
            );
        }
    }
}

impl Drop for Sampler {
    fn drop(&mut self) {
        self.sample();
    }
}
