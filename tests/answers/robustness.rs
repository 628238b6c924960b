//! Units, offsets and broken input change nothing that they should not.

use crate::support::{Stream, alarms, mean_score, sine};

fn machine(seed: u64) -> Stream {
    Stream::new(seed, 4000, 3, |row, channel, noise| sine(row, 60.0 + 25.0 * channel as f64) + 0.2 * noise.next())
        .with_value(1500, 1, 6.0)
        .with(2500..2600, 1, |_| 0.2)
        .with(3500..4000, 2, |value| value + 3.0)
}

#[test]
fn scale_and_offset_leave_the_alarms_as_they_were() {
    for seed in 0..3 {
        let expected = alarms(&machine(seed).run());
        assert!(expected.len() >= 3, "{expected:?}");
        for (gain, offset) in [(1000.0, 0.0), (1.0, 1e9), (-1e-12, 0.0)] {
            let changed = machine(seed).with(0..4000, 1, |value| value * gain + offset);
            assert_eq!(alarms(&changed.run()), expected, "times {gain} plus {offset}");
        }
    }
}

#[test]
fn values_that_are_not_finite_are_missing_and_poison_nothing() {
    for broken in [f64::NAN, f64::INFINITY, f64::NEG_INFINITY] {
        let stream = Stream::noise(1, 2100, 3).with(0..400, 0, |_| broken).with(1000..1300, 1, |_| broken);
        let stream = (0..3).fold(stream, |stream, channel| stream.with(1500..1510, channel, |_| broken));
        let results = stream.with_value(2000, 1, 10.0).run();
        assert!(
            results
                .iter()
                .all(|result| (result.score.is_finite() || result.stale().count() > 0) && result.surprise.is_finite())
        );
        assert_eq!(alarms(&results), [2000], "{broken}");
        assert_eq!(results[2000].cause().unwrap().channel, "s1");
    }
}

#[test]
fn a_constant_channel_is_never_blamed() {
    let results = Stream::noise(2, 2100, 3).with(0..2100, 0, |_| 7.3).with_value(2000, 2, 10.0).run();
    assert_eq!(alarms(&results), [2000]);
    assert!(results[200..].iter().all(|result| result.cause().is_none_or(|cause| cause.channel != "s0")));
}

#[test]
fn a_network_recovers_from_100_000_identical_rows() {
    for live in [0, 1000] {
        let stream = Stream::noise(3, live + 104_100, 1).with(live..live + 100_000, 0, |_| 0.0);
        let settings = "alarm.normal_after = 1500".parse().unwrap();
        let results = stream.clone().with_value(live + 104_000, 0, 12.0).through(stream.network().config(settings));
        assert!(results.iter().all(|result| result.score.is_finite() && result.surprise.is_finite()));
        let results = &results[live..];
        assert_eq!(alarms(&results[200..100_000]), [0_u64; 0]);
        assert!(!alarms(&results[100_000..100_010]).is_empty());
        assert!(mean_score(&results[103_500..104_000]) < 2.0);
        assert!(results[104_000].alarm, "after {live} live rows: {:?}", alarms(results));
    }
}

#[test]
fn the_largest_numbers_leave_every_answer_finite() {
    let stream = Stream::new(4, 1000, 2, |_, _, noise| f64::MAX * noise.next().tanh());
    for result in stream.through(stream.network().forecast()) {
        assert!(result.score.is_finite() && result.forecast().iter().all(|next| next.is_finite()), "{result:?}");
    }
}

#[test]
fn a_channel_that_starts_late_raises_no_alarm() {
    for seed in 0..3 {
        let results = Stream::noise(seed, 1500, 2).with(0..1000, 0, |_| f64::NAN).run();
        assert_eq!(alarms(&results), [0; 0], "seed {seed}");
    }
}

#[test]
fn a_network_whose_sensors_are_all_stale_has_no_score() {
    let results = Stream::noise(1, 1500, 1).with(1000..1200, 0, |_| f64::NAN).run();
    assert_eq!([999, 1003, 1100, 1200].map(|row| results[row].score.is_nan()), [false, false, true, false]);
}
