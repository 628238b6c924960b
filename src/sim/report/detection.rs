use serde::Serialize;

use super::quality::Answer;

/// How a run's scores and alarms fit the rows that are known to be faulty.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Detection {
    /// The area under the curve of precision and recall, if any row is faulty. A row without a score ranks last.
    pub pr_auc: Option<f64>,
    /// The same for the undisturbed network.
    pub undisturbed_pr_auc: Option<f64>,
    /// Runs of faulty rows.
    pub incidents: usize,
    /// Those with an alarm.
    pub incidents_found: usize,
    /// The mean number of frames from their start to their first alarm.
    pub mean_delay: Option<f64>,
    /// Alarms at other rows.
    pub false_alarms: usize,
}

impl Detection {
    /// `answers` may end before `faulty` does.
    pub(crate) fn of(answers: &[Answer], undisturbed: &[Answer], faulty: &[bool]) -> Self {
        let (mut start, mut incidents, mut delays, mut false_alarms) = (0, 0, Vec::new(), 0);
        for run in faulty.chunk_by(|one, next| one == next) {
            let mut alarms = (0..run.len()).filter(|row| answers.get(start + row).is_some_and(|answer| answer.alarm));
            if run[0] {
                incidents += 1;
                delays.extend(alarms.next());
            } else {
                false_alarms += alarms.count();
            }
            start += run.len();
        }
        Self {
            pr_auc: area(answers, faulty),
            undisturbed_pr_auc: area(undisturbed, faulty),
            incidents,
            incidents_found: delays.len(),
            mean_delay: (!delays.is_empty()).then(|| delays.iter().sum::<usize>() as f64 / delays.len() as f64),
            false_alarms,
        }
    }
}

fn area(answers: &[Answer], faulty: &[bool]) -> Option<f64> {
    pr_auc(&answers.iter().map(|answer| answer.score.into()).collect::<Vec<_>>(), faulty)
}

/// The area under the curve of precision and recall: the mean precision at the score of each faulty row, if there is one.
/// A row whose score is NaN or left out ranks last.
#[doc(hidden)]
pub fn pr_auc(scores: &[f64], faulty: &[bool]) -> Option<f64> {
    let score = |row: usize| scores.get(row).map_or(f64::MIN, |score| score.max(f64::MIN));
    let mut rows: Vec<usize> = (0..faulty.len()).collect();
    rows.sort_by(|&one, &other| score(other).total_cmp(&score(one)));
    let (mut flagged, mut found, mut area) = (0, 0, 0.0);
    for tie in rows.chunk_by(|&one, &next| score(one) == score(next)) {
        let faults = tie.iter().filter(|&&row| faulty[row]).count();
        (flagged, found) = (flagged + tie.len(), found + faults);
        area += faults as f64 * found as f64 / flagged as f64;
    }
    (found > 0).then(|| area / found as f64)
}
