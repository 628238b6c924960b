//! Readings must give the results of the frames that they stand for.

use std::time::Duration;

use destin::topology::Combine;
use destin::{Error, Network, Overflow, Time};
use rand::RngExt;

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
        let period = Duration::from_millis(100);
        let network = network.clone().period(period).configure(|config| config.readings.grace = Some(period));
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

/// Feeds five channels for 400 periods, each reading at `time(channel, row)`, and counts the values that reach frames.
fn values_kept(time: impl Fn(usize, i64) -> i64) -> [usize; 5] {
    run(1, async {
        let network = Network::sensors(names(5)).period(Duration::from_millis(100));
        let (input, output, _) = network.configure(|config| config.details = true).spawn().unwrap();
        let reader = tokio::spawn(read_all(output));
        for (row, channel) in (0..400).flat_map(|row| (0..5).map(move |channel| (row, channel))) {
            input.record(&format!("s{channel}"), ms(time(channel, row)), 1.0).await.unwrap();
        }
        drop(input);
        let results = reader.await.unwrap().unwrap();
        std::array::from_fn(|channel| results.iter().filter(|result| result.value(channel) == 1.0).count())
    })
}

#[test]
fn most_channels_outvote_a_wrong_clock_that_spoke_first() {
    assert_eq!(values_kept(|channel, row| row * 100 + if channel == 0 { 0 } else { 1 << 40 }), [1, 400, 400, 400, 400]);
}

#[test]
fn a_clock_that_is_a_little_off_costs_only_the_first_readings() {
    for (offset, from) in [(500, 0), (-500, 0), (3000, 100), (-3000, 100)] {
        let kept = values_kept(|channel, row| row * 100 + if channel == 2 && row >= from { offset } else { 0 });
        assert!(kept.iter().all(|&kept| kept >= 400 - offset.unsigned_abs() as usize / 100), "{offset}: {kept:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_gateway_that_uploads_in_batches_loses_only_from_its_first_pause() {
    let (input, output, control) = Network::sensors(["a"]).period(Duration::from_millis(100)).spawn().unwrap();
    tokio::spawn(read_all(output));
    for row in 0..1000 {
        input.record("a", ms(row * 100), 1.0).await.unwrap();
        if row % 50 == 49 {
            tokio::time::sleep(Duration::from_secs(5)).await;
        }
    }
    assert!(control.counters().late_readings < 50, "{:?}", control.counters());
}

#[tokio::test(start_paused = true)]
async fn a_reader_that_is_behind_can_still_steer_and_shut_down() {
    let network = Network::sensors(["a"]).period(Duration::from_millis(100)).capacity(16, Overflow::Wait);
    let (input, mut output, control) = network.spawn().unwrap();
    let producer = tokio::spawn(async move {
        let mut row = 0;
        while input.record("a", ms(row * 100), 1.0).await.is_ok() {
            row += 1;
        }
        row as usize
    });
    for _ in 0..300 {
        output.recv().await.unwrap();
        settle().await;
        control.accept().await.unwrap();
        assert!(control.snapshot().await.unwrap().rows() <= control.counters().delivered + 16);
    }
    control.shutdown().await.unwrap();
    let recorded = producer.await.unwrap();
    assert!(recorded < 400, "the producer was not held back: {recorded}");
    assert_eq!(300 + read_all(output).await.unwrap().len(), recorded);
}

#[test]
fn a_runtime_without_timers_is_an_error() {
    tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(async {
        let (input, output, _) = Network::sensors(["a"]).period(Duration::from_secs(1)).spawn().unwrap();
        input.record("a", ms(0), 1.0).await.unwrap();
        assert!(matches!(read_all(output).await, Err(Error::Stopped)));
    });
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
