//! Answers against a reference.

use destin::Outcome;
use destin::sim::{Quality, Simulation};

use crate::support::*;

fn answers(alarms: &[u64], state: impl Fn(u64) -> u16, score: f32) -> Vec<Outcome> {
    let mut results = undisturbed(pair(), 1000);
    for result in &mut results {
        (result.alarm, result.state, result.score) = (alarms.contains(&result.row), state(result.row), score);
    }
    results
}

#[test]
fn alarms_are_paired_with_the_nearest() {
    let reference = answers(&[100, 110, 300, 500, 700, 900], |_| 0, 1.0);
    let quality = Quality::of(&answers(&[110, 298, 550, 751, 903, 904], |_| 0, 1.5), &reference);
    assert_eq!((quality.alarms, quality.alarms_missed, quality.alarms_extra), (6, 2, 2));
    assert_eq!((quality.alarms_delayed, quality.longest_alarm_delay, quality.score_error), (2, 50, 0.5));
}

#[test]
fn states_agree_whatever_their_numbers() {
    let reference = answers(&[], |row| (row / 250) as u16, 0.0);
    let agreement = |state: fn(u64) -> u16| Quality::of(&answers(&[], state, 0.0), &reference).state_agreement;
    assert_eq!(agreement(|row| 9 - (row / 250) as u16), 1.0);
    assert_eq!(agreement(|_| 0), 0.25);
    assert_eq!(agreement(|row| (row / 125) as u16), 0.5);
}

#[test]
fn a_partition_misses_the_alarms_that_fall_in_it() {
    let mut simulation = Simulation::new(destin::Network::sensors(CHANNELS), [waves(1700)]);
    let exact = simulation.assess(&scenario(&format!("rate = '100Hz'\n{BOARDS}latency = '9ms'"))).unwrap();
    let perfect = exact.report.quality.unwrap();
    assert!(exact.results[1599].alarm);
    assert_eq!(
        (perfect.alarms_missed + perfect.alarms_extra, perfect.state_agreement, perfect.score_error),
        (0, 1.0, 0.0)
    );

    let cut = "[[faults]]\nat = '15.9s'\npartition = ['board', 'cloud']";
    let text = format!("rate = '100Hz'\nschedule = 'free'\ndeadline = '20ms'\n{BOARDS}{cut}");
    let hidden = exact.results[1590..].iter().filter(|result| result.alarm).count();
    assert_eq!(simulation.assess(&scenario(&text)).unwrap().report.quality.unwrap().alarms_missed, hidden);
}

#[test]
fn the_reference_is_the_plain_loop_whatever_was_assessed_before() {
    let exact = scenario(&format!("rate = '100Hz'\nlag = 8\ndeadline = '20ms'\n{BOARDS}latency = '5ms'"));
    let (mut simulation, reference) = (Simulation::new(tree(), [waves(900)]), undisturbed(tree().lag(8), 900));
    let (top, stuck) = (vec![("top", "1")], vec![("links.loss", "0.1")]);
    let free = vec![("schedule", "free"), ("links.loss", "0.1")];
    for settings in [top.clone(), stuck.clone(), vec![], free, top, stuck] {
        let run = simulation.assess(&exact.with_all(settings.clone()).unwrap()).unwrap();
        assert_eq!(run.report.quality, Some(Quality::of(&run.results, &reference)), "{settings:?}");
        assert_eq!(run.results == reference, settings.is_empty(), "{settings:?}");
    }
}
