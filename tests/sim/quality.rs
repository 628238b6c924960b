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

#[test]
fn labels_judge_a_run_as_counting_does() {
    let faulty = |row: usize| [1190..1210, 1400..1405, 1597..1620].iter().any(|rows| rows.contains(&row));
    let label = |row: usize| if faulty(row) { [Some("1"), Some("TRUE"), Some("0.5")] } else { [Some("0.0"), Some("no"), None] }[row % 3];
    let network = destin::Network::sensors(CHANNELS);
    let mut simulation = Simulation::judged(network.clone(), [waves(2100).labels((0..2100).map(label))]).unwrap();
    let text = format!(
        "rate = '100Hz'\nschedule = 'free'\ndeadline = '20ms'\n{BOARDS}[[faults]]\nat = '11s'\nfor = '2s'\ncrash = '*'"
    );
    let run = simulation.assess(&scenario(&text)).unwrap();
    assert_eq!(run.results, simulate(network.clone(), 2100, &text).results, "the network sees no labels");

    let area = |results: &[Outcome]| {
        let score = |row: usize| if results[row].score.is_nan() { -1e30 } else { results[row].score };
        let precision = |row| {
            let flagged: Vec<_> = (0..2100).filter(|&other| score(other) >= score(row)).collect();
            flagged.iter().filter(|&&other| faulty(other)).count() as f64 / flagged.len() as f64
        };
        (0..2100).filter(|&row| faulty(row)).map(precision).sum::<f64>() / 48.0
    };
    let truth = run.report.truth.unwrap();
    assert_near(truth.pr_auc.unwrap(), area(&run.results), 1e-9);
    assert_near(truth.undisturbed_pr_auc.unwrap(), area(&undisturbed(network.clone(), 2100)), 1e-9);
    // The crash hides the spike at row 1199, and the one at row 1999 is not labelled.
    assert_eq!((truth.incidents, truth.incidents_found, truth.mean_delay), (3, 1, Some(2.0)));
    assert!(run.results[1999].alarm);
    assert_eq!(truth.false_alarms, (0..2100).filter(|&row| run.results[row].alarm && !faulty(row)).count());

    let error = Simulation::judged(network, [waves(2).labels([None, Some("leak")])]).err().unwrap();
    assert!(error.to_string().contains("row 1 has \"leak\""), "{error}");
}

#[test]
fn a_setting_of_the_network_reaches_the_run_and_its_reference() {
    let (mut simulation, plain) = (Simulation::new(tree(), [waves(300)]), scenario("rate = '1Hz'"));
    let free = plain.with_all([("schedule", "free"), ("deadline", "1s")]).unwrap();
    for (key, value) in [("advice", "false"), ("layers.leaves.states", "3"), ("advice", "none")] {
        let config: destin::Config =
            if value == "none" { String::new() } else { format!("{key} = {value}") }.parse().unwrap();
        let expected =
            undisturbed(tree().configure(|own| (own.advice, own.layers) = (config.advice, config.layers)), 300);
        let run = simulation.assess(&free.with(key, value).unwrap()).unwrap();
        assert_eq!(run.report.quality, Some(Quality::of(&run.results, &expected)), "{key}");
        assert_eq!(simulation.assess(&plain.with(key, value).unwrap()).unwrap().results, expected, "{key}");
    }
    for (key, value) in [("advice", "3"), ("alarm.sensitivty", "none"), ("readings.period", "1s")] {
        let error = simulation.run(&plain.with(key, value).unwrap()).unwrap_err().to_string();
        assert!(error.starts_with(&format!("cannot set {key}")), "{error}");
    }
}
