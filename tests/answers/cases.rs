//! A harness for streams with known faults, each of which must raise one alarm.

use std::ops::Range;

use destin::{Frames, Network, Outcome, Time};

use crate::support::{Stream, alarms};

/// 2024-01-01, a Monday, at midnight.
const MONDAY: i64 = 1_704_067_200;

impl Stream {
    /// Its rows, `seconds` apart from a Monday's midnight on.
    pub fn timed(&self, seconds: i64) -> Frames {
        let rows = self.values.len() / self.width;
        self.frames(0..rows).times((0..rows as i64).map(|row| time(row * seconds)))
    }
}

pub fn time(since_monday: i64) -> Time {
    Time((MONDAY + since_monday) * 1_000_000_000)
}

/// Runs the tasks, which is quicker than one frame at a time.
pub fn run(network: Network, frames: Frames) -> Vec<Outcome> {
    let (input, mut output, _control) = network.spawn_blocking().unwrap();
    output.process(&input, frames).unwrap()
}

/// Asserts that a fault raises an alarm in its first `within` rows and no other, at its end included. Returns the cause.
#[track_caller]
pub fn assert_found(results: &[Outcome], fault: Range<usize>, within: usize) -> &str {
    let raised = alarms(&results[fault.start..results.len().min(fault.end + 100)]);
    assert!(
        matches!(raised[..], [row] if (row as usize) < fault.start + within),
        "{fault:?}: alarms at {:?}",
        alarms(results)
    );
    results[raised[0] as usize].cause().map_or("", |cause| cause.channel)
}

/// Asserts that half of the `faulty` rows score above 99% of the `healthy` ones.
#[track_caller]
pub fn assert_stays_high(results: &[Outcome], faulty: Range<usize>, healthy: Range<usize>) {
    let quantile = |rows: Range<usize>, share: f32| {
        let mut scores: Vec<f32> = results[rows].iter().map(|result| result.score).collect();
        scores.sort_by(f32::total_cmp);
        scores[(share * scores.len() as f32) as usize]
    };
    let (median, bar) = (quantile(faulty, 0.5), quantile(healthy, 0.99));
    assert!(median > bar, "the fault scores {median}, and healthy rows up to {bar}");
}

#[track_caller]
pub fn assert_quiet(results: &[Outcome], at_most: usize) {
    assert!(alarms(results).len() <= at_most, "false alarms at {:?}", alarms(results));
}

/// Follows `target` with a time constant of so many `rows`.
pub fn lag(value: &mut f64, target: f64, rows: f64) -> f64 {
    *value += (target - *value) * (1.0 - (-1.0 / rows).exp());
    *value
}
