//! Opens, follows and closes incidents.

use std::collections::VecDeque;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::incident::{Incident, IncidentKind, IncidentStatus, Moment};
use super::open::Open;
use super::ranges::{Channel, Feature, Range};
use super::signature::Signature;
use super::verdicts::{Verdict, Verdicts};
use crate::kinds::{Aspect, Persistence, RawFinding, TUNING};
use crate::record::Schema;

/// How many closed incidents are remembered, for verdicts that come later.
const HISTORY: usize = 1000;

/// What incidents are made of at one row.
pub(crate) struct Row<'a> {
    pub moment: Moment,
    pub stale: &'a [usize],
    pub findings: &'a [RawFinding],
    pub score: f32,
    pub alarm: bool,
    /// All regions of an image are one subject.
    pub is_image: bool,
    /// The name of a channel, or of a node, by its [`RawFinding::subject`].
    pub name: &'a dyn Fn(u64) -> Arc<str>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Incidents {
    last_id: u64,
    /// Both oldest first.
    open: Vec<Open>,
    closed: VecDeque<(Incident, Signature)>,
    verdicts: Verdicts,
    channels: Vec<Channel>,
    previous: Option<Moment>,
}

impl Incidents {
    pub const RECORD: Schema = Schema { kind: "incidents", version: 1 };

    pub fn is_consistent(&self) -> bool {
        let open = self.open.iter().map(|open| &open.signature);
        let judged = self.verdicts.patterns.iter().filter_map(|pattern| self.verdicts.signature(pattern.id));
        self.last_id < 1 << 60
            && open.chain(self.closed.iter().map(|(_, it)| it)).chain(judged).all(Signature::is_consistent)
    }

    /// Those that are remembered, the closed ones first, each with what was said about it.
    pub fn list(&self) -> impl Iterator<Item = (&Incident, Option<&Verdict>)> {
        let open = self.open.iter().map(|open| &open.incident).filter(|incident| incident.id > 0);
        let all = self.closed.iter().map(|(incident, _)| incident).chain(open);
        all.map(|incident| (incident, self.verdicts.find(incident.id).map(|pattern| &pattern.verdict)))
    }

    /// False if no incident with this id is remembered.
    pub fn judge(&mut self, id: u64, verdict: &Verdict) -> bool {
        let name = if let Verdict::Fault(name) = verdict { Some(Arc::clone(name)) } else { None };
        let open = self.open.iter_mut().filter(|open| id > 0 && open.incident.id == id).map(|open| {
            open.judged = Some(id);
            (&mut open.incident, &open.signature)
        });
        let mut all = open.chain(self.closed.iter_mut().map(|(incident, signature)| (incident, &*signature)));
        let Some((incident, signature)) = all.find(|(incident, _)| incident.id == id) else { return false };
        incident.name = name;
        self.verdicts.set(id, verdict, signature);
        true
    }

    /// Takes the `values` of the graph's named channels at the next row. A known fault that they show is added to the
    /// `findings`, and what it adds to the score is returned.
    pub fn observe(&mut self, moment: &Moment, values: &[f64], findings: &mut Vec<RawFinding>) -> f32 {
        self.channels.resize_with(values.len(), Channel::default);
        self.channels.iter_mut().zip(values).for_each(|(channel, &value)| channel.update(value, moment));
        // The nodes may come from another machine, and so may the last time that they know.
        if self.previous.is_none() {
            findings.retain(|found| found.finding.aspect != Aspect::Gap);
        }
        self.verdicts.recognise(&self.channels, findings)
    }

    /// Takes the rest of that row, and the subjects that are `abnormal` in it, each with its rows since the last evidence.
    /// Returns the incidents that are open or close here, and whether to raise an alarm.
    pub fn update(&mut self, row: &Row<'_>, abnormal: impl Iterator<Item = (u64, u64)>) -> (Vec<Incident>, bool) {
        let (mut shown, mut alarm) = (Vec::new(), false);
        if row.alarm || !row.stale.is_empty() || !self.open.is_empty() {
            let mut abnormal: Vec<_> = abnormal.collect();
            abnormal.sort_unstable();
            let silent: Vec<_> = row.stale.iter().map(|&channel| (channel as u64, 0)).collect();
            let alarmed = self.assign_abnormal(row, &abnormal);
            self.assign_silent(row);
            self.add_findings(row);
            for (at, mut open) in std::mem::take(&mut self.open).into_iter().enumerate() {
                let subjects = if open.signature.is_silence { &silent } else { &abnormal };
                let is_open = open.follow(&row.moment, row.score, subjects, &mut self.channels);
                if let Some(incident) = self.show(&mut open, &row.moment, is_open) {
                    let is_new = incident.status == IncidentStatus::Opened && !open.signature.is_silence;
                    alarm |= is_new || alarmed == Some(at) && incident.status == IncidentStatus::Ongoing;
                    shown.push(incident);
                }
                // One that opens and is over in the same row closes in the next.
                self.open.extend((is_open || open.incident.id > 0).then_some(open));
            }
        }
        self.previous = Some(row.moment.clone());
        (shown, alarm)
    }

    /// The incident as a result has it. There is none for as long as it keeps within a pattern that is normal.
    fn show(&mut self, open: &mut Open, now: &Moment, is_open: bool) -> Option<Incident> {
        open.judged.inspect(|&id| self.verdicts.follow(id, &open.signature));
        let own = self.verdicts.find(open.incident.id).map(|pattern| &pattern.verdict);
        let verdict = own.or_else(|| self.verdicts.matching(&open.signature, !is_open));
        open.incident.status = match open.incident.id {
            0 if verdict == Some(&Verdict::Normal) => {
                open.is_muted = true;
                return None;
            }
            0 => {
                self.last_id += 1;
                open.begin(self.last_id, now);
                IncidentStatus::Opened
            }
            _ if is_open && own != Some(&Verdict::Normal) => IncidentStatus::Ongoing,
            _ => IncidentStatus::Closed,
        };
        open.incident.name = if let Some(Verdict::Fault(name)) = verdict { Some(Arc::clone(name)) } else { None };
        let incident = open.incident.clone();
        if incident.status == IncidentStatus::Closed {
            open.incident.id = 0;
            if self.closed.len() >= HISTORY {
                let unjudged = self.closed.iter().position(|(old, _)| self.verdicts.find(old.id).is_none());
                self.closed.remove(unjudged.unwrap_or(0));
            }
            self.closed.push_back((incident.clone(), open.signature.trimmed()));
        }
        Some(incident)
    }

    /// The incident in which a subject is active.
    fn owner(&self, subject: u64, is_silence: bool) -> Option<usize> {
        self.open.iter().position(|open| open.signature.is_silence == is_silence && open.signature.is_active(subject))
    }

    fn newest(&self) -> Option<usize> {
        self.open.iter().rposition(|open| !open.signature.is_silence)
    }

    /// An alarm opens an incident for the subjects that have none. Without an alarm, they join the newest. Returns the
    /// incident that the alarm is about.
    fn assign_abnormal(&mut self, row: &Row<'_>, abnormal: &[(u64, u64)]) -> Option<usize> {
        let subjects = abnormal.iter().map(|&(subject, _)| subject);
        let mut new: Vec<_> = subjects.filter(|&subject| self.owner(subject, false).is_none()).collect();
        let own =
            row.findings.iter().filter(|found| row.alarm && (new.is_empty() || new.contains(&row.subject(found))));
        let strongest = own.max_by(|one, other| one.ratio.total_cmp(&other.ratio));
        if row.alarm && (!new.is_empty() || self.newest().is_none()) {
            new.extend(strongest.filter(|_| new.is_empty()).map(|found| row.subject(found)));
            self.open.push(Open::new(row.moment.clone(), strongest.map(|found| row.node_name(found)), false));
        }
        let newest = self.newest()?;
        for subject in new {
            self.open[newest].signature.activate(subject, || row.describe(subject, &self.channels));
        }
        row.alarm.then(|| strongest.and_then(|found| self.owner(row.subject(found), false)).unwrap_or(newest))
    }

    /// Sensors that fall silent together are one incident.
    fn assign_silent(&mut self, row: &Row<'_>) {
        for &channel in row.stale {
            let subject = channel as u64;
            let Some(since) = self.channels.get(channel).and_then(|it| it.missing_since.as_ref()) else { continue };
            if self.owner(subject, true).is_some() {
                continue;
            }
            let is_together = |open: &Open| {
                open.signature.is_silence && open.incident.start.row.abs_diff(since.row) < TUNING.brief as u64
            };
            let at = self.open.iter().position(is_together).unwrap_or_else(|| {
                self.open.push(Open::new(since.clone(), None, true));
                self.open.len() - 1
            });
            self.open[at].signature.activate(subject, || row.describe(subject, &self.channels));
        }
    }

    fn add_findings(&mut self, row: &Row<'_>) {
        for found in
            row.findings.iter().filter(|it| it.ratio > TUNING.release || it.finding.persistence != Persistence::Delayed)
        {
            let subject = row.subject(found);
            let Some(at) = self.owner(subject, false).or_else(|| self.newest()) else { return };
            let Open { signature, incident, .. } = &mut self.open[at];
            let (age, channel) = (signature.age, self.channels.get(found.channel as usize));
            let observed = channel.map_or(f64::NAN, |channel| channel.features()[Feature::Value as usize]);
            let evidence = signature.subject(subject, || row.describe(subject, &self.channels));
            if row.is_image && found.ratio > evidence.ratio() {
                evidence.deviation.channel = row.node_name(found);
            }
            evidence.add(found, observed, age);
            // A gap lies before the row that shows it.
            if let Some(before) = self.previous.as_ref().filter(|_| age == 0 && signature.kind() == IncidentKind::Gap) {
                incident.start = before.clone();
            }
        }
    }
}

impl Row<'_> {
    fn subject(&self, found: &RawFinding) -> u64 {
        if self.is_image { 0 } else { found.subject() }
    }

    /// A subject's name and healthy ranges.
    fn describe(&self, subject: u64, channels: &[Channel]) -> (Arc<str>, [Range; 2]) {
        ((self.name)(subject), channels.get(subject as usize).map(|channel| channel.healthy).unwrap_or_default())
    }

    fn node_name(&self, found: &RawFinding) -> Arc<str> {
        (self.name)(RawFinding { channel: RawFinding::NO_CHANNEL, ..*found }.subject())
    }
}
