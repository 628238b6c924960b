//! The files of release 0.1.0 open, whole. `tests/fixtures/format-1/write.py` wrote them and their results with that release.

use std::collections::HashMap;
use std::io::Read;
use std::path::Path;

use destin::trace::Trace;
use destin::{Frames, Network, Outcome, Replay, Snapshot, Time};
use tempfile::NamedTempFile;

use crate::support::assert_same;

const CHANNELS: [&str; 3] = ["flow", "pressure", "current"];
/// Each model, and the number of rows that it has learned.
const MODELS: [(&str, u64); 5] =
    [("sensors", 1200), ("custom", 1200), ("recurrent", 1200), ("grid", 400), ("shared", 800)];

type Row = HashMap<String, String>;

pub fn fixture(name: &str) -> Vec<u8> {
    let (path, mut bytes) =
        (Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/fixtures/format-1/{name}.gz")), Vec::new());
    flate2::read::GzDecoder::new(std::fs::File::open(path).unwrap()).read_to_end(&mut bytes).unwrap();
    bytes
}

fn unpacked(name: &str) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    std::fs::write(&file, fixture(name)).unwrap();
    file
}

fn table(name: &str) -> Vec<Row> {
    csv::Reader::from_reader(&fixture(name)[..]).deserialize().map(Result::unwrap).collect()
}

fn model(name: &str) -> Snapshot {
    Snapshot::read(&fixture(&format!("{name}.destin"))[..]).unwrap()
}

/// The results of a frozen model on the rows that follow those it has learned.
fn frozen(model: Snapshot) -> Vec<Outcome> {
    let (network, frames) = if model.config().grid.is_some() {
        let times = (0..100).map(|image| Time(image * 40_000_000));
        (Network::grid(8, 8, 1), Frames::bytes(64, fixture("later.pixels")).times(times))
    } else {
        let rows = table("later.csv");
        let values = rows.iter().flat_map(|row| CHANNELS.map(|channel| row[channel].parse::<f64>().unwrap()));
        let times = rows.iter().map(|row| Time(row["time"].parse::<i64>().unwrap() * 1_000_000_000));
        (Network::sensors(CHANNELS).forecast(), Frames::new(3, values.collect()).times(times))
    };
    network
        .restore(model)
        .configure(|config| config.freeze_after = Some(0))
        .sequential()
        .unwrap()
        .process(frames)
        .unwrap()
}

/// Compares the columns that `cells` gives for a result with those that the release wrote, where it wrote them.
fn assert_cells(results: &[Outcome], name: &str, cells: impl Fn(&Outcome) -> Vec<(String, String)>) {
    let released = table(name);
    assert_eq!(results.len(), released.len(), "{name}");
    for (result, released) in results.iter().zip(&released) {
        for (column, cell) in cells(result).into_iter().filter(|(column, _)| released.contains_key(column)) {
            let theirs = &released[&column];
            let same_number = cell.parse::<f64>().is_ok_and(|ours| theirs.parse() == Ok(ours));
            let both_missing = cell == "NaN" && theirs.is_empty();
            assert!(
                cell == *theirs || same_number || both_missing,
                "{name}, row {}: {column} is {cell}, not {theirs}",
                result.row
            );
        }
    }
}

fn states_and_labels(result: &Outcome) -> Vec<(String, String)> {
    let label = result.label.as_deref().unwrap_or_default().into();
    vec![("row".into(), result.row.to_string()), ("state".into(), result.state.to_string()), ("label".into(), label)]
}

#[test]
fn a_model_keeps_its_rows_states_and_labels() {
    for (name, rows) in MODELS {
        assert_eq!(model(name).rows(), rows, "{name}");
        assert_cells(&frozen(model(name)), &format!("{name}.frozen.csv"), states_and_labels);
    }
    assert_eq!(model("sensors").classes(), ["idle".into(), "busy".into()]);
    assert_eq!((model("grid").shared_layers(), model("shared").shared_layers()), (0, 1));
}

#[test]
fn a_model_alarms_without_a_new_warm_up() {
    assert!(MODELS.iter().all(|(name, _)| frozen(model(name))[0].warm));
    // The release alarmed at this spike with these two.
    for name in ["sensors", "custom"] {
        let results = frozen(model(name));
        assert!(results[60].alarm, "{name}");
        assert_eq!(results[60].cause().unwrap().channel, "flow", "{name}");
    }
}

#[test]
fn a_model_gives_the_released_forecasts() {
    // Up to the spike at row 60. The release did not keep its forecasts within the range of the readings, so a few differ.
    let (results, released) = (frozen(model("sensors")), table("sensors.frozen.csv"));
    for (column, name) in CHANNELS.iter().enumerate() {
        let is_same =
            |&row: &usize| released[row][&format!("next_{name}")].parse() == Ok(results[row].forecast()[column]);
        let same = (0..60).filter(is_same).count();
        assert!(same >= 50, "{name}: {same}");
    }
}

#[test]
fn a_model_saved_in_the_present_format_loses_nothing() {
    for (name, _) in MODELS {
        let bytes = model(name).to_bytes().unwrap();
        assert_eq!((&fixture(&format!("{name}.destin"))[8..12], &bytes[8..12]), (&[1, 0, 0, 0][..], &[2, 0, 0, 0][..]));
        assert_same(&frozen(Snapshot::read(&bytes[..]).unwrap()), &frozen(model(name)), name);
    }
}

#[test]
fn a_recording_replays_all_its_rows_and_says_that_they_differ() {
    for name in ["exact", "free"] {
        let file = unpacked(&format!("{name}.recording"));
        let mut replay = Replay::open(&file).unwrap();
        let results: Vec<Outcome> = replay.by_ref().map(Result::unwrap).collect();
        assert_cells(&results, &format!("{name}.csv"), states_and_labels);
        // Release 0.1.0 had another score from its first row on.
        let first_row = replay.difference().map(|difference| difference.first_row);
        assert_eq!((first_row, replay.gives_recorded()), (Some(0), false), "{name}");
    }
}

#[test]
fn a_sensor_model_gains_the_present_nodes_beside_its_own() {
    let (old, network) = (model("sensors"), Network::sensors(CHANNELS).restore(model("sensors")).sequential().unwrap());
    let (kept, added) = network.graph().nodes().split_at(old.graph().nodes().len());
    let count = |view: &str| added.iter().filter(|node| node.view.name() == view).count();
    assert_eq!((kept, ["shape", "residuals", "modes", "clock"].map(count)), (old.graph().nodes(), [15, 1, 1, 1]));
}

#[test]
fn a_trace_gives_the_released_statistics() {
    let statistics = Trace::open(unpacked("free.trace")).unwrap().statistics().unwrap();
    let released: serde_json::Value = serde_json::from_slice(&fixture("free.trace.json")).unwrap();
    assert_eq!(serde_json::json!(statistics), released);
}
