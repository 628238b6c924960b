//! What is normal is a shape in time.

use std::f64::consts::TAU;

use crate::cases::{assert_found, assert_quiet, assert_stays_high, run};
use crate::support::Stream;

/// A press's force over 170 strokes of uneven length, of which the 160th lacks its last, low hump. Also where that starts.
fn press(seed: u64, period: usize) -> (Stream, usize) {
    let (mut phase, mut pace, mut start) = (0.0_f64, 1.0, 0);
    let stream = Stream::new(seed, 170 * period, 1, |row, _, noise| {
        let stroke = phase as usize;
        phase += pace / period as f64;
        if phase as usize > stroke {
            (pace, start) = (1.0 + 0.03 * noise.next(), if stroke == 159 { row } else { start });
        }
        let hump = |centre: f64, width: f64| (-0.5 * ((phase.fract() - centre) / width).powi(2)).exp();
        hump(0.3, 0.015)
            + 0.2 * hump(0.12, 0.03)
            + 0.35 * hump(0.6, 0.05) * f64::from(stroke != 160)
            + 0.015 * noise.next()
    });
    (stream, start)
}

#[test]
fn a_stroke_that_lacks_a_part_is_found_by_the_upper_layers() {
    for (seed, period) in [(61, 80), (62, 300)] {
        let (stream, start) = press(seed, period);
        let results = run(stream.network(), stream.frames(0..170 * period));
        assert_quiet(&results[40 * period..start], 1);
        assert_found(&results, start..start + 2 * period, 2 * period);

        let leaves = run(stream.network().configure(|config| config.tower = Some(1)), stream.frames(0..170 * period));
        assert_quiet(&leaves[start..start + 2 * period], 0);
    }
}

#[test]
fn small_impacts_in_a_vibration_are_found_and_stay_high() {
    let stream = Stream::new(63, 36_000, 1, |row, _, noise| {
        let (time, since) = (row as f64, (row % 83) as f64);
        let impact = 1.8 * (-since / 12.0).exp() * (TAU * 0.28 * since).sin() * f64::from(row >= 30_000);
        (TAU * time / 310.0).sin() + 0.5 * (TAU * time / 155.0).sin() + 0.3 * noise.next() + impact
    });
    let results = run(stream.network(), stream.frames(0..36_000));
    assert_quiet(&results[5000..30_000], 1);
    assert!(results[30_000..31_000].iter().any(|result| result.alarm));
    assert_stays_high(&results, 31_000..36_000, 5000..30_000);
}
