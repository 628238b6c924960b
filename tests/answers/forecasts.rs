//! Forecasts, against the best that the known process allows.

use std::ops::Range;

use crate::support::{Stream, sine};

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
fn transitions_foresee_a_cycle_that_no_recent_value_does() {
    let cycle = [3.0, 9.0, 1.0, 7.0, 12.0, 0.0, 5.0, 11.0, 2.0, 8.0, 4.0];
    let stream = Stream::new(2, 4000, 1, |row, _, noise| cycle[row % cycle.len()] + 0.05 * noise.next());
    let mut clustering_only = stream.network().forecast();
    clustering_only = clustering_only.configure(|config| config.layers.set("leaves", "transitions", "none"));
    let last = stream.through(clustering_only);
    let without: f64 = (3000..4000).map(|row| (last[row - 1].forecast()[0] - stream.values[row]).abs() / 1000.0).sum();
    let with = error(&stream, &stream, 3000..4000);
    assert!(with < 0.5 && with < 0.5 * without, "{with} with transitions, {without} without");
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
