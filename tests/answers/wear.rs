//! How far a channel has moved within its regime.

use destin::{Frames, Sequential};

use crate::support::Stream;

const ROWS: usize = 30_000;

/// The speed, vibration and hour meter of a machine with three speeds. Its vibration grows by `growth` from row 10,000 on.
fn machine(growth: f64) -> (Sequential, Stream) {
    let stream = Stream::new(1, ROWS, 3, |row, channel, noise| {
        let (speed, age) = ([1.0, 2.0, 3.0, 2.0][row / 310 % 4], row.saturating_sub(10_000) as f64 / 20_000.0);
        match channel {
            0 => 500.0 * speed + 3.0 * noise.next(),
            1 => speed * (1.0 + growth * age + 0.05 * noise.next()),
            _ => row as f64 + 0.1 * noise.next(),
        }
    });
    (stream.network().configure(|config| config.wear = true).sequential().unwrap(), stream)
}

#[test]
fn wear_is_the_drift_in_standard_deviations_and_spares_the_other_channels() {
    for growth in [0.0, 1.0] {
        let (mut network, stream) = machine(growth);
        let results = network.process(stream.frames(0..ROWS)).unwrap();
        for result in results.iter().step_by(500) {
            let drift = (growth * result.row.saturating_sub(10_000) as f64 / 20_000.0 / 0.05) as f32;
            let wear = result.wear();
            assert!((wear[1] - drift).abs() < 1.5 + 0.25 * drift, "row {}: {wear} for {drift}", result.row);
            assert!(wear[0].abs() < 1.0 && wear[2].abs() < 1.0, "row {}: {wear}", result.row);
        }
        assert_eq!(network.snapshot().wear().nth(1), Some(("s1", results[ROWS - 1].wear()[1])));
    }
}

#[test]
fn accepting_starts_it_anew() {
    let (mut network, stream) = machine(1.0);
    let before = network.process(stream.frames(0..ROWS)).unwrap()[ROWS - 1].wear()[1];
    network.accept();
    let worn =
        machine(0.0).1.with(0..ROWS, 1, |vibration| 2.0 * vibration).with(0..ROWS, 2, |hours| hours + ROWS as f64);
    let after = network.process(Frames::new(3, worn.values)).unwrap();
    assert!(before > 10.0 && after.iter().all(|result| result.wear()[1].abs() < 1.0), "{before}");
}
