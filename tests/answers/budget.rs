//! Healthy streams keep to the budget of false alarms.

use std::time::Duration;

use destin::{Config, FalseAlarms};

use crate::cases::{assert_quiet, run};
use crate::support::{Noise, Stream, alarms, sine};

const LEARNING: usize = 15_000;

/// Student's t with three degrees of freedom.
fn heavy(noise: &mut Noise) -> f64 {
    noise.next() / ((0..3).map(|_| noise.next().powi(2)).sum::<f64>() / 3.0).sqrt()
}

#[test]
fn healthy_streams_of_every_sort_keep_to_the_default() {
    let (rows, mut state) = (LEARNING + 50_000, [0.0; 2]);
    let streams = [
        Stream::new(81, rows, 2, |_, channel, noise| {
            state[channel] = 0.995 * state[channel] + 0.1 * noise.next();
            state[channel] + 0.03 * noise.next()
        }),
        Stream::new(82, rows, 1, |_, _, noise| {
            state[0] += noise.next();
            state[0]
        }),
        Stream::new(83, rows, 1, |row, _, noise| 0.002 * row as f64 + noise.next()),
        Stream::new(84, rows, 1, |row, _, noise| 8.0 * sine(row, 2000.0) + noise.next()),
        Stream::new(85, rows, 4, |_, _, noise| heavy(noise)),
        Stream::new(86, rows, 4, |_, _, noise| if noise.chance(0.004) { 1.0 + noise.below(6) as f64 } else { 0.0 }),
        Stream::new(87, rows, 2, |_, _, noise| (7.0 + 0.17 * noise.next()).round()),
    ];
    // Each is allowed one, so their sum is a steadier test.
    let raised = streams.each_ref().map(|stream| alarms(&run(stream.network(), stream.frames(0..rows))[LEARNING..]));
    assert!(raised.concat().len() <= streams.len(), "{raised:?}");
}

#[test]
fn a_budget_in_rows_or_in_time_sets_the_rate() {
    let stream = Stream::new(88, 45_000, 2, |_, _, noise| heavy(noise));
    let results = |budget: &str| {
        let config: Config = format!("alarm.false_alarms = {budget:?}").parse().unwrap();
        run(stream.network().config(config), stream.timed(60)).split_off(5000)
    };
    // A day has 1,440 rows.
    let [rows, daily] = ["1/1440 rows", "1/day"].map(|budget| alarms(&results(budget)));
    assert!((4..=40_000 / 1440).contains(&rows.len()), "{rows:?}");
    assert_eq!(rows, daily);
    assert_quiet(&results("1/year"), 0);
}

#[test]
fn budgets_parse_and_one_in_time_needs_times() {
    let day = Duration::from_secs(86_400);
    for (text, budget) in [
        ("1/week", FalseAlarms::PerTime(7 * day)),
        ("2 / Day", FalseAlarms::PerTime(day / 2)),
        ("1/12h", FalseAlarms::PerTime(day / 2)),
        ("1/20,000 rows", FalseAlarms::PerRows(20_000)),
        ("4/1000", FalseAlarms::PerRows(250)),
    ] {
        assert_eq!((text.parse(), budget.to_string().parse()), (Ok(budget), Ok(budget)));
    }
    assert!(["week", "0/day", "-1/day", "1/fortnite", "1/"].iter().all(|text| text.parse::<FalseAlarms>().is_err()));

    let stream = Stream::noise(0, 10, 1);
    let mut network = stream.network().config("alarm.false_alarms = '1/week'".parse().unwrap()).sequential().unwrap();
    assert!(network.process(stream.frames(0..10)).unwrap_err().to_string().contains("no times"));
}
