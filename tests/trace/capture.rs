//! Sampling, the ring around alarms, and a disk that cannot keep up.

use destin::Network;
use destin::sim::Scenario;
use destin::trace::{Capture, Kind, Trace};

use crate::json::Json;
use crate::runtime::rng;
use crate::support::{Scratch, input, live, random_case, simulate, spiked, tree};

fn paced() -> Scenario {
    "rate = '100Hz'\nhosts.one = { nodes = ['rest'], update = '10us' }".parse().unwrap()
}

#[test]
fn a_sampled_frame_is_explained_as_in_the_full_trace() {
    for seed in 0..40 {
        let (network, scenario, input) = random_case(&mut rng(seed), seed % 2 == 0);
        let (full, sampled) = (Scratch::new(), Scratch::new());
        simulate(network.clone().trace(full.path()), &scenario, input.clone());
        simulate(network.trace(Capture::new(sampled.path()).sample(25.try_into().unwrap())), &scenario, input);
        for frame in [0, 25, 100] {
            let (found, expected) =
                (sampled.trace().frame(frame).unwrap().json(), full.trace().frame(frame).unwrap().json());
            assert_eq!((found.path, found.incidents), (expected.path, expected.incidents), "seed {seed}");
            assert!(found.integrity.events < expected.integrity.events);
        }
        assert_eq!(sampled.trace().statistics().unwrap().json().unmatched_receives, 0, "seed {seed}");
        assert!(sampled.trace().frame(26).unwrap_err().to_string().contains("multiples of 25"));
    }
}

#[test]
fn sampling_keeps_the_causes_of_alarms() {
    let file = Scratch::new();
    let capture = Capture::new(file.path()).sample(1000.try_into().unwrap());
    simulate(Network::sensors(["x", "y"]).trace(capture), &paced(), spiked(1600, &[1501]));
    let explanation = file.trace().frame(1501).unwrap().json();
    assert_eq!((explanation.alarm, &*explanation.causes[0].channel, explanation.latency_ns), (true, "y", None));
}

#[test]
fn a_ring_keeps_exactly_what_is_around_alarms() {
    const SIZE: usize = 700;
    let (full, ring) = (Scratch::new(), Scratch::new());
    for capture in [Capture::new(full.path()), Capture::new(ring.path()).ring(SIZE.try_into().unwrap())] {
        simulate(Network::sensors(["x", "y"]).trace(capture), &paced(), spiked(2600, &[1500, 2500]));
    }
    let (all, _) = full.events();
    let alarms: Vec<_> =
        (0..all.len()).filter(|&at| matches!(all[at].kind, Kind::Result { alarm: true, .. })).collect();
    let near = (0..all.len()).filter(|at| alarms.iter().any(|alarm| alarm.abs_diff(*at) <= SIZE));
    let (mut kept, integrity) = ring.events();
    let integrity = integrity.json();
    kept.retain(|event| !matches!(event.kind, Kind::Gap { .. }));
    // Through text, in which a missing value equals itself.
    assert!(format!("{kept:?}") == format!("{:?}", near.map(|at| all[at]).collect::<Vec<_>>()));
    assert_eq!(integrity.events + integrity.skipped_events, all.len() as u64);
    assert!(integrity.skipped_events > 10 * integrity.events);

    assert!(alarms.iter().any(|&at| all[at].frame == 1500));
    for frame in alarms.iter().map(|&at| all[at].frame) {
        assert_eq!(ring.trace().frame(frame).unwrap().json().path, full.trace().frame(frame).unwrap().json().path);
    }
    assert!(ring.trace().statistics().unwrap().json().edges.iter().all(|edge| edge.lost == 0));
}

/// The file is a pipe that nobody reads until every result is in.
#[cfg(unix)]
#[test]
fn a_stalled_disk_loses_events_and_no_results_and_the_trace_says_how_many() {
    const ROWS: usize = 70_000;
    let (file, network) = (Scratch::new(), tree().lag(1));
    let (pipe, opening) = file.pipe(|path| Trace::open(path).unwrap());
    let (feed, mut output, _control) = network.clone().trace(&pipe).spawn_blocking().unwrap();
    assert_eq!(output.process(&feed, input(3, ROWS)).unwrap().len(), ROWS);
    drop(feed);
    let stalled = opening.join().unwrap().statistics().unwrap().json();
    assert!(stalled.integrity.lost_events > 0 && stalled.edges.iter().all(|edge| edge.lost == 0));

    // On one thread, the same input makes the same events but for a few at the end.
    live(network.trace(file.path()), 1, input(3, ROWS));
    let all = file.trace().events(|_| {}).unwrap().json();
    let counts = [stalled.integrity, all].map(|integrity| integrity.events + integrity.lost_events);
    assert!(counts[0].abs_diff(counts[1]) < counts[1] / 1000, "{counts:?}");
}
