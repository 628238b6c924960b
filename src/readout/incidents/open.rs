//! One incident while it is open.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::incident::{Incident, IncidentKind, IncidentStatus, Moment};
use super::ranges::{Channel, Feature};
use super::signature::{Role, Signature};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Open {
    /// Its id is 0 while results do not have it.
    pub incident: Incident,
    pub signature: Signature,
    /// Whether it has so far kept within a pattern that is normal.
    pub is_muted: bool,
    /// The id under which it was judged while it was open.
    pub judged: Option<u64>,
    /// The highest score so far and its row. It is the peak once evidence follows it.
    highest: (f32, u64),
    score: f32,
}

impl Open {
    pub fn new(start: Moment, node: Option<Arc<str>>, is_silence: bool) -> Self {
        let incident = Incident {
            id: 0,
            status: IncidentStatus::Opened,
            kind: IncidentKind::Value,
            name: None,
            peak: f32::NAN,
            peak_row: start.row,
            end: start.clone(),
            start,
            node,
            channels: Arc::default(),
        };
        let (signature, highest) = (Signature { is_silence, ..Signature::default() }, (f32::NAN, incident.peak_row));
        Self { incident, signature, is_muted: false, judged: None, highest, score: f32::NAN }
    }

    /// Gives it its id. One that looked normal starts where it stopped doing so.
    pub fn begin(&mut self, id: u64, now: &Moment) {
        let incident = &mut self.incident;
        (incident.id, self.judged) = (id, None);
        if std::mem::take(&mut self.is_muted) && !self.signature.is_silence {
            (incident.start, incident.end, self.highest) = (now.clone(), now.clone(), (self.score, now.row));
            (incident.peak, incident.peak_row) = self.highest;
        }
    }

    /// Brings it up to this row, and returns whether any of its subjects is still `abnormal`.
    pub fn follow(&mut self, now: &Moment, score: f32, abnormal: &[(u64, u64)], channels: &mut [Channel]) -> bool {
        let Self { incident, signature, highest, .. } = self;
        let (mut is_open, mut has_evidence) = (false, signature.age == 0);
        for (subject, evidence) in signature.subjects.iter_mut().filter(|(_, it)| it.role == Role::Active) {
            match abnormal.binary_search_by_key(subject, |&(subject, _)| subject) {
                Ok(at) => (is_open, has_evidence) = (true, has_evidence || abnormal[at].1 == 0),
                Err(_) => evidence.role = Role::Passive,
            }
            if let Some(channel) = channels.get_mut(*subject as usize) {
                evidence.roughness.add(channel.features()[Feature::Roughness as usize]);
                channel.exclude_recent();
            }
        }
        if score > highest.0 || highest.0.is_nan() {
            *highest = (score, now.row);
        }
        (signature.age, self.score) = (signature.age + 1, score);
        if has_evidence {
            signature.promote_strongest();
            (signature.rows, incident.end) = (signature.age, now.clone());
            (incident.peak, incident.peak_row) = *highest;
            (incident.kind, incident.channels) = (signature.kind(), signature.deviations());
        }
        is_open
    }
}
