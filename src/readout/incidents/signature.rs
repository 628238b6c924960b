//! What the findings of one incident add up to, for each channel.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::incident::{Deviation, IncidentKind};
use super::ranges::{Feature, Range};
use crate::kinds::{Aspect, Persistence, RawFinding, TUNING};

/// The kinds that findings can have, in the order of [`Evidence::ratios`].
const KINDS: [IncidentKind; 5] =
    [IncidentKind::Value, IncidentKind::Shape, IncidentKind::Relation, IncidentKind::TimeOfDay, IncidentKind::Gap];

/// The most subjects that are kept of an incident that is over.
const MAX_KEPT: usize = 48;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Signature {
    pub is_silence: bool,
    /// The rows since it began, and up to its last evidence.
    pub age: u64,
    pub rows: u64,
    /// By subject: a channel, or a node.
    pub subjects: BTreeMap<u64, Evidence>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Role {
    /// It came near its threshold meanwhile.
    Bystander,
    Active,
    /// It was active, or has added more to the score than any that is. It does not keep the incident open.
    Passive,
}

/// What one subject has shown.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Evidence {
    pub role: Role,
    /// The node with the strongest finding.
    pub node: u32,
    /// The sum of its contributions to the score.
    pub weight: f32,
    /// The highest ratio of each kind.
    pub ratios: [f32; KINDS.len()],
    /// For each kind, the sum of the ratios of lasting findings that passed their thresholds.
    lasting: [f32; KINDS.len()],
    /// The rows with such a finding, and the incident's age at the last of them.
    lasted: (u32, u64),
    /// By feature, the channel's range before the incident, and its roughness during it.
    healthy: [Range; 2],
    pub roughness: Range,
    pub deviation: Deviation,
    /// The incident's age when the subject became active, and when its deviation last grew clearly.
    joined: u64,
    pub rise: u64,
}

impl Signature {
    pub fn members(&self) -> impl Iterator<Item = (u64, &Evidence)> {
        self.subjects.iter().filter(|(_, it)| it.role != Role::Bystander).map(|(&subject, it)| (subject, it))
    }

    /// Whether the counts that were loaded leave room to count on.
    pub fn is_consistent(&self) -> bool {
        self.subjects.values().map(|it| it.rise).chain([self.age, self.rows]).all(|rows| rows < 1 << 60)
    }

    pub fn member(&self, subject: u64) -> Option<&Evidence> {
        self.subjects.get(&subject).filter(|it| it.role != Role::Bystander)
    }

    /// A copy with only the strongest subjects, members first.
    pub fn trimmed(&self) -> Self {
        let mut subjects: Vec<_> = self.subjects.iter().collect();
        let is_bystander = |it: &Evidence| it.role == Role::Bystander;
        subjects.sort_by(|(_, one), (_, other)| is_bystander(one).cmp(&is_bystander(other)).then(one.rank(other)));
        Self { subjects: subjects.into_iter().take(MAX_KEPT).map(|(&at, it)| (at, it.clone())).collect(), ..*self }
    }

    pub fn is_active(&self, subject: u64) -> bool {
        self.subjects.get(&subject).is_some_and(|it| it.role == Role::Active)
    }

    /// The strongest member.
    pub fn leader(&self) -> Option<(u64, &Evidence)> {
        self.members().min_by(|(_, one), (_, other)| one.rank(other))
    }

    pub fn kind(&self) -> IncidentKind {
        if self.is_silence { IncidentKind::Silence } else { self.leader().map_or(KINDS[0], |(_, it)| it.kind()) }
    }

    /// The members that are channels, strongest first.
    pub fn deviations(&self) -> Arc<[Deviation]> {
        let mut members: Vec<_> = self.members().map(|(_, it)| it).filter(|it| !it.is_gap()).collect();
        members.sort_by(|one, other| one.rank(other));
        members.into_iter().map(|it| it.deviation.clone()).collect()
    }

    /// A fault may first pass a threshold on a channel that depends on the faulty one.
    pub fn promote_strongest(&mut self) {
        let strongest = self.subjects.values_mut().min_by(|one, other| other.weight.total_cmp(&one.weight));
        if let Some(strongest) = strongest.filter(|it| it.role == Role::Bystander && it.weight > 0.0) {
            strongest.role = Role::Passive;
        }
    }

    /// `describe` gives the name and the healthy ranges of one that is new.
    pub fn subject(&mut self, subject: u64, describe: impl FnOnce() -> (Arc<str>, [Range; 2])) -> &mut Evidence {
        self.subjects.entry(subject).or_insert_with(|| Evidence::new(describe()))
    }

    pub fn activate(&mut self, subject: u64, describe: impl FnOnce() -> (Arc<str>, [Range; 2])) {
        let (age, evidence) = (self.age, self.subject(subject, describe));
        if std::mem::replace(&mut evidence.role, Role::Active) == Role::Bystander {
            evidence.joined = age;
        }
    }
}

impl Evidence {
    fn new((channel, healthy): (Arc<str>, [Range; 2])) -> Self {
        Self {
            role: Role::Bystander,
            node: 0,
            weight: 0.0,
            ratios: <_>::default(),
            lasting: <_>::default(),
            lasted: (0, u64::MAX),
            healthy,
            roughness: Range::default(),
            deviation: Deviation { channel, observed: f64::NAN, expected: f64::NAN },
            joined: 0,
            rise: 0,
        }
    }

    /// Takes a finding at the incident's `age`, when the channel reads `observed`.
    pub fn add(&mut self, found: &RawFinding, observed: f64, age: u64) {
        let RawFinding { ratio, contribution, finding, .. } = *found;
        let kind = match finding.aspect {
            Aspect::Value => 0,
            Aspect::Shape => 1,
            Aspect::Relation => 2,
            Aspect::TimeOfDay => 3,
            Aspect::Gap => 4,
        };
        let is_lasting = finding.persistence == Persistence::Lasting;
        if is_lasting && ratio > 1.0 {
            self.lasting[kind] += ratio;
            self.lasted = (self.lasted.0.saturating_add((self.lasted.1 != age).into()), age);
        }
        self.node = if ratio > self.ratio() { found.node } else { self.node };
        (self.weight, self.ratios[kind]) = (self.weight + contribution, self.ratios[kind].max(ratio));

        // The abrupt end of a fault is as surprising as its start, but it is the way back.
        let is_onset = age.saturating_sub(self.joined) < TUNING.brief as u64;
        let (new, held) = (observed - finding.expected, self.offset());
        let bar = if new * held < 0.0 { f64::from(TUNING.clearly) } else { 1.0 } * held.abs();
        let may_replace = is_lasting || is_onset || new * held > 0.0;
        if held.is_nan() && !observed.is_nan() || may_replace && new.abs() > bar {
            if held.is_nan() || new.abs() > f64::from(TUNING.clearly) * held.abs() {
                self.rise = age;
            }
            (self.deviation.observed, self.deviation.expected) = (observed, finding.expected);
        }
    }

    /// The largest deviation, with its sign, or NaN.
    pub fn offset(&self) -> f64 {
        self.deviation.observed - self.deviation.expected
    }

    pub fn ratio(&self) -> f32 {
        self.ratios.into_iter().fold(0.0, f32::max)
    }

    /// What lasts says more than the step with which it began. A strange reading also breaks shapes and relations, but
    /// lasting noise has strange readings too.
    pub fn kind(&self) -> IncidentKind {
        let measure = if self.lasts() { &self.lasting } else { &self.ratios };
        match KINDS[(0..KINDS.len()).fold(0, |best, kind| if measure[kind] > measure[best] { kind } else { best })] {
            IncidentKind::Shape if self.lasts() => IncidentKind::Shape,
            _ if self.healthy[Feature::Value as usize].passed(self.deviation.observed).is_some() => IncidentKind::Value,
            kind => kind,
        }
    }

    /// The feature that left its healthy range, the end of that range, and how far the feature went.
    pub fn limit(&self) -> Option<(Feature, f64, f64)> {
        let (feature, extremes) = match self.kind() {
            IncidentKind::Value => (Feature::Value, [self.deviation.observed; 2]),
            IncidentKind::Shape if self.lasts() => (Feature::Roughness, [self.roughness.low, self.roughness.high]),
            _ => return None,
        };
        let passed = |extreme: f64| Some((feature, self.healthy[feature as usize].passed(extreme)?, extreme));
        extremes.into_iter().filter(|extreme| extreme.is_finite()).find_map(passed)
    }

    /// Whether some finding of this kind passed its threshold.
    pub fn shows(&self, kind: IncidentKind) -> bool {
        KINDS.iter().zip(self.ratios).any(|(&its, ratio)| its == kind && ratio > 1.0)
    }

    fn lasts(&self) -> bool {
        self.lasted.0 as f32 > TUNING.transition
    }

    fn is_gap(&self) -> bool {
        self.kind() == IncidentKind::Gap
    }

    /// A gap comes first, since it explains what follows it.
    fn rank(&self, other: &Self) -> std::cmp::Ordering {
        let by_weight = other.weight.total_cmp(&self.weight).then(other.ratio().total_cmp(&self.ratio()));
        other.is_gap().cmp(&self.is_gap()).then(by_weight)
    }
}
