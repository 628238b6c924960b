use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use metrics::{Counter, Gauge, Histogram, Label, Unit};

/// The metrics of one stream, which go to the application's [`metrics`] recorder. It needs the feature `metrics`.
///
/// Give it to [`Network::metrics`](crate::Network::metrics), or [`record`](Self::record) the results of a
/// [`Sequential`](crate::Sequential). It may serve several networks that take over from one another, and counts a row once.
///
/// ```
/// let metrics = destin::Metrics::new([("machine", "pump 1")]);
/// let (input, output, control) = destin::Network::sensors(["flow"]).metrics(&metrics).spawn_blocking()?;
/// # destin::Result::Ok(())
/// ```
#[derive(Clone, Debug)]
pub struct Metrics(pub(super) Arc<Handles>);

#[derive(Debug)]
pub(super) struct Handles {
    labels: Vec<Label>,
    /// The first row that has not been counted.
    pub next_row: AtomicU64,
    pub rows: Counter,
    pub alarms: Counter,
    pub incidents: Counter,
    pub score: Gauge,
    pub open: Gauge,
    pub stale: Gauge,
    latency: Histogram,
    checkpoints: Counter,
    failed_checkpoints: Counter,
    /// With the time of the last checkpoint, or of the start. A stream that is not saved has none.
    checkpoint_age: Mutex<Option<(Gauge, Instant)>>,
}

/// Without labels.
impl Default for Metrics {
    fn default() -> Self {
        Self::new(std::iter::empty::<(String, String)>())
    }
}

impl Metrics {
    /// Registers the metrics with the present recorder. `labels` tell the streams of one program apart.
    pub fn new(labels: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>) -> Self {
        let labels: Vec<_> = labels.into_iter().map(|(name, value)| Label::new(name.into(), value.into())).collect();
        let latency = "From a row's entry to its result, for the oldest row of each batch.";
        metrics::describe_histogram!("destin_latency_seconds", Unit::Seconds, latency);
        let handles = Handles {
            next_row: AtomicU64::new(0),
            rows: counter("destin_rows_total", "Rows that have a result.", &labels),
            alarms: counter("destin_alarms_total", "Rows with an alarm.", &labels),
            incidents: counter("destin_incidents_total", "Incidents that have opened.", &labels),
            score: gauge("destin_score", "How abnormal the latest row is. Noise scores about 1.", &labels),
            open: gauge("destin_open_incidents", "Incidents that are open.", &labels),
            stale: gauge("destin_stale_channels", "Channels that have fallen silent.", &labels),
            latency: metrics::histogram!("destin_latency_seconds", labels.clone()),
            checkpoints: counter("destin_checkpoints_total", "Checkpoints written.", &labels),
            failed_checkpoints: counter("destin_checkpoint_failures_total", "Checkpoints not written.", &labels),
            checkpoint_age: Mutex::default(),
            labels,
        };
        Self(Arc::new(handles))
    }

    /// Takes the time from a row's entry to its result.
    #[doc(hidden)]
    pub fn record_latency(&self, latency: Duration) {
        self.0.latency.record(latency);
    }

    /// Takes the checkpoints since the last call. Call it regularly, since it also brings their age up to date.
    #[doc(hidden)]
    pub fn record_checkpoints(&self, written: u64, failed: u64) {
        let Handles { checkpoints, failed_checkpoints, checkpoint_age, labels, .. } = &*self.0;
        checkpoints.increment(written);
        failed_checkpoints.increment(failed);
        let mut held = checkpoint_age.lock().unwrap_or_else(PoisonError::into_inner);
        let help = "The time since the last checkpoint, or the start.";
        let (age, since) =
            held.get_or_insert_with(|| (gauge("destin_checkpoint_age_seconds", help, labels), Instant::now()));
        if written > 0 {
            *since = Instant::now();
        }
        age.set(since.elapsed());
    }

    /// The stream's labels, and one more.
    pub(crate) fn labels(&self, more: Option<Label>) -> Vec<Label> {
        self.0.labels.iter().cloned().chain(more).collect()
    }
}

pub(crate) fn counter(name: &'static str, help: &'static str, labels: &[Label]) -> Counter {
    metrics::describe_counter!(name, help);
    metrics::counter!(name, labels.to_vec())
}

pub(crate) fn gauge(name: &'static str, help: &'static str, labels: &[Label]) -> Gauge {
    metrics::describe_gauge!(name, help);
    metrics::gauge!(name, labels.to_vec())
}
