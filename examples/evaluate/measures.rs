//! How answers are scored.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

pub fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let (sum, count) = values.into_iter().fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    sum / count
}

/// The position of the largest value, and the first on a tie.
pub fn peak(values: impl IntoIterator<Item = f64>) -> usize {
    values.into_iter().enumerate().fold((0, f64::MIN), |best, next| if next.1 > best.1 { next } else { best }).0
}

/// The area under the precision-recall curve: the mean precision at the score of each faulty row.
pub fn pr_auc(scores: &[f64], faulty: &[bool]) -> f64 {
    let mut rows: Vec<(f64, bool)> =
        scores.iter().map(|score| score.max(f64::MIN)).zip(faulty.iter().copied()).collect();
    rows.sort_by(|a, b| b.0.total_cmp(&a.0));
    let (mut flagged, mut found, mut area) = (0.0, 0.0, 0.0);
    for tie in rows.chunk_by(|a, b| a.0 == b.0) {
        let faults = tie.iter().filter(|row| row.1).count() as f64;
        flagged += tie.len() as f64;
        found += faults;
        area += faults * found / flagged;
    }
    area / found
}

/// One file's raw score under NAB's standard profile, from the rows of its alarms in order.
pub fn nab(alarms: impl Iterator<Item = usize>, windows: &[RangeInclusive<usize>], rows: usize) -> f64 {
    const FALSE_ALARM: f64 = 0.11;
    // NAB's scaled sigmoid, of a distance past a window's end in window lengths.
    let worth = |past: f64| if past > 3.0 { -1.0 } else { -(2.5 * past).tanh() };
    let probation = (rows * 15 / 100).min(750);
    let (mut earned, mut lost) = (vec![None; windows.len()], 0.0);
    for row in alarms.filter(|&row| row >= probation) {
        let Some(latest) = windows.iter().rposition(|window| *window.start() <= row) else {
            lost += FALSE_ALARM;
            continue;
        };
        let (start, end, row) = (*windows[latest].start() as f64, *windows[latest].end() as f64, row as f64);
        if row <= end {
            earned[latest].get_or_insert(worth((row - end - 1.0) / (end - start + 1.0)) / worth(-1.0));
        } else {
            lost -= FALSE_ALARM * worth((row - end) / (end - start));
        }
    }
    earned.iter().map(|points| points.unwrap_or(-1.0)).sum::<f64>() - lost
}

/// The mutual information of two labellings, over the mean of their entropies.
pub fn nmi(pairs: &[(u16, u16)]) -> f64 {
    let entropy = |part: fn((u16, u16)) -> (u16, u16)| {
        let mut shares = BTreeMap::new();
        pairs.iter().for_each(|&pair| *shares.entry(part(pair)).or_insert(0.0) += 1.0 / pairs.len() as f64);
        shares.values().map(|share: &f64| -share * share.ln()).sum::<f64>()
    };
    let apart = entropy(|pair| (pair.0, 0)) + entropy(|pair| (0, pair.1));
    (apart - entropy(|pair| pair)) / (apart / 2.0)
}
