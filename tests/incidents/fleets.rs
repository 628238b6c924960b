//! Many assets in one fleet.

use destin::{Error, Outcome, Problem, Snapshot};

use crate::support::{Stream, alarms, pulse};

#[test]
fn each_asset_gives_the_results_of_running_alone_also_across_a_checkpoint() {
    let streams = [1, 2, 3].map(|seed| Stream::noise(seed, 1500, 3).with_value(900 + seed as usize, 1, 30.0));
    let (folder, network) = (tempfile::tempdir().unwrap(), streams[0].network().forecast());
    let (path, mut results) = (folder.path().join("fleet"), <[Vec<Outcome>; 3]>::default());
    let mut fleet = network.clone().fleet().unwrap();
    for turn in 0..1500 {
        // The assets take frames in blocks of different lengths, and the last appears late.
        for (asset, (length, delay)) in [(1, 0), (50, 0), (7, 800)].into_iter().enumerate() {
            let (from, to) = (results[asset].len(), (results[asset].len() + length).min(1500));
            if turn >= delay && from < to {
                results[asset]
                    .extend(fleet.process(&format!("pump {asset}"), streams[asset].frames(from..to)).unwrap());
            }
        }
        if [10, 910].contains(&turn) {
            fleet.save(&path).unwrap();
            fleet = network.clone().load(&path).fleet().unwrap();
        }
    }
    assert!(streams.iter().zip(&results).all(|(stream, results)| stream.through(network.clone()) == *results));

    assert!(matches!(Snapshot::load(&path), Err(Error::File(file)) if matches!(file.problem, Problem::Fleet)));
    let bytes = std::fs::read(&path).unwrap();
    for length in [14, 40, bytes.len() / 2, bytes.len() - 1] {
        std::fs::write(&path, &bytes[..length]).unwrap();
        assert!(network.clone().load(&path).fleet().is_err());
    }
}

#[test]
fn an_asset_that_starts_from_a_sibling_is_useful_sooner() {
    // Each machine has a beat, and a load that changes every 301 rows, in a phase of its own. Its sensors have their own offsets.
    let machine = |seed: u64, rows| {
        Stream::new(seed, rows, 3, |row, channel, noise| {
            let load = [1.0, 3.0, 2.0][(row + 13 * seed as usize) / 301 % 3];
            [pulse(row % 37), 10.0 * load, 5.0 * load * load][channel] + 0.3 * noise.next() + 0.1 * (seed % 5) as f64
        })
    };
    let mut fleet = machine(0, 1).network().fleet().unwrap();
    fleet.process("old", machine(40, 12_000).frames(0..12_000)).unwrap();
    let [mut cold, mut warm] = [[0; 2]; 2];
    for seed in 41..51 {
        // The beat stops, between rows 222 and 555.
        let start = 37 * (seed as usize - 35);
        let stream = machine(seed, 1500).with(start..start + 200, 0, |_| 0.0);
        for (counts, sibling) in [(&mut cold, None), (&mut warm, Some("old"))] {
            let results = fleet.add("new", None, sibling).unwrap().process(stream.frames(0..1500)).unwrap();
            let is_true = |row: &u64| (start..start + 40).contains(&(*row as usize));
            counts[0] += usize::from(alarms(&results).iter().any(is_true));
            counts[1] += alarms(&results).iter().filter(|row| !is_true(row)).count();
            assert_eq!(results[0].row, 0);
        }
    }
    println!("faults found of 10, and false alarms: {cold:?} from nothing, {warm:?} from a sibling");
    assert!(warm[0] >= 9 && warm[0] > cold[0] && warm[1] <= cold[1], "{cold:?} {warm:?}");
    assert!(matches!(fleet.add("new", None, Some("none")), Err(Error::UnknownAsset(_))));
}
