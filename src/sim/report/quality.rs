use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::Outcome;
use crate::model::State;

/// Two alarms are the same one if they are at most this many frames apart.
const TOLERANCE: u64 = 50;

/// How a run's answers differ from those of a reference.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Quality {
    /// The reference's alarms.
    pub alarms: usize,
    /// Those that the run did not raise within 50 frames.
    pub alarms_missed: usize,
    /// Those that it raised at a later frame.
    pub alarms_delayed: usize,
    /// The longest of those delays, in frames.
    pub longest_alarm_delay: u64,
    /// The run's alarms that the reference does not have.
    pub alarms_extra: usize,
    /// The share of frames in the same state. Runs number their states as they learn them, so states are first paired
    /// one to one, the most frequent pairs first.
    pub state_agreement: f64,
    /// The mean difference in score, over the frames that have one in both.
    pub score_error: f64,
}

/// The fields of a result that are compared.
#[derive(Clone, Copy)]
pub(crate) struct Answer {
    row: u64,
    pub(super) score: f32,
    state: State,
    pub(super) alarm: bool,
}

impl Answer {
    pub fn of(&Outcome { row, score, state, alarm, .. }: &Outcome) -> Self {
        Self { row, score, state, alarm }
    }

    pub fn all(results: &[Outcome]) -> Vec<Self> {
        results.iter().map(Self::of).collect()
    }
}

impl Quality {
    /// Compares the results of the same frames. Where `results` end early, the rest count as wrong.
    pub fn of(results: &[Outcome], reference: &[Outcome]) -> Self {
        Self::compare(&Answer::all(results), &Answer::all(reference))
    }

    pub(crate) fn compare(results: &[Answer], reference: &[Answer]) -> Self {
        let alarms = |all: &[Answer]| all.iter().filter(|one| one.alarm).map(|one| one.row).collect::<BTreeSet<_>>();
        let (expected, mut raised) = (alarms(reference), alarms(results));
        let mut quality = Self { alarms: expected.len(), ..Self::default() };
        // Alarms on the very same frame pair up first, so that none of them is taken by a neighbour.
        let moved: Vec<u64> = expected.into_iter().filter(|row| !raised.remove(row)).collect();
        for row in moved {
            let near = raised.range(row.saturating_sub(TOLERANCE)..=row + TOLERANCE).copied();
            match near.min_by_key(|found| found.abs_diff(row)) {
                Some(found) => {
                    raised.remove(&found);
                    quality.alarms_delayed += usize::from(found > row);
                    quality.longest_alarm_delay = quality.longest_alarm_delay.max(found.saturating_sub(row));
                }
                None => quality.alarms_missed += 1,
            }
        }
        let errors = results.iter().zip(reference).map(|(found, expected)| (found.score - expected.score).abs());
        let (sum, count) =
            errors.filter(|error| !error.is_nan()).fold((0.0, 0_u64), |(s, n), e| (s + f64::from(e), n + 1));
        Self {
            alarms_extra: raised.len(),
            state_agreement: agreement(results, reference),
            score_error: sum / count.max(1) as f64,
            ..quality
        }
    }
}

fn agreement(results: &[Answer], reference: &[Answer]) -> f64 {
    let mut counts = BTreeMap::<_, usize>::new();
    for (found, expected) in results.iter().zip(reference) {
        *counts.entry((found.state, expected.state)).or_default() += 1;
    }
    let mut pairs: Vec<_> = counts.into_iter().collect();
    pairs.sort_by_key(|&(_, count)| Reverse(count));
    let (mut ours, mut theirs, mut agreed) = (BTreeSet::new(), BTreeSet::new(), 0);
    for ((found, expected), count) in pairs {
        if !ours.contains(&found) && theirs.insert(expected) {
            ours.insert(found);
            agreed += count;
        }
    }
    if reference.is_empty() { 1.0 } else { agreed as f64 / reference.len() as f64 }
}
