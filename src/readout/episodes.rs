//! The one rule for alarms. An episode is a run of findings about one channel or node, and raises one alarm.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::kinds::{Aspect, Finding, Persistence, RawFinding, TUNING};

/// A channel follows the mode if it has moved in one of this many changes before the present one.
const RECENT_CHANGES: u64 = 8;

/// Something that is wrong with one channel or node.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Episode {
    began: u64,
    /// The last row with a finding of the fault itself, and the last with any, such as that of a long window.
    seen: u64,
    echoed: u64,
    /// The last row with an abrupt change, and the last with a lasting finding over its threshold.
    jumped: u64,
    passed: u64,
    /// The highest ratio of its lasting findings, or 0 if none has passed its threshold.
    level: f32,
    /// By how many rows the abnormal ones have outnumbered the rest, until the alarm is raised.
    pending: Option<u32>,
    /// The last row that counted as abnormal.
    abnormal: u64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Episodes {
    /// The rows so far.
    now: u64,
    open: BTreeMap<u64, Episode>,
    /// The changes of mode so far. For each subject that moved in a recent one: its number, and the row until which that
    /// explains the subject's shapes.
    changes: u64,
    moved: BTreeMap<u64, (u64, u64)>,
    /// Until these rows, an alarm belongs to the last one, and a change is explained by one in a context channel.
    merged_until: u64,
    explained_until: u64,
    /// Until these, every unusual shape is explained, a change of mode goes on, and a high sum is part of the last one.
    shapes_until: u64,
    changing_until: u64,
    joint_until: u64,
}

impl Episodes {
    /// Takes the findings of one row, each with its subject, and returns whether to raise an alarm. `joint` is the
    /// strongest of them with the ratio of their sum, which counts only while no episode is open.
    pub fn update<'a>(
        &mut self,
        findings: impl Iterator<Item = (u64, &'a RawFinding)> + Clone,
        joint: Option<RawFinding>,
        min_duration: u32,
    ) -> bool {
        self.now += 1;
        let (now, quiet) = (self.now, TUNING.quiet as u64);
        self.open.retain(|_, episode| now - episode.echoed <= quiet);
        if now <= self.changing_until {
            // Spikes are ordinary on some channels.
            for (subject, _) in findings.clone().filter(|(_, found)| !found.is_spike()) {
                let (change, until) = self.moved.entry(subject).or_insert((self.changes, 0));
                if std::mem::replace(change, self.changes) != self.changes {
                    *until = now + TUNING.slow as u64;
                }
            }
        }
        // A fault disturbs the channels that depend on its own, and a large one keeps them off what is expected.
        let present = self.open.values().filter(|episode| now - episode.seen <= quiet);
        let (abrupt, lasting) = present
            .map(|episode| episode.level)
            .reduce(f32::max)
            .map_or((1.0, 1.0), |level| (TUNING.clearly, level.sqrt().clamp(TUNING.clearly, TUNING.escalation)));
        for (subject, &RawFinding { ratio, finding, .. }) in findings.filter(|(_, found)| found.ratio > TUNING.release)
        {
            let is_explained = self.is_explained(subject, finding);
            let needed = if finding.persistence == Persistence::Lasting { lasting } else { abrupt };
            let opens = ratio > needed && !is_explained;
            let is_new = match self.open.get_mut(&subject) {
                Some(episode) => episode.follow(now, ratio, finding.persistence, opens),
                None => opens,
            };
            if is_new {
                let level = if finding.persistence == Persistence::Lasting { ratio } else { 0.0 };
                self.open.insert(subject, Episode::new(now, level));
            } else if is_explained {
                // The long windows will hold this change for a while yet.
                self.open.entry(subject).or_insert(Episode { echoed: now, ..Episode::default() });
            }
        }
        if let Some(found) = joint.filter(|found| found.ratio > 1.0) {
            let is_explained = now <= self.explained_until || self.is_explained(found.subject(), found.finding);
            if now > self.joint_until && !is_explained && self.open.values().all(|episode| episode.began == 0) {
                self.open.insert(found.subject(), Episode::new(now, 0.0));
            }
            self.joint_until = now + quiet;
        }
        let mut is_due = false;
        for episode in self.open.values_mut() {
            is_due |= episode.is_due(now, min_duration);
        }
        let should_alarm = is_due && now > self.merged_until;
        if is_due {
            self.merged_until = now + 2 * TUNING.brief as u64;
        }
        should_alarm
    }

    /// Notes that a context channel changes in the next row, so that those which follow it open no episode by changing.
    pub fn explain(&mut self) {
        self.explained_until = self.now + TUNING.quiet as u64;
    }

    /// Notes that the mode changes in the next row, so that the channels which move with it open no episode by their shapes.
    pub fn explain_change(&mut self) {
        if self.now >= self.changing_until {
            self.changes = self.changes.wrapping_add(1);
            self.moved.retain(|_, (change, _)| self.changes.wrapping_sub(*change) <= RECENT_CHANGES);
        }
        self.changing_until = self.now + TUNING.transition as u64;
    }

    /// Notes that no shape is a fault while long windows hold the next row.
    pub fn explain_shapes(&mut self) {
        self.shapes_until = self.now + TUNING.slow as u64;
    }

    fn is_explained(&self, subject: u64, finding: Finding) -> bool {
        match (finding.persistence, finding.aspect) {
            (Persistence::Lasting, _) => false,
            (Persistence::Delayed, _) | (_, Aspect::Shape) => {
                self.now <= self.explained_until.max(self.shapes_until)
                    || self.moved.get(&subject).is_some_and(|&(_, until)| self.now <= until)
            }
            (Persistence::Brief, _) => self.now <= self.explained_until,
        }
    }

    /// Each subject that has an episode, and for how many rows it has shown no sign of the fault.
    pub fn open(&self) -> impl Iterator<Item = (u64, u64)> {
        let open = self.open.iter().filter(|(_, episode)| episode.began > 0 && episode.pending.is_none());
        open.map(|(&subject, episode)| (subject, self.now - episode.seen))
            .filter(|&(_, idle)| idle <= TUNING.quiet as u64)
    }

    /// Ends every episode.
    pub fn clear(&mut self) {
        self.open.clear();
    }

    /// Whether loaded episodes all lie in the past.
    pub fn is_consistent(&self) -> bool {
        self.now < 1 << 62
            && self
                .open
                .values()
                .all(|it| it.began.max(it.jumped).max(it.passed).max(it.seen).max(it.echoed) <= self.now)
    }
}

impl Episode {
    fn new(now: u64, level: f32) -> Self {
        Self { began: now, seen: now, echoed: now, jumped: 0, passed: now, level, pending: Some(0), abnormal: now }
    }

    /// Takes a further finding, and returns whether it is of a new fault. It `opens` one if this is over but for its echo.
    fn follow(&mut self, now: u64, ratio: f32, persistence: Persistence, opens: bool) -> bool {
        let quiet = TUNING.quiet as u64;
        match persistence {
            Persistence::Delayed => self.echoed = now,
            _ if now - self.seen > quiet => return opens,
            Persistence::Brief if ratio > TUNING.escalation => (self.seen, self.echoed, self.jumped) = (now, now, now),
            Persistence::Brief if ratio > 1.0 => (self.seen, self.echoed) = (now, now),
            Persistence::Brief => {}
            Persistence::Lasting => {
                self.abnormal = now;
                // A fault that merely grows, or shows more in another mode, is the same fault. One that jumps is not.
                let has_jumped = now - self.began > quiet && now - self.jumped <= 2 * TUNING.brief as u64;
                self.passed = if ratio > 1.0 { now } else { self.passed };
                // Noise comes near the threshold now and then, so that keeps an episode open only for a while.
                if ratio > 1.0 || self.level > 0.0 && now - self.passed <= TUNING.slow as u64 {
                    (self.seen, self.echoed) = (now, now);
                    self.level = if has_jumped { self.level } else { self.level.max(ratio) };
                }
                return has_jumped && ratio > TUNING.escalation * self.level.max(1.0);
            }
        }
        false
    }

    /// Counts the present row, and returns whether the episode has just lasted long enough for its alarm.
    fn is_due(&mut self, now: u64, min_duration: u32) -> bool {
        let Some(rows) = self.pending else { return false };
        let rows = if self.abnormal == now { rows.saturating_add(1) } else { rows.saturating_sub(2) };
        self.pending = (rows < min_duration).then_some(rows);
        self.pending.is_none()
    }
}
