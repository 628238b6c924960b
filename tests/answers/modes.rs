//! What is normal depends on the operating mode.

use std::ops::Range;

use crate::cases::{assert_found, assert_quiet, assert_stays_high, lag, run};
use crate::support::{Stream, alarms};

const ROWS: usize = 26_000;
const FAULT: Range<usize> = 24_000..24_500;

/// A fan that is off or at one of three speeds for hours at a time: its set point, air flow, pressure, current, vibration
/// and temperature. Around [`FAULT`] it keeps to one speed.
fn fan(seed: u64) -> Stream {
    let (mut mode, mut left, mut speed, mut heat) = (0, 0, 0.0, 0.0);
    Stream::new(seed, ROWS, 6, |row, channel, noise| {
        if channel == 0 {
            if left == 0 {
                (mode, left) = ((mode + 1 + noise.below(3)) % 4, 80 + noise.below(320));
            }
            left -= 1;
            mode = if (FAULT.start - 200..FAULT.end + 200).contains(&row) { 2 } else { mode };
            lag(&mut speed, [0.0, 0.4, 0.7, 1.0][mode], 0.7);
            lag(&mut heat, speed * speed, 25.0);
        }
        match channel {
            0 => [0.0, 40.0, 70.0, 100.0][mode],
            1 => 900.0 * speed + 7.0 * noise.next(),
            2 => 400.0 * speed * speed + 3.0 * noise.next(),
            3 => 2.0 * speed + 11.0 * speed.powi(3) + 0.1 * noise.next(),
            4 => (0.2 + 3.0 * speed) * (1.0 + 0.04 * noise.next()),
            _ => 18.0 + 30.0 * heat + 0.2 * noise.next(),
        }
    })
}

#[test]
fn known_changes_of_mode_are_quiet_and_a_fault_within_one_is_found() {
    for (seed, channel, factor) in [(41, 1, 0.8), (42, 4, 1.35)] {
        let stream = fan(seed).with(FAULT, channel, |value| factor * value);
        let results = run(stream.network(), stream.frames(0..ROWS));
        assert_quiet(&results[10_000..FAULT.start], 1);
        assert_eq!(assert_found(&results, FAULT, 60), format!("s{channel}"));
        assert_stays_high(&results, FAULT.start + 60..FAULT.end, 10_000..FAULT.start);
    }
}

#[test]
fn a_context_channel_names_the_mode_and_is_never_blamed() {
    // The fan runs as it does at 70, while it is told to stop.
    let stream = fan(43).with(FAULT, 0, |_| 0.0);
    let blamed = |context: &[&str]| {
        let context = context.iter().map(|&name| name.into()).collect();
        let results = run(stream.network().configure(|config| config.context = context), stream.frames(0..ROWS));
        let is_ever_blamed = results.iter().flat_map(|result| result.causes()).any(|cause| cause.channel == "s0");
        (assert_found(&results, FAULT, 60).to_owned(), is_ever_blamed)
    };
    assert_eq!(blamed(&[]).0, "s0");
    assert!(!blamed(&["S0"]).1);
}

#[test]
fn a_context_that_names_no_channel_or_all_is_refused() {
    for (context, problem) in [(vec!["s9"], "no channel named \"s9\""), (vec!["s0", "s1"], "every channel")] {
        let context = context.into_iter().map(String::from).collect();
        let network = Stream::noise(0, 1, 2).network().configure(|config| config.context = context);
        let error = network.sequential().err().unwrap().to_string();
        assert!(error.contains(problem), "{error}");
    }
}

#[test]
fn an_unrepaired_fault_stays_high_and_alarms_again_when_it_returns() {
    let shift = |value| value - 7.0;
    let stream = Stream::noise(44, 22_000, 3).with(12_000..16_000, 2, shift).with(20_000..20_400, 2, shift);
    let results = run(stream.network(), stream.frames(0..22_000));
    assert_eq!([12_000..16_000, 20_000..20_400].map(|fault| assert_found(&results, fault, 10)), ["s2"; 2]);
    assert_stays_high(&results, 15_000..16_000, 2000..12_000);
    assert_stays_high(&results, 20_200..20_400, 2000..12_000);
}

#[test]
fn an_incident_hides_none_on_another_sensor_and_no_worse_one_on_its_own() {
    let stream = Stream::noise(45, 4000, 20).with(3000..3600, 4, |value| value + 500.0);
    let stream = stream.with(3040..3600, 9, |value| value + 11.0).with(3300..3600, 9, |value| value + 90.0);
    let raised = alarms(&run(stream.network(), stream.frames(0..4000))[1000..]);
    assert!(matches!(raised[..], [3000, 3040..3045, 3300..3316]), "{raised:?}");
}
