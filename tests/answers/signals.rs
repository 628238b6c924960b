//! Meters, angles and error codes need no option.

use crate::cases::{assert_found, assert_quiet, run};
use crate::support::{Stream, sine};

/// A meter whose use is `factor` times the usual in rows 5,000 to 5,050, as its `display` shows it.
fn meter(seed: u64, factor: f64, mut display: impl FnMut(usize, f64) -> f64) -> Stream {
    let mut total = 0.0;
    Stream::new(seed, 6000, 1, |row, _, noise| {
        let usual = (1.0 + 0.4 * sine(row, 200.0)) * (0.2 * noise.next()).exp();
        total += usual * if (5000..5050).contains(&row) { factor } else { 1.0 };
        display(row, total)
    })
}

#[test]
fn a_meter_is_judged_by_its_rate_though_it_wraps_or_starts_again() {
    for (seed, factor) in [(71, 6.0), (72, 0.0), (73, -3.0)] {
        let mut midnight = 0.0;
        let daily = meter(seed, factor, |row, total| {
            midnight = if row % 400 == 0 { total } else { midnight };
            total - midnight
        });
        let wrapping = meter(seed, factor, |_, total| (7000.0 + total) % 10_000.0);
        for stream in
            [meter(seed, factor, |_, total| 1e6 + total), meter(seed, factor, |_, total| -total), wrapping, daily]
        {
            let results = run(stream.network(), stream.frames(0..6000));
            assert_quiet(&results[1500..5000], 0);
            assert_found(&results, 5000..5050, 40);
        }
    }
}

#[test]
fn an_angle_passes_north_quietly_and_a_small_jump_is_still_found() {
    let mut heading = 0.0;
    let stream = Stream::new(74, 12_000, 1, |row, _, noise| {
        heading = 0.98 * heading + 3.0 * noise.next();
        (heading - 10.0 + 60.0 * f64::from(row >= 11_000)).rem_euclid(360.0)
    });
    let results = run(stream.network(), stream.frames(0..12_000));
    assert_quiet(&results[3000..11_000], 1);
    assert_found(&results, 11_000..11_010, 1);
}

#[test]
fn error_codes_hide_no_later_fault() {
    let current = || Stream::new(75, 7000, 1, |row, _, noise| 12.0 + 3.0 * sine(row, 240.0) + 0.15 * noise.next());
    let recurring = (500..5800).step_by(333).fold(current(), |stream, row| stream.with_value(row, 0, -9999.0));
    for stream in [recurring, current().with(5000..5060, 0, |_| 32_767.0)] {
        let stream = stream.with(6200..6230, 0, |value| value + 10.0);
        assert_found(&run(stream.network(), stream.frames(0..7000)), 6200..6230, 30);
    }
}

#[test]
fn a_huge_spike_hides_no_small_one_soon_after() {
    let stream = Stream::noise(76, 4000, 1).with(3000..3004, 0, |_| 2000.0).with(3180..3190, 0, |value| value + 20.0);
    let results = run(stream.network(), stream.frames(0..4000));
    assert_found(&results, 3000..3004, 1);
    assert_found(&results, 3180..3190, 10);
}
