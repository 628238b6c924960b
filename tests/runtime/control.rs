use destin::topology::CustomNode;
use destin::{Error, Network, Outcome, Time};

use crate::support::{assert_same, frames, names, plain, run, waves};

fn tower() -> Network {
    Network::sensors(["a"]).custom([CustomNode::leaf("leaf", ["a"]), CustomNode::parent("root", ["leaf"])]).beliefs()
}

fn surprises(results: &[Outcome], node: usize) -> Vec<f32> {
    results.iter().map(|result| result.surprises()[node]).collect()
}

/// After a reset, a network that does not learn must answer the same frames in the same way.
#[tokio::test]
async fn freezing_stops_learning_layer_by_layer_and_thawing_restarts_it() {
    let (input, mut output, control) = tower().configure(|config| config.advice = Some(false)).spawn().unwrap();
    let rows = frames(&waves(1, 1, 300));
    let mut is_learning = async || {
        let mut passes = Vec::new();
        for _ in 0..2 {
            control.reset().await.unwrap();
            passes.push(output.process(&input, rows.clone()).await.unwrap());
        }
        [0, 1].map(|node| surprises(&passes[0], node) != surprises(&passes[1], node))
    };
    assert_eq!(is_learning().await, [true, true]);
    control.freeze_layer(0).await.unwrap();
    assert_eq!(is_learning().await, [false, true]);
    control.freeze().await.unwrap();
    assert_eq!(is_learning().await, [false, false]);
    control.thaw().await.unwrap();
    assert_eq!(is_learning().await, [true, true]);
    assert!(control.freeze_layer(2).await.is_err());
}

#[test]
fn freeze_after_is_a_freeze_before_that_row() {
    let rows = waves(2, 1, 400);
    let mut nodes = tower().sequential().unwrap();
    let mut expected = nodes.process(frames(&rows[..250])).unwrap();
    nodes.freeze();
    expected.extend(nodes.process(frames(&rows[250..])).unwrap());
    assert_same(&plain(&tower().configure(|config| config.freeze_after = Some(250)), &rows), &expected, "frozen");
}

#[test]
fn a_long_gap_in_time_is_a_reset_and_odd_times_are_not() {
    let rows = waves(2, 1, 400);
    let mut nodes = tower().sequential().unwrap();
    let mut expected = nodes.process(frames(&rows[..250])).unwrap();
    nodes.reset();
    expected.extend(nodes.process(frames(&rows[250..])).unwrap());
    let seconds = (0..400).map(|row| match row {
        100 => 99,
        150..160 => row - 12,
        250.. => row + 1000,
        _ => row,
    });
    let timed = frames(&rows).times(seconds.map(|second| Time(second * 1_000_000_000)));
    assert_eq!(surprises(&tower().sequential().unwrap().process(timed).unwrap(), 0), surprises(&expected, 0));
}

#[test]
fn a_paused_channel_is_missing_but_not_stale() {
    let (network, mut rows) = (Network::sensors(names(2)), waves(3, 2, 900));
    let found = run(2, async {
        let (input, mut output, control) = network.clone().spawn().unwrap();
        assert!(matches!(control.pause(&["s9"]).await, Err(Error::Frame(_))));
        let mut found = output.process(&input, frames(&rows[..100])).await.unwrap();
        control.pause(&["S1"]).await.unwrap();
        found.extend(output.process(&input, frames(&rows[100..800])).await.unwrap());
        assert_eq!(control.snapshot().await.unwrap().paused().collect::<Vec<_>>(), ["s1"]);
        control.resume(&["s1"]).await.unwrap();
        found.extend(output.process(&input, frames(&rows[800..])).await.unwrap());
        found
    });
    rows[100..800].iter_mut().for_each(|row| row[1] = f64::NAN);
    let silent = plain(&network, &rows);
    assert!(found.iter().zip(&silent).all(|(found, silent)| found.surprise == silent.surprise));
    assert!(found.iter().all(|result| result.stale().count() == 0));
    assert_eq!(silent[799].stale().collect::<Vec<_>>(), ["s1"]);
}

#[test]
fn a_silent_channel_is_stale_by_its_own_rhythm() {
    let value = |reports: bool, row: usize| if reports { (row % 7) as f64 } else { f64::NAN };
    let row =
        |row: usize| vec![value(!(2000..2050).contains(&row), row), value(row.is_multiple_of(60) && row < 2500, row)];
    let results = plain(&Network::sensors(["fast", "slow"]), &(0..3000).map(row).collect::<Vec<_>>());
    let stale = |name| {
        results
            .iter()
            .filter(|result| result.stale().any(|stale| stale == name))
            .map(|result| result.row)
            .collect::<Vec<_>>()
    };
    assert_eq!(stale("fast"), (2009..2050).collect::<Vec<_>>());
    assert_eq!(stale("slow"), (2460 + 240..3000).collect::<Vec<_>>());
    assert!(results[1999].is_trustworthy() && !results[2020].is_trustworthy());
}

#[tokio::test]
async fn shutdown_drains_and_later_calls_say_so() {
    let (input, mut output, control) = Network::sensors(names(2)).spawn().unwrap();
    assert_eq!(control.snapshot().await.unwrap().rows(), 0);
    input.send(frames(&waves(1, 2, 100))).await.unwrap();
    control.shutdown().await.unwrap();
    assert!(matches!(input.send([1.0, 2.0]).await, Err(Error::Ended)));
    assert!(matches!(control.snapshot().await, Err(Error::Ended)));
    assert_eq!(output.recv_many(&mut Vec::new()).await.unwrap(), 100);
    assert!(output.recv().await.unwrap().is_none());
    assert_eq!((control.counters().frames, control.counters().delivered), (100, 100));
}
