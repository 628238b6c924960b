//! The plain loop takes readings and commands, and results serialise.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use destin::{Frames, Network, Time};

use crate::support::{assert_same, frames, names, plain, waves};

#[test]
fn readings_give_the_results_of_their_frames() {
    let (network, rows) = (Network::sensors(names(2)), waves(1, 2, 300));
    let (mut nodes, mut results) = (network.clone().period(Duration::from_secs(1)).sequential().unwrap(), Vec::new());
    for (second, row) in (0..).zip(&rows) {
        for (name, &value) in names(2).iter().zip(row) {
            results.extend(nodes.record(name, Duration::from_secs(second), value).unwrap());
        }
    }
    assert!(results.len() < 300);
    results.extend(nodes.flush().unwrap());
    let timed = frames(&rows).times((0..300).map(|second| Time::from(Duration::from_secs(second))));
    assert_same(&results, &network.clone().sequential().unwrap().process(timed).unwrap(), "readings");
    assert!(network.sequential().unwrap().record("s0", Duration::ZERO, 1.0).is_err());
}

#[test]
fn a_paused_channel_is_missing_and_not_stale() {
    let (network, rows) = (Network::sensors(names(2)), waves(1, 2, 600));
    let mut nodes = network.clone().sequential().unwrap();
    nodes.pause(&["S1"]).unwrap();
    let mut results = nodes.process(frames(&rows[..300])).unwrap();
    assert!(results.iter().all(|result| result.stale().next().is_none()));
    nodes.resume(&["s1"]).unwrap();
    results.extend(nodes.process(frames(&rows[300..])).unwrap());

    let gap = |(row, values): (usize, &Vec<f64>)| vec![values[0], if row < 300 { f64::NAN } else { values[1] }];
    let missing = plain(&network, &rows.iter().enumerate().map(gap).collect::<Vec<_>>());
    assert!(results.iter().zip(&missing).all(|(paused, missing)| paused.surprise == missing.surprise));
    assert!(nodes.pause(&["s2"]).is_err());
}

#[test]
fn a_result_serialises_with_its_causes() {
    let mut flow: Vec<f64> = (0..1000).map(|row| f64::from(row % 10)).collect();
    flow[999] = 90.0;
    let results = Network::sensors(["flow"]).forecast().sequential().unwrap().process(Frames::new(1, flow)).unwrap();
    let json = serde_json::json!(results[999]);
    assert_eq!((&json["row"], &json["alarm"]), (&999.into(), &true.into()));
    assert_eq!((&json["causes"][0]["channel"], &json["causes"][0]["observed"]), (&"flow".into(), &90.0.into()));
    assert_eq!(json["forecast"][0], results[999].forecast()[0]);
}

#[test]
fn a_time_converts_back_to_the_system_time() {
    let distance = Duration::new(1_700_000_000, 123_456_700);
    for time in [UNIX_EPOCH + distance, UNIX_EPOCH - distance] {
        assert_eq!(SystemTime::from(Time::from(time)), time);
    }
}
