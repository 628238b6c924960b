use std::sync::atomic::Ordering::Relaxed;

use super::handles::Metrics;
use crate::readout::IncidentStatus;
use crate::runtime::outcome::Outcome;

impl Metrics {
    /// Takes consecutive results.
    pub fn record(&self, results: &[Outcome]) {
        let (handles, Some(last)) = (&*self.0, results.last()) else { return };
        let counted = handles.next_row.fetch_max(last.row + 1, Relaxed);
        let new = &results[results.partition_point(|result| result.row < counted)..];
        if new.is_empty() {
            return;
        }
        let opened = new.iter().flat_map(Outcome::incidents).filter(|it| it.status == IncidentStatus::Opened);
        handles.rows.increment(new.len() as u64);
        handles.alarms.increment(new.iter().filter(|result| result.alarm).count() as u64);
        handles.incidents.increment(opened.count() as u64);
        handles.score.set(last.score);
        handles.open.set(last.incidents().iter().filter(|it| it.status != IncidentStatus::Closed).count() as f64);
        handles.stale.set(last.stale().count() as f64);
    }
}
