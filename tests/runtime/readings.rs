//! Readings must give the results of the frames that they stand for.

use std::time::Duration;

use destin::topology::Combine;
use destin::{Error, Network, Time};
use rand::Rng;

use crate::support::{assert_same, frames, names, read_all, rng, run, settle};

const NONE: f64 = f64::NAN;

fn ms(milliseconds: i64) -> Time {
    Time(milliseconds * 1_000_000)
}

/// Checks that `readings` (channel, milliseconds, value) make the `expected` frames of 100 ms, and returns how many were late.
#[track_caller]
fn late_after(combine: Combine, readings: &[(usize, i64, f64)], expected: &[(i64, [f64; 2])]) -> u64 {
    let network = Network::sensors(names(2)).forecast().beliefs();
    let (found, counters) = run(1, async {
        let network = network.clone().period(Duration::from_millis(100));
        let (input, output, control) = network
            .configure(|config| (config.readings.combine, config.readings.historic) = (combine, true))
            .spawn()
            .unwrap();
        let reader = tokio::spawn(read_all(output));
        for &(channel, time, value) in readings {
            input.record(&format!("S{channel}"), ms(time), value).await.unwrap();
        }
        drop(input);
        (reader.await.unwrap().unwrap(), control.counters())
    });
    let rows: Vec<Vec<f64>> = expected.iter().map(|(_, row)| row.to_vec()).collect();
    let rows = frames(&rows).times(expected.iter().map(|&(time, _)| ms(time)));
    assert_same(&found, &network.sequential().unwrap().process(rows).unwrap(), format_args!("{combine:?}"));
    counters.late_readings
}

#[test]
fn last_mean_and_max() {
    let start = [(0, 0, 7.0), (1, 0, 3.0), (0, 100, 1.0), (1, 100, 5.0)];
    let readings =
        [&start[..], &[(0, 290, 2.0), (0, 210, 6.0), (0, 250, 1.0), (0, 260, NONE), (1, 400, 4.0), (0, 400, 5.0)]]
            .concat();
    for (combine, value) in [(Combine::Last, 2.0), (Combine::Mean, 3.0), (Combine::Max, 6.0)] {
        let expected =
            [(0, [7.0, 3.0]), (100, [1.0, 5.0]), (200, [value, NONE]), (300, [NONE, NONE]), (400, [5.0, 4.0])];
        assert_eq!(late_after(combine, &readings, &expected), 0);
    }
}

#[test]
fn a_reading_is_in_time_until_the_grace_time_is_over() {
    let readings = [(0, 110, 1.0), (1, 90, 2.0), (0, 299, 3.0), (1, 150, 4.0), (0, 300, 5.0), (1, 199, 6.0)];
    let expected = [(0, [NONE, 2.0]), (100, [1.0, 4.0]), (200, [3.0, NONE]), (300, [5.0, NONE])];
    assert_eq!(late_after(Combine::Last, &readings, &expected), 1);
}

#[test]
fn any_order_of_arrival_within_the_grace_time_gives_the_same_frames() {
    let mut rng = rng(1);
    let expected: Vec<(i64, [f64; 2])> = (0..3000).map(|row| (row * 100, [rng.random(), rng.random()])).collect();
    let mut readings = Vec::new();
    for &(start, row) in &expected {
        readings.extend([0, 1].map(|channel| (channel, start + rng.random_range(0..100), row[channel])));
    }
    readings.sort_by_cached_key(|&(_, time, _)| time + rng.random_range(0..100));
    assert_eq!(late_after(Combine::Last, &readings, &expected), 0);
}

#[test]
fn one_wrong_clock_moves_nothing() {
    let wrong = [i64::MAX / 1_000_000, i64::MIN / 1_000_000, 50_000_000];
    let readings: Vec<_> =
        (0..30).flat_map(|row| [(0, row * 100, row as f64), (1, wrong[row as usize % 3], 9.0)]).collect();
    let expected: Vec<_> = (0..30).map(|row| (row * 100, [row as f64, NONE])).collect();
    assert_eq!(late_after(Combine::Last, &readings, &expected), 30);
}

#[test]
fn a_jump_of_all_clocks_is_followed_and_not_filled() {
    let times: Vec<i64> = [0, 86_400_000, -3_600_000, 500_000]
        .iter()
        .flat_map(|start| (0..20).map(move |row| start + row * 100))
        .take(63)
        .collect();
    let readings: Vec<_> = times.iter().map(|&time| (0, time, (time % 700) as f64)).collect();
    let expected: Vec<_> = readings.iter().map(|&(_, time, value)| (time, [value, NONE])).collect();
    assert_eq!(late_after(Combine::Last, &readings, &expected), 0);
}

#[tokio::test(start_paused = true)]
async fn when_every_sensor_falls_silent_the_clock_says_so() {
    let (input, mut output, control) = Network::sensors(names(2)).period(Duration::from_secs(1)).spawn().unwrap();
    for second in 0..200 {
        input.record("s0", Duration::from_secs(second), 1.0).await.unwrap();
        input.record("s1", Duration::from_secs(second), 2.0).await.unwrap();
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
    tokio::time::sleep(Duration::from_secs(30)).await;
    settle().await;
    let mut results = Vec::new();
    output.recv_many(&mut results).await.unwrap();
    assert_eq!((results.len(), control.counters().late_readings), (229, 0));
    assert_eq!([199, 228].map(|row| results[row].stale().count()), [0, 2]);
}

#[tokio::test]
async fn a_reading_that_has_no_place_is_refused() {
    let (input, ..) = Network::sensors(["a"]).spawn().unwrap();
    assert!(input.record("a", ms(0), 1.0).await.unwrap_err().to_string().contains("period"));
    let (input, ..) = Network::sensors(["a"]).period(Duration::from_secs(1)).spawn().unwrap();
    assert!(matches!(input.record("b", ms(0), 1.0).await, Err(Error::Frame(_))));
}

#[test]
fn extreme_times_and_periods_never_panic() {
    for seed in 0..200 {
        let mut rng = rng(seed);
        let period = [Duration::from_nanos(1), Duration::from_secs(1), Duration::MAX][rng.random_range(0..3)];
        let results = run(1, async {
            let (input, output, _) = Network::sensors(["a"]).period(period).spawn().unwrap();
            let reader = tokio::spawn(read_all(output));
            for _ in 0..30 {
                let time = [i64::MIN, 0, i64::MAX][rng.random_range(0..3)].saturating_add(rng.random_range(-3..4));
                input.record("a", Time(time), 1.0).await.unwrap();
            }
            drop(input);
            reader.await.unwrap()
        });
        assert!((1..300).contains(&results.unwrap().len()), "seed {seed}");
    }
}
