//! The alarm settings, warm-up and accepting the present.

use destin::AlarmSettings;

use crate::support::{Stream, alarms, mean_score};

fn step(rows: usize) -> Stream {
    Stream::noise(1, rows, 2).with(2000..rows, 0, |value| value + 8.0)
}

fn settings(change: impl FnOnce(&mut AlarmSettings)) -> AlarmSettings {
    let mut settings = AlarmSettings::default();
    change(&mut settings);
    settings
}

#[test]
fn there_are_no_alarms_until_warm_up_is_over() {
    let results = Stream::noise(2, 600, 1).with(0..100, 0, |_| f64::NAN).with_value(200, 0, 50.0).run();
    assert_eq!(results.iter().position(|result| result.warm), Some(250));
    assert!(results[250..].iter().all(|result| result.warm));
    assert_eq!(alarms(&results[..250]), [0_u64; 0]);
}

#[test]
fn sensitivity_sets_how_much_is_enough() {
    let spikes = [(1500, 4.5), (2500, -8.0), (3500, 40.0)];
    let stream = spikes.iter().fold(Stream::noise(3, 3600, 1), |stream, &(row, size)| stream.with_value(row, 0, size));
    let found = |sensitivity| alarms(&stream.run_with(settings(|alarm| alarm.sensitivity = sensitivity)));
    assert_eq!(found(0.03), [3500]);
    assert!(found(1.0).ends_with(&[2500, 3500]));
    assert!(found(3.0).len() > found(1.0).len());
}

#[test]
fn a_minimum_duration_passes_over_what_is_brief() {
    let stream = step(2300).with_value(1000, 1, 30.0).with(1500..1505, 1, |value| value - 10.0);
    assert_eq!(alarms(&stream.run()), [1000, 1500, 2000]);
    let raised = alarms(&stream.run_with(settings(|alarm| alarm.min_duration = 20)));
    assert_eq!(raised, [2019]);
}

#[test]
fn a_lasting_change_is_normal_after_the_time_that_was_set() {
    for frames in [200, 3000] {
        let settings = settings(|alarm| alarm.normal_after = Some(frames as u32));
        let results = step(2400 + frames).run_with(settings);
        assert!(mean_score(&results[1900 + frames..2000 + frames]) > 4.0, "{frames}");
        assert!(mean_score(&results[2100 + frames..]) < 1.5, "{frames}");
    }
}

#[test]
fn accepting_makes_the_present_normal_and_later_faults_are_still_found() {
    let stream = step(3100).with(3000..3100, 0, |value| value + 12.0);
    let mut network = stream.network().sequential().unwrap();
    assert!(mean_score(&network.process(stream.frames(0..2200)).unwrap()[2100..]) > 4.0);
    network.accept();
    let results = network.process(stream.frames(2200..3100)).unwrap();
    assert!(mean_score(&results[30..800]) < 1.5);
    assert!(results[800].alarm);
    assert!(mean_score(&results[820..]) > 2.0 * mean_score(&results[30..800]));
}

#[test]
fn a_frozen_network_never_takes_a_fault_for_normal() {
    let stream = step(6000);
    let results = stream.through(stream.network().configure(|config| config.freeze_after = Some(1900)));
    assert_eq!(alarms(&results), [2000]);
    assert!(mean_score(&results[5000..]) > 4.0);
}
