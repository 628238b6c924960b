//! Forecasts, against the best that the known process allows.

use std::ops::Range;

use crate::support::{Stream, pulse, sine};

/// The mean absolute error of the forecasts made for some rows of a one-channel stream.
fn error(given: &Stream, truth: &Stream, rows: Range<usize>) -> f64 {
    let results = given.through(given.network().forecast());
    rows.clone().map(|row| (results[row - 1].forecast()[0] - truth.values[row]).abs()).sum::<f64>() / rows.len() as f64
}

#[test]
fn the_error_is_near_that_of_the_unforeseeable_part() {
    let least = (2.0 / std::f64::consts::PI).sqrt();
    for (first, second) in [(0.0, 0.0), (1.0, 0.0), (1.6, -0.8)] {
        let mut past = [0.0; 2];
        let stream = Stream::new(1, 6000, 1, |_, _, noise| {
            past = [first * past[0] + second * past[1] + noise.next(), past[0]];
            1e6 + past[0]
        });
        let error = error(&stream, &stream, 2000..6000);
        assert!(error < 1.06 * least, "{error} with coefficients {first} and {second}");
    }
}

#[test]
fn transitions_foresee_how_a_pulse_goes_on() {
    let stream = Stream::new(2, 4000, 1, |row, _, noise| pulse(row) + 0.1 * noise.next());
    let error_with = |transitions: &str| {
        let network = stream.network().forecast();
        let results =
            stream.through(network.configure(|config| config.layers.set("leaves", "transitions", transitions)));
        let rows = (3000..4000).filter(|&row| pulse(row - 1) > 0.0);
        rows.map(|row| (results[row - 1].forecast()[0] - stream.values[row]).abs() / 100.0).sum::<f64>()
    };
    let (with, without) = (error_with("table"), error_with("none"));
    assert!(with < 1.0 && without > 5.0, "{with} with transitions, {without} without");
}

#[test]
fn a_missing_value_is_filled_in() {
    let truth = Stream::new(3, 3100, 1, |row, _, noise| sine(row, 50.0) + 0.01 * noise.next());
    let error = error(&truth.clone().with(3000..3005, 0, |_| f64::NAN), &truth, 3000..3006);
    assert!(error < 0.1, "{error}");
}

#[test]
fn a_wild_reading_spoils_few_forecasts() {
    let truth = Stream::noise(4, 2500, 1);
    let error = error(&truth.clone().with_value(2000, 0, 1e9), &truth, 2010..2500);
    assert!(error < 1.0, "{error}");
}

#[test]
fn asking_for_forecasts_changes_no_other_answer() {
    let stream = Stream::noise(5, 1000, 3).with_value(900, 1, 10.0);
    for (plain, asked) in stream.run().iter().zip(stream.through(stream.network().forecast())) {
        assert_eq!((plain.score, plain.alarm, plain.state), (asked.score, asked.alarm, asked.state));
    }
}

#[test]
fn a_long_gap_stays_within_the_known_range() {
    let sawtooth = Stream::new(1, 3000, 1, |row, _, _| (row % 50) as f64 / 50.0);
    for start in [20, 1000] {
        let stream = sawtooth.clone().with(start..3000, 0, |_| f64::NAN);
        let results = stream.through(stream.network().forecast());
        assert!(results[start..].iter().all(|result| (0.0..1.0).contains(&result.forecast()[0])), "from {start}");
    }
}

#[test]
fn one_wild_reading_is_soon_forgotten() {
    let truth = Stream::new(1, 3000, 1, |row, _, noise| sine(row, 50.0) + 0.02 * noise.next());
    let spoiled = truth.clone().with_value(2000, 0, 1e9);
    assert!(error(&spoiled, &truth, 2010..2300) < 0.15);
}
