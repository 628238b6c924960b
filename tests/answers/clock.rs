//! What is normal depends on the time of day and the day of the week.

use destin::Frames;

use crate::cases::{assert_found, assert_quiet, assert_stays_high, lag, run, time};
use crate::support::{Stream, alarms};

/// Rows of ten minutes.
const STEP: i64 = 600;
const HOUR: usize = 6;
const DAY: usize = 24 * HOUR;

/// A workshop's power and temperature. It works from 7 to 16 on weekdays, but does the opposite where `wrong` says so.
fn workshop(seed: u64, days: usize, wrong: impl Fn(usize) -> bool) -> Stream {
    let mut warmth = 0.0;
    Stream::new(seed, days * DAY, 2, |row, channel, noise| {
        let working = f64::from((row / DAY % 7 < 5 && (7 * HOUR..16 * HOUR).contains(&(row % DAY))) != wrong(row));
        match channel {
            0 => 12.0 + 45.0 * working + 1.5 * noise.next(),
            _ => 15.0 + 5.0 * lag(&mut warmth, working, 8.0) + 0.1 * noise.next(),
        }
    })
}

#[test]
fn a_workday_that_never_starts_and_work_on_a_sunday_are_found_by_the_clock() {
    for (seed, day) in [(51, 57), (52, 62)] {
        let fault = day * DAY + 7 * HOUR..day * DAY + 16 * HOUR;
        let stream = workshop(seed, 64, |row| fault.contains(&row));
        let results = run(stream.network(), stream.timed(STEP));
        assert_quiet(&results[21 * DAY..fault.start], 1);
        assert_found(&results, fault.clone(), 2 * HOUR);
        assert_stays_high(&results, fault.start + 3 * HOUR..fault.end, 21 * DAY..fault.start);

        let blind = run(stream.network().configure(|config| config.clock = Some(false)), stream.timed(STEP));
        assert_quiet(&blind[fault.start..fault.start + 2 * HOUR], 0);
    }
}

#[test]
fn a_nightly_job_that_is_skipped_is_found() {
    let job = |row: usize| (4 * HOUR..4 * HOUR + 3).contains(&(row % DAY)) && row / DAY != 25;
    let stream = Stream::new(53, 28 * DAY, 1, |row, _, noise| 5.0 + noise.next() + 60.0 * f64::from(job(row)));
    assert_found(&run(stream.network(), stream.timed(STEP)), 25 * DAY + 4 * HOUR..25 * DAY + 5 * HOUR, HOUR);
}

#[test]
fn the_day_follows_the_local_clock_when_it_changes() {
    // On the sixth Sunday the clocks go back an hour.
    let (rows, change) = (56 * DAY, 41 * DAY + 3 * HOUR);
    let offset = |row: usize| if row < change { 3600 } else { 0 };
    let stream = Stream::new(54, rows, 1, |row, _, noise| {
        let local = row + offset(row) as usize / STEP as usize;
        20.0 + 35.0 * f64::from((9 * HOUR..18 * HOUR).contains(&(local % DAY))) + 1.5 * noise.next()
    });
    let local = run(stream.network(), stream.timed(STEP).offsets((0..rows).map(offset)));
    assert_quiet(&local[change..], 0);
    assert!(!alarms(&run(stream.network(), stream.timed(STEP))[change..]).is_empty());
}

#[test]
fn rows_that_stop_coming_are_an_incident() {
    let stream = Stream::noise(55, 3000, 2);
    for (seconds, missing) in [(1, 15), (60, 40), (60, 5000)] {
        let times = (0..3000).map(|row| time(seconds * if row < 2500 { row } else { row + missing }));
        let results = run(stream.network(), Frames::new(2, stream.values.clone()).times(times));
        assert_eq!(alarms(&results), [2500], "{missing} rows of {seconds} s");
    }
}

#[test]
fn times_without_a_rhythm_raise_no_alarm() {
    for seconds in [1, 47, 3600] {
        let stream = Stream::noise(56, 15_000, 2);
        assert_quiet(&run(stream.network(), stream.timed(seconds)), 0);
    }
}
