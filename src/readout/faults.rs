//! Score, alarm and causes, from the findings of all nodes.

use serde::{Deserialize, Serialize};

use super::causes::TopCauses;
use super::episodes::Episodes;
use super::joint::JointThreshold;
use crate::kinds::{AlarmSettings, Persistence, RawFinding, Summary, TUNING};
use crate::numeric::follow;
use crate::record::Schema;
use crate::stream::LocalTime;

/// How many rows that hold a value warm-up lasts.
const WARM_UP: u32 = 150;
/// The least score, and what the mean contribution of the channels is multiplied by above it. Noise then scores about 1.
const SCALE: (f32, f32) = (0.8, 3.5);
/// The weight of an open episode allows for a change of mode that moves this many channels.
const MOVING: f32 = 6.0;
/// The ratio from which a context channel has changed abruptly. It is under 1, since those that follow may be less noisy.
const CONTEXT_JUMP: f32 = 0.75;
/// The contribution from which any other channel has.
const ABRUPT: f32 = 0.1;
/// The share of the channels, and no fewer than three, that a change of mode moves.
const MOST: f32 = 0.4;
/// For how many nanoseconds after the clocks change every daily rhythm has an unusual shape.
const SHIFTED: i64 = 86_400_000_000_000;

/// What the detector needs of one frame.
pub(crate) struct Findings<'a> {
    pub summary: Summary,
    pub findings: &'a mut Vec<RawFinding>,
    /// Whether each channel of the graph is context, and how many are not.
    pub context: &'a [bool],
    pub channels: f32,
    pub learning: bool,
    pub has_value: bool,
    pub time: Option<LocalTime>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Faults {
    pub score: f32,
    pub alarm: bool,
    pub warm: bool,
    pub causes: TopCauses,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct FaultDetector {
    /// The rows that held a value, until the score has its full weight.
    rows: u32,
    /// The sum of the contributions. It rises at once and falls over a few rows.
    sum: f32,
    /// From 0 to 1: how near to its threshold the strongest lasting finding has lately been.
    lasting: f32,
    /// The UTC offset of the last row, and the time at which it last changed.
    offset: Option<i32>,
    shifted: Option<i64>,
    /// Until this row, a young network takes what it finds for a mode that it has not seen.
    excused: u32,
    joint: JointThreshold,
    episodes: Episodes,
}

impl FaultDetector {
    pub const RECORD: Schema = Schema { kind: "faults", version: 1 };

    /// The detector of a network that has seen `rows` rows.
    pub fn after(rows: u64) -> Self {
        Self { rows: rows.min(TUNING.ramp as u64) as u32, ..Self::default() }
    }

    /// Its threshold, for another machine that has yet to warm up.
    pub fn for_sibling(self) -> Self {
        Self { joint: self.joint, ..Self::default() }
    }

    pub fn is_consistent(&self) -> bool {
        self.episodes.is_consistent()
    }

    pub fn read(&mut self, row: Findings<'_>, settings: &AlarmSettings) -> Faults {
        let Findings { summary, findings, context, channels, learning, has_value, time } = row;
        let (warm, weight) = (self.rows >= WARM_UP, (self.rows as f32 / TUNING.ramp).min(1.0));
        self.rows = self.rows.saturating_add(has_value.into());
        let is_context = |found: &RawFinding| context.get(found.channel as usize) == Some(&true);
        let is_jump =
            |found: &RawFinding| found.finding.persistence == Persistence::Brief && found.ratio > CONTEXT_JUMP;
        if findings.iter().any(|found| is_context(found) && is_jump(found)) {
            self.episodes.explain();
        }
        findings.retain(|found| !is_context(found));
        if let Some((score, node)) = summary.worst_patch.get() {
            // An object moves from one region of an image to the next, so all of them are one subject.
            let subjects = findings.iter().map(|found| (0, found)).filter(|_| warm);
            let alarm = self.episodes.update(subjects, None, settings.min_duration);
            // It covers few of an image's leaves, and would be lost in their mean.
            return Faults { score, alarm, warm, causes: TopCauses::of_patch(score, node) };
        }
        if self.is_shifted(time) {
            self.episodes.explain_shapes();
        }

        // A fault that lasts on one channel must outscore any passing change on many.
        let lasting = findings.iter().filter(|found| found.finding.persistence == Persistence::Lasting);
        let ratio = lasting.fold(0.0, |ratio, found| found.ratio.max(ratio)).min(1.0);
        let target = (ratio * ratio) * (ratio * ratio);
        let span = if target > self.lasting { TUNING.quiet } else { TUNING.fast };
        follow(&mut self.lasting, target, 1.0 / span);
        let sum = summary.score + TUNING.incident_weight * channels.min(MOVING).sqrt() * self.lasting * self.lasting;
        follow(&mut self.sum, sum, 1.0 / TUNING.fast);
        self.sum = self.sum.max(sum);
        let scale = SCALE.1 * weight / channels;
        findings.sort_by_key(RawFinding::subject);
        let by_subject = findings.chunk_by(|one, other| one.subject() == other.subject());
        // A change of mode moves most channels.
        let on_most = |is_sign: fn(&RawFinding) -> bool| {
            by_subject.clone().filter(|same| same.iter().any(is_sign)).count() as f32 >= (MOST * channels).max(3.0)
        };
        if on_most(|found| found.finding.persistence == Persistence::Brief && found.contribution > ABRUPT) {
            self.episodes.explain_change();
        }
        let joint = self.joint.judge(self.sum, channels, findings, time.map(|local| local.time), learning, settings);
        let strongest = findings.iter().max_by(|one, other| one.contribution.total_cmp(&other.contribution));
        let joint = strongest.map(|found| RawFinding { ratio: joint, ..*found }).filter(|_| warm);
        let subjects = findings.iter().map(|found| (found.subject(), found)).filter(|_| warm);
        let alarm = self.episodes.update(subjects, joint, settings.min_duration);
        // A network that has only just started has not seen every operating mode.
        if weight < 1.0 && on_most(|found| found.ratio > TUNING.release) {
            self.excused = self.rows + TUNING.quiet as u32;
        }
        let alarm = alarm && self.rows > self.excused;
        // Spikes that a channel often has count in full towards the cause, and less towards the score.
        let named: f32 = findings.iter().map(|found| found.contribution).sum();
        let causes =
            TopCauses::of(by_subject, if named > summary.score { scale * summary.score / named } else { scale });
        Faults { score: SCALE.0 + scale * self.sum, alarm, warm, causes }
    }

    /// See [`Episodes::open`].
    pub fn open(&self) -> impl Iterator<Item = (u64, u64)> {
        self.episodes.open()
    }

    /// Whether the clocks changed less than a day ago.
    fn is_shifted(&mut self, time: Option<LocalTime>) -> bool {
        let Some(LocalTime { time, offset }) = time else { return false };
        if self.offset.replace(offset).is_some_and(|before| before != offset) {
            self.shifted = Some(time.0);
        }
        self.shifted.is_some_and(|shifted| (0..SHIFTED).contains(&time.0.saturating_sub(shifted)))
    }

    /// Ends the present episodes, at a break in the stream or when the present is taken as normal.
    pub fn clear(&mut self) {
        (self.sum, self.lasting) = (0.0, 0.0);
        self.episodes.clear();
    }
}
