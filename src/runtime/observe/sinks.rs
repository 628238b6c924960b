use std::num::NonZeroU64;
use std::sync::Arc;

use tracing::Level;

use crate::trace::{Event, Header, Payload, Recorder, log_event};

use super::peers::Peers;
use super::recording::Recording;
use crate::runtime::plan::Plan;
use crate::runtime::protocol::Batch;
use crate::store::LogEntry;

/// Where the events and log entries of a run go.
pub(super) struct Sinks {
    pub plan: Arc<Plan>,
    pub header: Header,
    pub peers: Peers,
    pub recorder: Option<Recorder>,
    pub recording: Option<Recording>,
    pub subscribed: bool,
    /// The trace holds the beliefs at the rows whose number is a multiple of this.
    pub inspected: Option<NonZeroU64>,
}

impl Sinks {
    pub fn new(plan: &Arc<Plan>, header: Header, recorder: Option<Recorder>, recording: Option<Recording>) -> Self {
        let (peers, subscribed) = (Peers::new(plan), is_subscribed());
        let has_beliefs = recorder.is_some() && plan.files.trace.as_ref().is_none_or(|capture| capture.beliefs);
        let inspected = NonZeroU64::new(header.sample).filter(|_| has_beliefs);
        Self { plan: Arc::clone(plan), header, peers, recorder, recording, subscribed, inspected }
    }

    #[inline]
    pub fn emit(&self, events: impl Iterator<Item = Event>) {
        match &self.recorder {
            Some(recorder) if !self.subscribed => recorder.record(events),
            None if !self.subscribed => {}
            recorder => {
                // A subscriber may take its time, so it is not called under the recorder's lock.
                let events: Vec<Event> = events.inspect(|event| log_event(&self.header, event)).collect();
                recorder.iter().for_each(|recorder| recorder.record(events.iter().copied()));
            }
        }
    }

    #[inline]
    pub fn log(&self, entries: &mut Vec<LogEntry>) {
        if let Some(recording) = self.recording.as_ref().filter(|_| !entries.is_empty()) {
            recording.append(entries);
        }
    }
}

/// Whether the application's subscriber wants single events.
pub(super) fn is_subscribed() -> bool {
    tracing::enabled!(target: "destin::node", Level::DEBUG)
        || tracing::enabled!(target: "destin::fault", Level::DEBUG)
        || tracing::enabled!(target: "destin::message", Level::TRACE)
}

pub(super) fn payload_of(batch: &Batch) -> Payload {
    match batch.len {
        0 => Payload::Command(batch.mode.epoch as u32),
        _ if batch.feed.is_some() => Payload::Frames,
        _ => Payload::Beliefs,
    }
}
