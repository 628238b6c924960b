//! Channels and alarm settings that change during a run, and settings in time.

use std::time::Duration;

use destin::{AlarmSettings, Config, Error, Frames, Network, Outcome, Replay, Snapshot, Time};

use crate::support::{Stream, alarms, mean_score};

fn timed(stream: &Stream, rows: std::ops::Range<usize>) -> Frames {
    stream.frames(rows.clone()).times(rows.map(|row| Time::from(Duration::from_millis(500 * row as u64))))
}

#[test]
fn a_setting_in_time_equals_the_same_in_rows() {
    let stream = Stream::noise(31, 6000, 2).with_value(2000, 0, 30.0).with(2500..2600, 1, |_| f64::NAN);
    let stream = stream.with(3000..6000, 0, |value| value + 15.0);
    let run = |text: &str| {
        let network = stream.network().config(text.parse::<Config>().unwrap());
        network.sequential().unwrap().process(timed(&stream, 0..6000)).unwrap()
    };
    let in_rows = run("stale_after = 40\nfreeze_after = 5400\n[alarm]\nmin_duration = 60\nnormal_after = 600");
    let in_time =
        run("stale_after = '20s'\nfreeze_after = '45min'\n[alarm]\nmin_duration = '30s'\nnormal_after = '5min'");
    assert!(in_rows == in_time && in_rows != run(""));

    let config: Config = "stale_after = '20s'".parse().unwrap();
    let mut untimed = stream.network().config(config).sequential().unwrap();
    assert!(untimed.process([1.0, 2.0]).unwrap_err().to_string().contains("no times"));
    assert!("stale_after = 'soon'".parse::<Config>().is_err());
}

#[test]
fn alarm_settings_change_between_two_frames_and_are_kept() {
    let stream = [2000, 4000, 6000]
        .into_iter()
        .fold(Stream::noise(32, 7000, 2), |stream, row| stream.with_value(row, 0, 12.0 + row as f64 / 500.0));
    let (folder, mut patient) = (tempfile::tempdir().unwrap(), AlarmSettings::default());
    patient.min_time = Some(Duration::from_secs(60));
    let (input, mut output, control) = stream.network().record(folder.path().join("r")).spawn_blocking().unwrap();
    let mut results = output.process(&input, timed(&stream, 0..3000)).unwrap();
    control.set_alarm(patient).unwrap();
    results.extend(output.process(&input, timed(&stream, 3000..5000)).unwrap());
    let saved = Snapshot::read(&control.snapshot().unwrap().to_bytes().unwrap()[..]).unwrap();
    results.extend(output.process(&input, timed(&stream, 5000..7000)).unwrap());
    assert_eq!(alarms(&results), [2000]);
    assert!(alarms(&stream.run()).contains(&4000));

    patient.sensitivity = 0.0;
    assert!(matches!(control.set_alarm(patient), Err(Error::Config(_))));
    assert!(matches!(control.add_channels(&["new"]), Err(Error::FixedChannels)));
    control.shutdown().unwrap();
    let resumed = stream.network().restore(saved).sequential().unwrap().process(timed(&stream, 5000..7000)).unwrap();
    assert!(resumed == results[5000..]);
    assert!(Replay::open(folder.path().join("r")).unwrap().recomputed().map(Result::unwrap).eq(results));
}

#[test]
fn an_added_channel_is_soon_scored_as_strongly_as_the_others() {
    let narrow = Stream::noise(33, 3000, 5);
    let with_fault =
        |channel| Stream::noise(34, 1200, 6).with(1000..1200, channel, |value| value + 10.0).frames(0..1200);
    let [old, new] = [0, 5].map(|channel| {
        let (input, mut output, control) = narrow.network().spawn_blocking().unwrap();
        let mut plain = narrow.network().sequential().unwrap();
        // These frames are still in the network when the channel joins.
        input.send(narrow.frames(0..500)).unwrap();
        assert!(control.add_channels(&["s0"]).is_err());
        control.add_channels(&["first"]).unwrap();
        plain.process(narrow.frames(0..500)).unwrap();
        plain.add_channels(&["first"]).unwrap();
        let results = output.process(&input, with_fault(channel)).unwrap().split_off(500);
        assert!(results == plain.process(with_fault(channel)).unwrap());
        assert_eq!(control.counters().results, 1700);
        results
    });
    let (old_score, new_score) = (mean_score(&old[1000..]), mean_score(&new[1000..]));
    println!("mean score of the same fault on an old and a new channel: {old_score}, {new_score}");
    assert!(new_score > 0.8 * old_score, "{old_score} {new_score}");
    assert!(new[1000].alarm && new[1000].cause().unwrap().channel == "first");
}

#[test]
fn open_periods_survive_an_added_channel_and_a_snapshot() {
    let network = Network::sensors(["a"]).period(Duration::from_secs(10)).configure(|config| {
        (config.details, config.readings.historic) = (true, true);
    });
    let (at, values) = (Duration::from_secs, |results: Vec<Outcome>| {
        format!("{:?}", results.iter().map(|result| [result.value(0), result.value(1)]).collect::<Vec<_>>())
    });
    let (input, output, control) = network.clone().spawn_blocking().unwrap();
    input.record("a", at(1), 1.0).unwrap();
    input.record("a", at(11), 2.0).unwrap();
    control.add_channels(&["b"]).unwrap();
    input.record("b", at(12), 3.0).unwrap();
    drop(input);
    assert_eq!(values(output.map(Result::unwrap).collect()), "[[1.0, NaN], [2.0, 3.0]]");

    let mut first = network.clone().sequential().unwrap();
    assert!(first.record("a", at(1), 1.0).unwrap().is_empty());
    let mut second = network.restore(first.snapshot()).sequential().unwrap();
    assert_eq!(values(second.flush().unwrap()), "[[1.0, NaN]]");
}
