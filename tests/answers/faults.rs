//! Faults that must be found, and ordinary streams that must be left alone.

use destin::Preset;

use crate::support::{Stream, alarms, mean_score, sine, top_score};

#[test]
fn a_sine_that_sticks_in_mid_range_raises_an_alarm() {
    for (seed, (period, noise, stuck)) in
        (0..).zip([(20.0, 0.1, 0.0), (50.0, 0.05, 0.3), (100.0, 0.2, -0.2), (300.0, 0.1, 0.0)])
    {
        let stream = Stream::new(seed, 3100, 1, |row, _, random| sine(row, period) + noise * random.next());
        let results = stream.with(3000..3100, 0, |_| stuck).run();
        assert_eq!(alarms(&results[3000..]).len(), 1, "period {period}");
        assert!(mean_score(&results[3050..]) > 3.0 * mean_score(&results[2000..3000]), "period {period}");
    }
}

#[test]
fn the_first_change_of_a_constant_raises_an_alarm() {
    for (constant, changed) in [(5.0, 6.0), (0.0, -1e-9), (1e12, 1e12 + 1.0)] {
        let results = Stream::new(0, 1200, 1, |_, _, _| constant).with_value(1000, 0, changed).run();
        assert_eq!(alarms(&results), [1000], "{constant} to {changed}");
    }
}

#[test]
fn a_channel_that_has_always_flickered_raises_none() {
    let faint = Stream::new(1, 5000, 1, |_, _, noise| 5.0 + 1e-6 * noise.next());
    assert_eq!(alarms(&faint.run()), [0_u64; 0]);
    for rate in [0.5, 0.1, 0.03] {
        let flickering = Stream::new(2, 5000, 1, |_, _, noise| if noise.chance(rate) { 20.01 } else { 20.0 });
        assert_eq!(alarms(&flickering.run()), [0_u64; 0], "rate {rate}");
    }
}

#[test]
fn a_wild_reading_does_not_hide_a_later_spike() {
    for wild in [1e9, -1e9, f64::MAX] {
        let results = Stream::noise(3, 2200, 1).with_value(1000, 0, wild).with_value(2000, 0, 10.0).run();
        assert_eq!(alarms(&results), [1000, 2000], "{wild}");
    }
    for row in [0, 1, 10, 40] {
        let results = Stream::noise(3, 1200, 1).with_value(row, 0, 1e9).with_value(1050, 0, 10.0).run();
        assert_eq!(alarms(&results), [1050], "wild reading in row {row}");
    }
}

#[test]
fn the_score_shows_each_of_two_close_spikes() {
    for width in [1, 8] {
        let results = Stream::noise(4, 2100, width).with_value(2000, 0, 10.0).with_value(2003, 0, 10.0).run();
        for row in [2000, 2003] {
            assert!(results[row].score > top_score(&results[500..2000]), "row {row} of {width} channels");
            assert!(results[row].score > results[row - 1].score, "row {row} of {width} channels");
        }
    }
}

#[test]
fn a_lasting_step_alarms_once_stays_high_and_turns_normal() {
    for (seed, width) in [(5, 1), (6, 1), (7, 4)] {
        let results = Stream::noise(seed, 5000, width).with(2000..5000, 0, |value| value + 5.0).run();
        let (raised, usual) = (alarms(&results[2000..]), mean_score(&results[1000..2000]));
        assert!(matches!(raised[..], [2000..2030]), "alarms at {raised:?}");
        assert!(results[2020..3000].iter().all(|result| result.score > 2.0 * usual));
        assert!(mean_score(&results[4000..]) < 1.2 * usual);
    }
}

#[test]
fn a_pattern_is_still_known_after_wild_noise() {
    for wildness in [3.0, 100.0] {
        let results = Stream::new(8, 4200, 1, |row, _, noise| match row {
            3000..3200 => wildness * noise.next(),
            _ => sine(row, 40.0) + 0.05 * noise.next(),
        })
        .run();
        let usual = mean_score(&results[2000..3000]);
        assert!(matches!(alarms(&results[1000..])[..], [3000..3010]));
        assert!(mean_score(&results[3000..3200]) > 5.0 * usual);
        // The longest window and the longest average have to pass it first.
        assert!(mean_score(&results[4000..]) < 1.2 * usual);
    }
}

#[test]
fn channels_that_stop_moving_together_are_found() {
    for (seed, memory) in [(9, 0.0_f64), (10, 0.9)] {
        let mut sources = [0.0; 2];
        let results = Stream::new(seed, 3300, 2, |row, channel, noise| {
            sources[channel] = memory * sources[channel] + (1.0 - memory * memory).sqrt() * noise.next();
            sources[if row < 3000 { 0 } else { channel }] + 0.1 * noise.next()
        })
        .run();
        assert!(!alarms(&results[3000..3100]).is_empty(), "memory {memory}");
        assert!(mean_score(&results[3000..]) > 3.0 * mean_score(&results[2000..3000]), "memory {memory}");
    }
}

#[test]
fn classic_leaves_find_a_spike_too() {
    let stream = Stream::noise(12, 3100, 3).with_value(3000, 1, 15.0);
    let results = stream.through(stream.network().configure(|config| config.preset = Some(Preset::Classic)));
    assert_eq!(alarms(&results[2000..]), [3000]);
    assert_eq!(results[3000].cause().unwrap().channel, "s1");
}

#[test]
fn gaussian_noise_raises_under_one_alarm_in_ten_thousand_rows() {
    for (width, rows) in [(1, 60_000), (8, 30_000), (38, 20_000)] {
        let results = Stream::noise(11, rows, width).run();
        assert!(alarms(&results).len() < rows / 10_000, "{width} channels: {:?}", alarms(&results));
        assert!((0.5..1.2).contains(&mean_score(&results[1000..])), "{width} channels");
    }
}
