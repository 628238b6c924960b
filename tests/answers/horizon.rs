//! Forecasts many rows ahead, and the values that no forecast may take.

use std::ops::Range;
use std::time::Duration;

use destin::{Horizon, Network, Outcome};

use crate::cases::run;
use crate::support::{Stream, sine};

/// Rows of half an hour.
const STEP: i64 = 1800;
const DAY: usize = 48;

/// The load of a building that works from 8 to 17 on weekdays.
fn load(row: usize) -> f64 {
    if row / DAY % 7 < 5 && (16..34).contains(&(row % DAY)) { 60.0 } else { 15.0 }
}

fn building(seed: u64, days: usize) -> Stream {
    Stream::new(seed, days * DAY, 1, |row, _, noise| load(row) + 0.05 * load(row) * noise.next())
}

fn ahead(stream: &Stream, rows: u32) -> Vec<Outcome> {
    run(stream.network().horizon(rows), stream.timed(STEP))
}

fn mean(rows: Range<usize>, value: impl Fn(usize) -> f64) -> f64 {
    rows.clone().map(value).sum::<f64>() / rows.len() as f64
}

fn coverage(stream: &Stream, results: &[Outcome], lead: usize, rows: Range<usize>) -> f64 {
    mean(rows, |row| {
        let [low, high] = results[row - lead].band().map(|end| end[0]);
        (low..=high).contains(&stream.values[row]).into()
    })
}

#[test]
fn a_day_ahead_beats_copying_last_week_within_a_band_that_holds() {
    let (stream, rows) = (building(1, 112), 56 * DAY..112 * DAY);
    for lead in [DAY / 4, DAY] {
        let results = ahead(&stream, lead as u32);
        let error = mean(rows.clone(), |row| (results[row - lead].forecast()[0] - stream.values[row]).abs());
        let copied = mean(rows.clone(), |row| (stream.values[row - 7 * DAY] - stream.values[row]).abs());
        assert!(error < copied, "{lead} ahead: {error} against {copied}");
        let held = coverage(&stream, &results, lead, rows.clone());
        assert!((0.85..0.95).contains(&held), "{lead} ahead: {held}");
    }
}

#[test]
fn without_times_the_error_and_the_band_are_those_of_the_process() {
    let (keep, lead, mut level) = (0.9_f64, 6, 0.0);
    let stream = Stream::new(2, 20_000, 1, |_, _, noise| {
        level = keep * level + noise.next();
        level
    });
    let results = stream.through(stream.network().horizon(lead as u32));
    let deviation = ((1.0 - keep.powi(2 * lead as i32)) / (1.0 - keep * keep)).sqrt();
    let error = mean(10_000..20_000, |row| (results[row - lead].forecast()[0] - stream.values[row]).abs());
    let width = mean(10_000..20_000, |row| results[row].band()[1][0] - results[row].band()[0][0]);
    assert!(error < 1.06 * 0.798 * deviation, "{error}");
    assert!((0.9..1.15).contains(&(width / (2.0 * 1.645 * deviation))), "{width}");
}

#[test]
fn the_path_leads_up_to_the_horizon() {
    let (stream, rows) = (building(3, 57), 56 * DAY + 4);
    let mut network = stream.network().horizon(DAY as u32).sequential().unwrap();
    let past = Stream { width: 1, values: stream.values[..rows].to_vec() };
    let last = network.process(past.timed(STEP)).unwrap().pop().unwrap();
    let path = network.snapshot().forecast("s0").unwrap();
    assert_eq!((path.len(), path[DAY - 1].value), (DAY, last.forecast()[0]));
    for (row, ahead) in (rows..).zip(&path) {
        assert!((ahead.value - load(row)).abs() < 0.2 * load(row), "row {row}: {ahead:?}");
        assert!(ahead.low < ahead.value && ahead.value < ahead.high, "row {row}: {ahead:?}");
    }
    assert!(network.snapshot().forecast("other").is_err());
}

#[test]
fn a_duration_stands_for_its_rows() {
    let stream = building(4, 30);
    let results = run(stream.network().horizon(Duration::from_hours(6)), stream.timed(STEP));
    let last = results.last().unwrap();
    assert_eq!((results[0].horizon(), last.horizon()), (0, 12));
    assert!((last.forecast()[0] - load(30 * DAY + 11)).abs() < 3.0);
}

#[test]
fn a_horizon_of_nothing_or_past_the_limit_is_refused() {
    let stream = building(5, 2);
    let refusal = |horizon: Horizon| {
        let network = stream.network().horizon(horizon).sequential();
        network.and_then(|mut network| network.process(stream.timed(1))).unwrap_err().to_string()
    };
    for horizon in [0.into(), 100_001.into(), Duration::ZERO.into(), Duration::from_hours(48).into()] {
        assert!(refusal(horizon).contains("100,000"), "{horizon:?}");
    }
}

#[test]
fn a_run_that_is_resumed_forecasts_like_an_unbroken_one() {
    let stream = Stream::new(6, 1500, 2, |row, _, noise| sine(row, 48.0) + 0.1 * noise.next());
    let network = || stream.network().horizon(20).configure(|config| config.wear = true);
    let mut first = network().sequential().unwrap();
    first.process(stream.frames(0..777)).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model");
    first.snapshot().save(&path).unwrap();
    let resumed = network().load(path).sequential().unwrap().process(stream.frames(777..1500)).unwrap();
    assert_eq!(resumed, stream.through(network())[777..]);
}

/// The forecasts of the next row, and of twelve rows ahead.
fn both(stream: &Stream) -> [Vec<Outcome>; 2] {
    [Network::forecast, |network: Network| network.horizon(12)]
        .map(|ask| run(ask(stream.network()), stream.timed(STEP)))
}

#[test]
fn a_step_is_followed_without_overshoot() {
    for size in [0.0, 0.01] {
        let stream = Stream::new(7, 2000, 1, |row, _, noise| {
            size * (10.0 * sine(row, 30.0) + noise.next()) + if row < 1000 { 1.0 } else { 1001.0 }
        });
        for results in both(&stream) {
            assert!(results[1001..].iter().all(|result| (result.forecast()[0] - 1001.0).abs() <= 30.0 * size));
        }
    }
    for results in both(&Stream { width: 1, values: vec![1.234, 1.25, 999.0, 999.0, 999.0] }) {
        assert!(results.iter().all(|result| (1.0..=1000.0).contains(&result.forecast()[0])));
    }
}

#[test]
fn a_solar_panel_is_never_forecast_negative() {
    let stream =
        Stream::new(8, 40 * DAY, 1, |row, _, noise| (sine(row, 48.0) * (1.0 + 0.3 * noise.next()).abs()).max(0.0));
    for result in both(&stream).concat() {
        assert!(result.forecast()[0] >= 0.0 && !result.band()[0].iter().any(|&low| low < 0.0), "row {}", result.row);
    }
}

#[test]
fn a_meter_does_not_fall_and_its_gain_is_foreseen() {
    let mut total = 5000.0;
    let stream = Stream::new(9, 60 * DAY, 1, |row, _, noise| {
        total += sine(row, 48.0).max(0.0) * (1.0 + 0.2 * noise.next()).abs();
        total
    });
    let [next, later] = both(&stream);
    assert!(next.iter().chain(&later).all(|it| it.row < 32 || it.forecast()[0] >= stream.values[it.row as usize]));
    let error = mean(30 * DAY..60 * DAY, |row| (later[row - 12].forecast()[0] - stream.values[row]).abs());
    let gain = mean(30 * DAY..60 * DAY, |row| stream.values[row] - stream.values[row - 12]);
    assert!(error < 0.2 * gain, "{error} of {gain}");
}
