//! What an operator has said about incidents, and how later ones are matched with those.
//!
//! The nodes learn on regardless, so a verdict changes nothing that they know and can be withdrawn.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::incident::IncidentKind;
use super::ranges::{Channel, Feature};
use super::signature::{Evidence, Role, Signature};
use crate::kinds::{Aspect, Finding, Persistence, RawFinding, TUNING};

/// The most verdicts that are kept. Beyond that the oldest `Normal` goes.
const MAX_VERDICTS: usize = 1000;
/// How many times as strong or as long as an incident that was normal another may be.
const TOLERANCE: f32 = 2.0;
/// The least and the most that its deviation may be, as a share of that one's.
const SAME_SIZE: (f64, f64) = (0.6, 1.25);
/// The share of that one's evidence whose channels it must show too.
const SAME_CHANNELS: f32 = 0.7;
/// By what factor the deviations of one fault may differ.
const SPREAD: f64 = 3.0;
/// The ratio of the finding that stands for a known fault.
const RECOGNISED: f32 = 2.0;

/// What an operator says about an incident.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Verdict {
    /// The same pattern raises no alarm and opens no incident from now on.
    Normal,
    /// The same pattern stays abnormal however often it comes and however long it lasts, and its incidents get this name.
    Fault(Arc<str>),
    /// Takes back what was said about this incident.
    Withdrawn,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Verdicts {
    /// Oldest first.
    pub patterns: Vec<Pattern>,
}

/// An incident that was judged.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Pattern {
    pub id: u64,
    pub verdict: Verdict,
    signature: Signature,
    /// Whether its strongest channel is now where the fault had it.
    is_present: bool,
}

impl Verdicts {
    pub fn set(&mut self, id: u64, verdict: &Verdict, signature: &Signature) {
        self.patterns.retain(|pattern| pattern.id != id);
        if *verdict != Verdict::Withdrawn {
            if self.patterns.len() >= MAX_VERDICTS {
                self.patterns.remove(self.patterns.iter().position(|it| it.verdict == Verdict::Normal).unwrap_or(0));
            }
            self.patterns.push(Pattern {
                id,
                verdict: verdict.clone(),
                signature: signature.trimmed(),
                is_present: false,
            });
        }
    }

    pub fn find(&self, id: u64) -> Option<&Pattern> {
        self.patterns.iter().find(|pattern| pattern.id == id)
    }

    pub fn signature(&self, id: u64) -> Option<&Signature> {
        self.find(id).map(|pattern| &pattern.signature)
    }

    /// Follows an incident that was judged while it was open. What is normal may take a while to unfold, and from then
    /// on only last longer.
    pub fn follow(&mut self, id: u64, signature: &Signature) {
        let Some(pattern) = self.patterns.iter_mut().find(|pattern| pattern.id == id) else { return };
        if pattern.verdict != Verdict::Normal || signature.age <= TUNING.quiet as u64 {
            pattern.signature = signature.trimmed();
        }
        pattern.signature.rows = signature.rows;
        for (subject, evidence) in &mut pattern.signature.subjects {
            evidence.weight = signature.subjects.get(subject).map_or(evidence.weight, |it| it.weight);
        }
    }

    /// The verdict that applies to an incident so far: that of the nearest in size, and of those the latest.
    pub fn matching(&self, signature: &Signature, is_over: bool) -> Option<&Verdict> {
        let applies = |pattern: &&Pattern| match pattern.verdict {
            Verdict::Normal => pattern.covers(signature),
            _ => pattern.resembles(signature, is_over),
        };
        let nearest = |one: &&Pattern, other: &&Pattern| one.distance(signature).total_cmp(&other.distance(signature));
        self.patterns.iter().rev().filter(applies).min_by(nearest).map(|pattern| &pattern.verdict)
    }

    /// Adds or strengthens a finding for each known fault that is present, which the nodes may have grown used to.
    /// Returns what that adds to the score.
    pub fn recognise(&mut self, channels: &[Channel], findings: &mut Vec<RawFinding>) -> f32 {
        let faults = self.patterns.iter_mut().filter(|it| it.verdict != Verdict::Normal && !it.signature.is_silence);
        faults.filter_map(|fault| fault.recognise(channels, findings)).sum()
    }
}

impl Pattern {
    /// Whether nothing in an incident goes beyond this one.
    fn covers(&self, new: &Signature) -> bool {
        let known = &self.signature;
        let is_within = |(subject, new_evidence): (u64, &Evidence)| {
            known.subjects.get(&subject).is_some_and(|known| known.covers(new_evidence, new.age))
        };
        let is_shared = |(subject, _): &(u64, &Evidence)| new.subjects.contains_key(subject);
        let has_unfolded = new.age > 2 * TUNING.brief as u64;
        new.is_silence == known.is_silence
            && weight(new.members()) <= TOLERANCE * weight(known.subjects.iter().map(|(&at, it)| (at, it)))
            && (!has_unfolded || weight(known.members().filter(is_shared)) >= SAME_CHANNELS * weight(known.members()))
            && new.rows as f32 <= TOLERANCE * known.rows as f32 + TUNING.transition
            && new.members().all(is_within)
            && known.members().any(|(subject, _)| new.member(subject).is_some())
    }

    /// Whether an incident does the same as this one to this one's strongest channel.
    fn resembles(&self, new: &Signature, is_over: bool) -> bool {
        let (known, quiet) = (&self.signature, TUNING.quiet as u64);
        let Some((ours, its)) = self.leaders(new) else { return false };
        // A fault may last any time, but a spike does not last.
        let may_last = |rows: u64, other: u64| other > quiet || rows <= 2 * other + quiet;
        let is_alike = if ours.kind() == IncidentKind::Shape {
            let rises = |it: &Evidence| it.limit().map(|(_, healthy, faulty)| faulty > healthy);
            rises(ours) == rises(its)
        } else {
            let share = its.offset() / ours.offset();
            share.is_nan() || (1.0 / SPREAD..=SPREAD).contains(&share)
        };
        // Among known readings, which node objects most varies from one time to the next.
        let are_known = ours.limit().is_none() && its.limit().is_none();
        let is_same_kind = ours.kind() == its.kind() || are_known && (its.shows(ours.kind()) || ours.shows(its.kind()));
        new.is_silence == known.is_silence
            && is_same_kind
            && is_alike
            && (known.is_silence || may_last(new.rows, known.rows) && (!is_over || may_last(known.rows, new.rows)))
    }

    /// What this incident and a new one have on this one's strongest channel.
    fn leaders<'a>(&'a self, new: &'a Signature) -> Option<(&'a Evidence, &'a Evidence)> {
        let (subject, ours) = self.signature.leader()?;
        Some((ours, new.member(subject)?))
    }

    /// The factor between the two deviations.
    fn distance(&self, new: &Signature) -> f64 {
        let share = self.leaders(new).map_or(f64::INFINITY, |(ours, its)| (its.offset() / ours.offset()).abs());
        share.max(1.0 / share).max(1.0)
    }

    fn recognise(&mut self, channels: &[Channel], findings: &mut Vec<RawFinding>) -> Option<f32> {
        let (subject, fault) = self.signature.leader()?;
        let channel = channels.get(usize::try_from(subject).ok()?)?;
        let Some((feature, healthy, faulty)) = fault.limit() else {
            // Its readings are all known ones, so only a node can tell that they are out of place.
            let share = |found: &RawFinding| (channel.features()[0] - found.finding.expected) / fault.offset();
            let is_same = |found: &&mut RawFinding| {
                found.subject() == subject && found.finding.persistence == Persistence::Lasting && share(found) > 0.5
            };
            let lasts = fault.kind() != IncidentKind::Shape && self.signature.rows > TUNING.quiet as u64;
            findings.iter_mut().filter(is_same).filter(|_| lasts).for_each(|it| it.ratio = it.ratio.max(RECOGNISED));
            return None;
        };
        let way = |value: f64| (value - healthy) / (faulty - healthy);
        let (now, recent) = (way(channel.features()[feature as usize]), channel.recent[feature as usize]);
        // A channel that wanders or counts up gets there too, but slowly.
        let has_crept = recent.low <= recent.high && way(recent.low).min(way(recent.high)) > 0.25;
        self.is_present = if self.is_present { now > 0.25 } else { now > 0.5 && !has_crept };
        self.is_present.then_some(())?;
        let (aspect, expected) = match feature {
            Feature::Value => (Aspect::Value, fault.deviation.expected),
            Feature::Roughness => (Aspect::Shape, f64::NAN),
        };
        let finding =
            Finding { aspect, persistence: Persistence::Lasting, expected, unfamiliar: aspect == Aspect::Value };
        let (node, channel, contribution) = (fault.node, subject as u32, 1.0);
        findings.push(RawFinding { frame: 0, node, channel, contribution, ratio: RECOGNISED, finding });
        Some(contribution)
    }
}

/// What some subjects have added to the score.
fn weight<'a>(subjects: impl Iterator<Item = (u64, &'a Evidence)>) -> f32 {
    subjects.map(|(_, it)| it.weight).sum()
}

impl Evidence {
    /// Whether `new`, of an incident of this `age`, is of no other kind or direction, and not much larger or smaller.
    fn covers(&self, new: &Self, age: u64) -> bool {
        let share = new.offset() / self.offset();
        let has_risen = self.role != Role::Bystander && age > 2 * self.rise + TUNING.brief as u64;
        let fits = if self.kind() == IncidentKind::Shape {
            share.abs() <= TOLERANCE.into()
        } else {
            (if has_risen { SAME_SIZE.0 } else { 0.0 }..=SAME_SIZE.1).contains(&share)
        };
        (fits || share.is_nan())
            && new.ratios.iter().zip(self.ratios).all(|(&new, ours)| new <= (TOLERANCE * ours).max(1.0))
    }
}
