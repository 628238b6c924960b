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

/// The runs of faulty rows.
pub fn spans(faulty: &[bool]) -> Vec<RangeInclusive<usize>> {
    let rows: Vec<usize> = (0..faulty.len()).filter(|&row| faulty[row]).collect();
    rows.chunk_by(|row, next| row + 1 == *next).map(|run| run[0]..=run[run.len() - 1]).collect()
}

/// The volume under the range-based precision-recall surface (Paparrizos et al. 2022), with TSB-AD's 250 thresholds and
/// tolerances up to `widest` rows.
pub fn vus_pr(scores: &[f64], faulty: &[bool], widest: usize) -> f64 {
    const THRESHOLDS: usize = 250;
    let (mut sorted, last, faults) = (scores.to_vec(), scores.len() - 1, spans(faulty));
    sorted.sort_by(|one, other| other.total_cmp(one));
    let thresholds: Vec<f64> = (0..THRESHOLDS).map(|rank| sorted[rank * last / (THRESHOLDS - 1)]).collect();
    // The first threshold that flags each row.
    let ranks: Vec<usize> =
        scores.iter().map(|score| thresholds.partition_point(|threshold| threshold > score)).collect();
    let flagged = |weights: &mut dyn Iterator<Item = (usize, f64)>| {
        let mut sums = [0.0; THRESHOLDS];
        weights.for_each(|(rank, weight)| sums[rank] += weight);
        (1..THRESHOLDS).for_each(|rank| sums[rank] += sums[rank - 1]);
        sums
    };
    let all = flagged(&mut ranks.iter().map(|&rank| (rank, 1.0)));
    let hits = flagged(&mut ranks.iter().zip(faulty).map(|(&rank, &is_faulty)| (rank, is_faulty.into())));
    mean((0..=widest).map(|width| {
        // A healthy row near a fault is partly faulty.
        let (reach, mut credits) = (width / 2, BTreeMap::new());
        for (span, distance) in faults.iter().flat_map(|span| (1..=reach).map(move |distance| (span, distance))) {
            let rows = span.start().checked_sub(distance).into_iter().chain([span.end() + distance]);
            for row in rows.filter(|&row| faulty.get(row) == Some(&false)) {
                *credits.entry(row).or_insert(0.0) += (1.0 - distance as f64 / width as f64).sqrt();
            }
        }
        let near = flagged(&mut credits.into_iter().map(|(row, credit): (usize, f64)| (ranks[row], credit.min(1.0))));
        let events = faults.chunk_by(|span, next| span.end() + 2 * reach >= *next.start());
        let rows =
            events.map(|event| event[0].start().saturating_sub(reach)..=last.min(event[event.len() - 1].end() + reach));
        let found = flagged(&mut rows.filter_map(|rows| Some((*ranks[rows].iter().min()?, 1.0))));
        let (mut area, mut before) = (0.0, 0.0);
        for rank in 0..THRESHOLDS {
            let right = hits[rank] + near[rank];
            let recall =
                (right / (hits[THRESHOLDS - 1] + near[rank] / 2.0)).min(1.0) * found[rank] / found[THRESHOLDS - 1];
            area += (recall - std::mem::replace(&mut before, recall)) * right / all[rank];
        }
        area
    }))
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
