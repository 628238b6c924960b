//! "That was normal" and "that was a fault".

use std::ops::Range;

use destin::{AlarmSettings, Error, Incident, IncidentStatus, Network, Outcome, Replay, Snapshot, Verdict};

use crate::incidents;
use crate::support::{Stream, alarms, mean_score};

type Change<T> = fn(T) -> T;

/// The results from `row` on, if the incident that starts at `start` gets this verdict there, in a saved model.
fn judged(stream: &Stream, network: &Network, start: u64, row: usize, verdict: Verdict) -> Vec<Outcome> {
    let mut first = network.clone().sequential().unwrap();
    let found = incidents(&first.process(stream.frames(0..row)).unwrap());
    let id = found.iter().find(|incident| (start..start + 100).contains(&incident.start.row)).unwrap().id;
    let mut saved = Snapshot::read(&first.snapshot().to_bytes().unwrap()[..]).unwrap();
    saved.feedback(id, verdict).unwrap();
    let saved = Snapshot::read(&saved.to_bytes().unwrap()[..]).unwrap();
    let rest = stream.frames(row..stream.values.len() / stream.width);
    network.clone().restore(saved).sequential().unwrap().process(rest).unwrap()
}

fn starting(results: &[Outcome], rows: Range<usize>) -> Vec<Incident> {
    incidents(results).into_iter().filter(|incident| rows.contains(&(incident.start.row as usize))).collect()
}

/// Every 3,000 rows from row 3,000, `s0` is 20 higher for 30 rows.
fn rinses(rows: usize) -> Stream {
    let starts = (3000..rows).step_by(3000);
    starts.fold(Stream::noise(21, rows, 3), |stream, row| stream.with(row..row + 30, 0, |value| value + 20.0))
}

#[test]
fn what_was_normal_is_quiet_from_then_on() {
    let stream = rinses(13_000);
    assert!(alarms(&stream.run()).iter().filter(|&&row| row >= 5000).count() >= 2);
    let results = judged(&stream, &stream.network(), 3000, 5000, Verdict::Normal);
    assert!(alarms(&results).is_empty() && incidents(&results).is_empty(), "{:#?}", incidents(&results));
}

#[test]
fn a_verdict_of_normal_hides_nothing_else() {
    let others: [(_, Change<Stream>); 8] = [
        ("another channel", |stream| stream.with(7000..7030, 1, |value| value + 20.0)),
        ("the other way", |stream| stream.with(7000..7030, 0, |value| value - 20.0)),
        ("larger", |stream| stream.with(7000..7030, 0, |value| value + 50.0)),
        ("a little larger", |stream| stream.with(7000..7030, 0, |value| value + 28.0)),
        ("longer", |stream| stream.with(7000..7500, 0, |value| value + 20.0)),
        ("stuck", |stream| stream.with(7000..7500, 0, |_| 0.1)),
        ("dead", |stream| stream.with(7000..7500, 0, |_| f64::NAN)),
        ("meanwhile", |stream| stream.with(6005..6030, 2, |value| value + 20.0)),
    ];
    for (what, change) in others {
        let stream = change(rinses(8000));
        let results = judged(&stream, &stream.network(), 3000, 5000, Verdict::Normal);
        let rows = if what == "meanwhile" { 6005..6010 } else { 7000..7150 };
        assert_eq!(starting(&results, rows).len(), 1, "{what}: {:#?}", incidents(&results));
    }
}

#[test]
fn an_open_incident_that_is_normal_closes_and_the_channel_is_still_watched() {
    let stream = Stream::noise(22, 6000, 2).with(3000..6000, 0, |value| value + 12.0).with_value(5000, 0, 90.0);
    let results = judged(&stream, &stream.network(), 3000, 3300, Verdict::Normal);
    assert_eq!(results[0].events().map(|incident| incident.status).collect::<Vec<_>>(), [IncidentStatus::Closed]);
    assert!(results[..1700].iter().all(|result| result.incident().is_none()));
    assert_eq!(alarms(&results), [5000]);
}

#[test]
fn a_named_fault_is_found_and_named_however_often_it_returns() {
    let faults: [(_, _, usize, Change<f64>); 4] = [
        ("spike", Stream::noise(23, 25_000, 2), 1, |_| 14.0),
        ("step", Stream::noise(24, 25_000, 2), 200, |value| value + 9.0),
        ("stuck", Stream::noise(25, 25_000, 2), 300, |_| 0.2),
        ("noisy", Stream::noise(26, 25_000, 2), 300, |value| 3.0 * value),
    ];
    for (name, stream, rows, change) in faults {
        let starts = (4000..25_000).step_by(1500);
        let stream = starts.clone().fold(stream, |stream, row| stream.with(row..row + rows, 0, change));
        let (unaided, results) =
            (stream.run(), judged(&stream, &stream.network(), 4000, 5000, Verdict::Fault(name.into())));
        let count = |results: &[Outcome], name: Option<&str>| {
            let is_found =
                |&row: &usize| starting(results, row..row + rows).iter().any(|it| it.name.as_deref() == name);
            starts.clone().skip(1).filter(is_found).count()
        };
        println!(
            "{name}: {} of 13 returns found without a verdict, {} with",
            count(&unaided, None),
            count(&results, Some(name))
        );
        assert_eq!(count(&results, Some(name)), 13, "{name}: {:#?}", incidents(&results));
        let is_healthy = |&&row: &&u64| (row as usize - 4000) % 1500 > rows + 100;
        assert_eq!(alarms(&results).iter().filter(is_healthy).count(), 0, "{name}");
    }
}

#[test]
fn a_named_fault_that_lasts_never_becomes_normal_and_no_other_gets_its_name() {
    let stream = Stream::noise(28, 9000, 2).with(4000..9000, 0, |value| value + 10.0).with_value(8000, 1, 30.0);
    let mut settings = AlarmSettings::default();
    settings.normal_after = Some(500);
    let network = stream.network().alarm(settings);
    assert!(stream.through(network.clone())[7000].incident().is_none());
    let results = judged(&stream, &network, 4000, 4200, Verdict::Fault("leak".into()));
    let names: Vec<_> = incidents(&results).into_iter().map(|it| (it.name, it.status)).collect();
    assert_eq!(names, [(Some("leak".into()), IncidentStatus::Ongoing), (None, IncidentStatus::Closed)]);
    assert!(mean_score(&results[4000..]) > 3.0);
}

#[test]
fn a_running_network_takes_verdicts_and_its_recording_repeats_them() {
    let (stream, folder) = (rinses(10_000), tempfile::tempdir().unwrap());
    for network in [stream.network(), stream.network().free(std::time::Duration::from_secs(60))] {
        let path = folder.path().join("recording");
        let (input, mut output, control) = network.record(&path).spawn_blocking().unwrap();
        let mut results = output.process(&input, stream.frames(0..5000)).unwrap();
        let id = starting(&results, 3000..3001)[0].id;
        assert!(matches!(control.feedback(99, Verdict::Normal), Err(Error::UnknownIncident(99))));
        control.feedback(id, Verdict::Normal).unwrap();
        results.extend(output.process(&input, stream.frames(5000..8000)).unwrap());
        control.feedback(id, Verdict::Withdrawn).unwrap();
        results.extend(output.process(&input, stream.frames(8000..10_000)).unwrap());
        assert_eq!(alarms(&results[5000..]).first(), Some(&9000));
        control.shutdown().unwrap();

        let mut replay = Replay::open(&path).unwrap().recomputed();
        assert!(replay.by_ref().map(Result::unwrap).eq(results));
        assert_eq!(replay.difference(), None);
    }
}
