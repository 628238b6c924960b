//! Which channel is blamed, and for what.

use crate::support::{Stream, alarms, pulse, sine};

#[test]
fn a_spike_is_blamed_on_its_channel_whatever_the_scales() {
    for (width, spiked) in [(8, 2), (8, 7), (100, 60)] {
        let stream = Stream::noise(1, 1600, width).with(0..1600, 5, |value| 1000.0 * value);
        let results = stream.with_value(1500, spiked, 10.0).run();
        assert_eq!(alarms(&results[1000..]), [1500], "{width} channels");
        let cause = results[1500].cause().unwrap();
        assert_eq!((cause.channel, cause.observed, cause.unfamiliar), (format!("s{spiked}").as_str(), 10.0, true));
        assert!(cause.expected.abs() < 2.0, "expected {}", cause.expected);
    }
}

#[test]
fn causes_are_ranked_and_each_is_a_part_of_the_score_above_its_least() {
    let results = Stream::noise(2, 1501, 6).with_value(1500, 1, 8.0).with_value(1500, 4, -20.0).run();
    let (causes, score) = (results[1500].causes(), results[1500].score - 0.8);
    assert_eq!([causes[0].channel, causes[1].channel], ["s4", "s1"]);
    assert!(causes.is_sorted_by(|first, second| first.contribution >= second.contribution));
    let explained: f32 = causes.iter().map(|cause| cause.contribution).sum();
    assert!((0.8 * score..=1.0001 * score).contains(&explained), "{explained} of {score}");
}

#[test]
fn a_familiar_value_out_of_turn_is_blamed_on_its_timing() {
    let pulses = Stream::new(3, 3202, 1, |row, _, noise| pulse(row) + 0.1 * noise.next());
    let early = pulses.clone().with_value(3201, 0, 20.0).run();
    assert_eq!(alarms(&early[1000..]), [3201]);
    let cause = early[3201].cause().unwrap();
    assert!(!cause.unfamiliar && (cause.expected - 30.0).abs() < 2.0, "{cause:?}");

    let strange = pulses.with_value(3201, 0, -20.0).run();
    assert!(strange[3201].alarm && strange[3201].cause().unwrap().unfamiliar);
}

#[test]
fn the_channel_that_leaves_the_others_is_blamed_and_their_value_expected() {
    let together = Stream::new(4, 3100, 6, |row, _, noise| 50.0 + 10.0 * sine(row, 200.0) + 0.3 * noise.next());
    let results = together.with(3000..3100, 3, |value| 100.0 - value).run();
    let cause = results[3050].cause().unwrap();
    assert_eq!((cause.channel, cause.unfamiliar), ("s3", false));
    assert!((cause.observed - 40.0).abs() < 2.0 && (cause.expected - 60.0).abs() < 2.0, "{cause:?}");
}
