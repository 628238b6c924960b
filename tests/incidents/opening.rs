//! When incidents open and close, and what they say.

use destin::{Incident, IncidentKind, IncidentStatus, Outcome, Snapshot, Time};

use crate::support::{Stream, pulse, sine};
use crate::{incidents, names};

/// The one incident that starts from `row` on.
#[track_caller]
fn only(results: &[Outcome], row: u64) -> Incident {
    let mut found = incidents(results);
    found.retain(|incident| incident.start.row >= row);
    assert_eq!(found.len(), 1, "{found:#?}");
    found.remove(0)
}

#[test]
fn a_step_is_one_incident_with_its_start_end_peak_and_values() {
    let results = Stream::noise(1, 6000, 3).with(4000..4400, 1, |value| value + 20.0).run();
    let incident = only(&results, 0);
    assert_eq!((incident.id, incident.kind, names(&incident)), (1, IncidentKind::Value, vec!["s1"]));
    assert!(incident.start.row == 4000 && (4399..4450).contains(&incident.end.row), "{incident:?}");
    let deviation = &incident.channels[0];
    assert!((deviation.observed - 20.0).abs() < 4.0 && deviation.expected.abs() < 4.0, "{deviation:?}");
    let during = &results[4000..=incident.end.row as usize];
    assert_eq!(incident.peak, during.iter().map(|result| result.score).fold(0.0, f32::max));
    assert_eq!(incident.peak, results[incident.peak_row as usize].score);
    assert!(during.iter().all(|result| result.incident().is_some_and(|open| open.id == 1)));
    assert!(results[..4000].iter().chain(&results[4600..]).all(|result| result.incident().is_none()));

    let events: Vec<_> = results.iter().flat_map(Outcome::events).map(|incident| incident.status).collect();
    assert_eq!(events, [IncidentStatus::Opened, IncidentStatus::Closed]);
}

#[test]
fn several_are_open_at_once() {
    let stream = Stream::noise(2, 6000, 4).with(4000..5000, 0, |value| value + 15.0);
    let results = stream.with(4300..4500, 2, |value| value - 25.0).with(4100..4700, 3, |_| f64::NAN).run();
    let found = incidents(&results);
    let told: Vec<_> = found.iter().map(|incident| (incident.start.row, names(incident))).collect();
    assert_eq!(told, [(4000, vec!["s0"]), (4100, vec!["s3"]), (4300, vec!["s2"])]);
    assert_eq!((results[4400].incidents().len(), results[4900].incidents().len()), (3, 1));
    assert_eq!((found[1].kind, found[1].end.row), (IncidentKind::Silence, 4699));
}

#[test]
fn sensors_that_die_together_are_one_incident_and_one_that_never_spoke_is_none() {
    let dead = |stream: Stream, channel| stream.with(500..1000, channel, |_| f64::NAN);
    let results = dead(dead(Stream::noise(3, 1000, 4), 0), 1).with(0..1000, 3, |_| f64::NAN).run();
    let incident = only(&results, 0);
    assert_eq!((names(&incident), incident.status), (vec!["s0", "s1"], IncidentStatus::Ongoing));
    assert_eq!(incident.kind.to_string(), "silent sensor");
}

#[test]
fn the_kind_says_what_was_unusual() {
    let kind = |stream: Stream| incidents(&stream.run()).into_iter().find(|it| it.start.row >= 5000).map(|it| it.kind);
    assert_eq!(kind(Stream::noise(4, 6000, 2).with_value(5000, 0, 15.0)), Some(IncidentKind::Value));
    assert_eq!(kind(Stream::noise(5, 6000, 2).with(5000..5600, 0, |_| 0.3)), Some(IncidentKind::Shape));
    assert_eq!(kind(Stream::noise(6, 6000, 2).with(5000..5600, 0, |value| 3.0 * value)), Some(IncidentKind::Shape));
    let beats = Stream::new(7, 6000, 1, |row, _, noise| pulse(row) + 0.2 * noise.next());
    assert_eq!(kind(beats.with(5000..5004, 0, |value| 0.2 * value)), Some(IncidentKind::Shape));
    let parted = Stream::new(8, 6000, 3, |row, channel, noise| {
        let sign = if channel == 2 && (5000..5600).contains(&row) { -1.0 } else { 1.0 };
        sign * sine(row, 200.0) + 0.03 * noise.next()
    });
    assert_eq!(kind(parted), Some(IncidentKind::Relation));
}

const SECOND: i64 = 1_000_000_000;

#[test]
fn work_at_night_is_unusual_for_its_time_of_day() {
    let is_working = |row: usize| (42..96).contains(&(row % 144)) || (40 * 144 + 114..40 * 144 + 138).contains(&row);
    let stream = Stream::new(9, 42 * 144, 1, |row, _, noise| 45.0 * f64::from(is_working(row)) + 1.5 * noise.next());
    let frames = stream.frames(0..42 * 144).times((0..42 * 144).map(|row| Time(600 * SECOND * row)));
    let results = stream.network().sequential().unwrap().process(frames).unwrap();
    assert_eq!(only(&results, 40 * 144).kind, IncidentKind::TimeOfDay);
}

#[test]
fn a_gap_spans_the_missing_time() {
    let stream = Stream::noise(10, 3000, 2);
    let times = (0..3000).map(|row| Time(SECOND * if row < 2500 { row } else { row + 3600 }));
    let results = stream.network().sequential().unwrap().process(stream.frames(0..3000).times(times)).unwrap();
    let gap = only(&results, 0);
    assert_eq!(
        (gap.kind, gap.start.time, gap.end.time),
        (IncidentKind::Gap, Some(Time(2499 * SECOND)), Some(Time(6100 * SECOND)))
    );
}

#[test]
fn an_incident_and_its_id_survive_a_restart() {
    let stream = Stream::noise(11, 5000, 2).with_value(2000, 0, 30.0).with(3000..3500, 1, |value| value + 20.0);
    let stream = stream.with(3100..3300, 0, |_| f64::NAN).with_value(4500, 0, -40.0);
    let whole = stream.run();
    assert_eq!(incidents(&whole).len(), 4);
    for cut in [3001, 3105, 3200] {
        let mut first = stream.network().sequential().unwrap();
        first.process(stream.frames(0..cut)).unwrap();
        let saved = Snapshot::read(&first.snapshot().to_bytes().unwrap()[..]).unwrap();
        let rest = stream.network().restore(saved).sequential().unwrap().process(stream.frames(cut..5000)).unwrap();
        assert!(rest == whole[cut..], "{cut}");
    }
}
