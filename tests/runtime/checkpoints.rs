use std::fs;
use std::time::Duration;

use destin::{Error, FileError, Frames, Network, Problem, Snapshot, Time};
use rand::RngExt;

use crate::support::{actors, assert_same, frames, mutate, names, plain, random_network, rng, run, waves};

const HOUR: Duration = Duration::from_secs(3600);

/// Rows `from..to` of a labelled, timed stream with a break in time at row 700.
fn labelled(rows: &[Vec<f64>], from: usize, to: usize) -> Frames {
    let time = |row: usize| Time((row + if row >= 700 { 5000 } else { 0 }) as i64 * 1000);
    let label = |row: usize| (!row.is_multiple_of(3)).then_some(["idle", "busy"][row / 200 % 2]);
    frames(&rows[from..to]).times((from..to).map(time)).labels((from..to).map(label))
}

#[test]
fn resuming_at_any_row_gives_the_same_bits() {
    for seed in 0..12 {
        let (mut rng, folder) = (rng(seed), tempfile::tempdir().unwrap());
        let network = if seed % 2 == 0 { Network::sensors(names(3)) } else { random_network(&mut rng, 3).lag(5) };
        let (network, rows) = (network.classify().forecast().beliefs(), waves(seed, 3, 1500));
        let expected = network.clone().sequential().unwrap().process(labelled(&rows, 0, 1500)).unwrap();
        let mut cuts = [0, rng.random_range(1..30), rng.random_range(30..699), 700, rng.random_range(701..1499), 1500];
        cuts.sort_unstable();
        let part = |cut: &[usize]| {
            let network = network.clone().checkpoint(folder.path().join("model"), HOUR);
            actors(network, labelled(&rows, cut[0], cut[1])).unwrap()
        };
        assert_same(&cuts.windows(2).flat_map(part).collect::<Vec<_>>(), &expected, format_args!("{seed}: {cuts:?}"));
    }
}

fn learned(network: &Network, rows: &[Vec<f64>]) -> Snapshot {
    let mut nodes = network.clone().sequential().unwrap();
    nodes.process(frames(rows)).unwrap();
    nodes.snapshot()
}

#[test]
fn channels_are_matched_by_name() {
    let (rows, network) = (waves(1, 3, 1200), Network::sensors(["a", "b", "c"]).beliefs());
    let (before, after) = rows.split_at(800);
    let snapshot = learned(&network, before);
    let resumed = |names: &[&str], pick: fn(&Vec<f64>) -> Vec<f64>| {
        let network = Network::sensors(names.iter().copied()).beliefs().restore(snapshot.clone());
        plain(&network, &after.iter().map(pick).collect::<Vec<_>>())
    };
    let unchanged = resumed(&["a", "b", "c"], Vec::clone);
    assert_same(&resumed(&["C", "a", "B"], |row| vec![row[2], row[0], row[1]]), &unchanged, "reordered");

    let without_b = resumed(&["a", "c"], |row| vec![row[0], row[2]]);
    assert_same(&without_b, &resumed(&["a", "b", "c"], |row| vec![row[0], f64::NAN, row[2]]), "missing");
    assert_eq!(without_b[399].stale().collect::<Vec<_>>(), ["b"]);

    let grown = resumed(&["a", "aa", "b", "c"], |row| vec![row[0], row[0] * row[1], row[1], row[2]]);
    for (grown, unchanged) in grown.iter().zip(&unchanged) {
        assert!(grown.beliefs().len() > unchanged.beliefs().len());
        assert!(grown.beliefs().iter().zip(unchanged.beliefs()).all(|(new, old)| new == old), "row {}", grown.row);
        assert_eq!(grown.state, unchanged.state);
    }
}

#[test]
fn a_model_that_does_not_fit_is_refused() {
    let snapshot = learned(&Network::sensors(["a"]).lag(4), &waves(1, 1, 10));
    let refusal = |network: Network| network.restore(snapshot.clone()).sequential().err().unwrap().to_string();
    assert!(refusal(Network::sensors(["a"]).lag(5)).contains("`lag`"));
    assert!(refusal(Network::sensors(["b"])).contains("none of its channels"));
    assert!(refusal(Network::grid(4, 4, 1)).contains("4x4x1"));
}

#[test]
fn a_bad_file_gets_its_error_and_stays_as_it_was() {
    let good = learned(&Network::sensors(["a"]), &waves(1, 1, 100)).to_bytes().unwrap();
    let changed = |at: usize| [&good[..at], &[good[at] ^ 2], &good[at + 1..]].concat();
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model");
    for (bytes, message) in [
        (Vec::new(), "truncated"),
        (good[..good.len() - 1].to_vec(), "truncated"),
        (changed(good.len() / 2), "checksum"),
        ([&good[..8], &[3], &good[9..]].concat(), "format 3"),
        (b"time,a\n1,2\n".to_vec(), "not a destin checkpoint"),
    ] {
        fs::write(&path, &bytes).unwrap();
        let error = actors(Network::sensors(["a"]).checkpoint(&path, HOUR), [1.0].into()).unwrap_err();
        assert!(matches!(error, Error::File(_)) && error.to_string().contains(message), "{error}");
        assert_eq!(fs::read(&path).unwrap(), bytes);
    }
}

#[test]
fn a_path_that_cannot_be_written_fails_at_the_start() {
    let folder = tempfile::tempdir().unwrap();
    for path in [folder.path().join("absent/model"), folder.path().into()] {
        let error = run(1, async { Network::sensors(["a"]).save(path, None).spawn().err() });
        assert!(matches!(error, Some(Error::File(FileError { problem: Problem::Io(_), .. }))), "{error:?}");
    }
}

/// The checksum is made right again, so that the damage reaches the decoder and the nodes.
#[test]
fn mutated_checkpoints_never_panic() {
    let (network, rows) = (Network::sensors(names(2)).classify(), waves(3, 2, 1000));
    let mut nodes = network.clone().sequential().unwrap();
    nodes.process(labelled(&rows, 0, 600)).unwrap();
    let good = nodes.snapshot().to_bytes().unwrap();
    let (mut rng, alphabet, mut refused) = (rng(3), (0..=255).collect::<Vec<u8>>(), 0);
    for _ in 0..1500 {
        let body = mutate(&mut rng, &good[24..], &alphabet);
        let (length, checksum) = ((body.len() as u64).to_le_bytes(), crc32fast::hash(&body).to_le_bytes());
        let loaded = Snapshot::read(&[&good[..12], &length, &checksum, &body].concat()[..]).ok();
        match loaded.and_then(|snapshot| network.clone().restore(snapshot).sequential().ok()) {
            Some(mut nodes) => drop(nodes.process(labelled(&rows, 600, 680))),
            None => refused += 1,
        }
    }
    assert!((100..1400).contains(&refused), "{refused} were refused, so one of the two paths is hardly tried");
}

#[test]
fn the_timer_saves_while_running_and_rests_while_idle() {
    let folder = tempfile::tempdir().unwrap();
    let (path, tick) = (folder.path().join("model"), Duration::from_millis(5));
    run(1, async {
        let (input, mut output, control) = Network::sensors(names(2)).checkpoint(&path, tick).spawn().unwrap();
        output.process(&input, frames(&waves(1, 2, 70))).await.unwrap();
        while !Snapshot::load(&path).is_ok_and(|snapshot| snapshot.rows() == 70) || control.counters().checkpoints == 0
        {
            tokio::time::sleep(tick).await;
        }
        let written = control.counters().checkpoints;
        tokio::time::sleep(20 * tick).await;
        assert_eq!(control.counters().checkpoints, written);

        input.send([1.0, 2.0]).await.unwrap();
        control.shutdown().await.unwrap();
        assert_eq!(Snapshot::load(&path).unwrap().rows(), 71);
        assert_eq!(output.recv().await.unwrap().map(|result| result.row), Some(70));
    });
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1, "no draft is left behind");
}

#[test]
fn a_freeze_survives_a_resume_and_not_a_load() {
    let (folder, rows) = (tempfile::tempdir().unwrap(), waves(1, 1, 200));
    let (path, network) = (folder.path().join("model"), Network::sensors(["a"]));
    let mut nodes = network.clone().sequential().unwrap();
    nodes.process(frames(&rows)).unwrap();
    nodes.freeze();
    nodes.snapshot().save(&path).unwrap();
    let is_frozen = |network: Network| network.sequential().unwrap().snapshot().is_frozen();
    assert!(is_frozen(network.clone().checkpoint(&path, HOUR)) && !is_frozen(network.load(&path)));
}

#[test]
fn a_run_without_a_frame_replaces_no_model() {
    let folder = tempfile::tempdir().unwrap();
    let network = Network::sensors(["a"]).save(folder.path().join("model"), None);
    for values in [vec![1.0; 5], Vec::new()] {
        actors(network.clone(), Frames::new(1, values)).unwrap();
        assert_eq!(Snapshot::load(folder.path().join("model")).unwrap().rows(), 5);
    }
}

#[test]
fn a_model_is_the_start_only_until_there_is_a_checkpoint() {
    let folder = tempfile::tempdir().unwrap();
    let model = learned(&Network::sensors(["a"]), &waves(1, 1, 200));
    let network = Network::sensors(["a"]).restore(model).checkpoint(folder.path().join("model"), HOUR);
    let frozen = network.clone().configure(|config| config.freeze_layers = vec![0]);
    assert_eq!([frozen, network].map(|network| actors(network, [1.0].into()).unwrap()[0].row), [200, 201]);
    assert!(!Snapshot::load(folder.path().join("model")).unwrap().is_frozen(), "a setting is not a command");
}

#[test]
fn format_1_opens_and_carries_on() {
    let cycle = |row: usize| vec![(row % 20) as f64 + (row * 7 % 5) as f64 / 10.0, (row / 200 % 2) as f64];
    let mut rows: Vec<Vec<f64>> = (0..1400).map(cycle).collect();
    let snapshot = Snapshot::read(&crate::formats::fixture("labelled.destin")[..]).unwrap();
    assert_eq!((snapshot.rows(), snapshot.graph().channels().names()), (1200, &["flow".into(), "valve".into()][..]));
    assert_eq!(snapshot.classes(), ["idle".into(), "busy".into()]);

    rows[1350][0] = 90.0;
    let results = plain(&Network::sensors(["flow", "valve"]).restore(snapshot), &rows[1200..]);
    let alarms: Vec<_> = results.iter().filter(|result| result.alarm).map(|result| result.row).collect();
    assert_eq!((alarms, results[150].cause().unwrap().channel), (vec![1350], "flow"));
    assert_eq!(results[140].label.as_deref(), Some("idle"));
}
