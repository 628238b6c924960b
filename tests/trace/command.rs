//! `--trace`, `--record`, `destin trace` and `destin replay`.

use std::fs;
use std::process::Command;

use serde_json::Value;

use crate::support::Scratch;

/// Runs the command in the scratch folder, and returns its exit status, output and messages.
pub fn destin(folder: &Scratch, words: &str) -> (i32, String, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_destin"));
    let output = command.args(words.split(' ')).current_dir(folder.beside(".")).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
}

pub fn succeed(folder: &Scratch, words: &str) -> String {
    let (status, output, messages) = destin(folder, words);
    assert_eq!(status, 0, "{words}: {messages}");
    output
}

/// A folder with `in.csv`, whose second channel jumps at row 1500.
pub fn folder() -> Scratch {
    let row = |row: u32| {
        let (time, jump) =
            (format!("2026-03-01 00:{:02}:{:02}.000", row / 60, row % 60), if row == 1500 { 50.0 } else { 0.0 });
        format!("{time},{:.3},{:.3}\n", (f64::from(row) / 5.0).sin(), (f64::from(row) / 7.0).cos() + jump)
    };
    let folder = Scratch::new();
    fs::write(folder.beside("in.csv"), "when,flow,pressure\n".to_owned() + &(0..1600).map(row).collect::<String>())
        .unwrap();
    folder
}

#[test]
fn replay_writes_the_bytes_of_the_run() {
    let folder = folder();
    fs::write(folder.beside("free.toml"), "schedule = 'free'\ndeadline = '300us'").unwrap();
    for options in ["", " --forecast --beliefs", " --config free.toml --threads 2", " --period 5s", " --ignore when"] {
        let original = succeed(&folder, &format!("run in.csv --record r{options}"));
        assert!(original.lines().count() > 300 && succeed(&folder, "replay r") == original, "{options}");
    }
    let recording = fs::read(folder.beside("r")).unwrap();
    fs::write(folder.beside("r"), &recording[..recording.len() / 2]).unwrap();
    let (status, output, messages) = destin(&folder, "replay r");
    assert!((status, &*output) == (2, "") && messages.contains("incomplete"), "{messages}");
}

#[test]
fn a_faulty_simulation_is_replayed_and_its_slow_link_blamed() {
    let folder = folder();
    let scenario = "rate = '50Hz'\nschedule = 'free'\ndeadline = '60ms'\n\
        hosts = { board = { nodes = ['leaves'] }, cloud = { nodes = ['rest'] } }\n\
        links = [{ between = ['board', 'cloud'], latency = '40ms' }]\n\
        faults = [{ at = '3s', for = '1s', partition = ['board', 'cloud'] }, { at = '9s', for = '1s', crash = 'board' }]";
    fs::write(folder.beside("s.toml"), scenario).unwrap();
    succeed(&folder, "simulate s.toml in.csv --output out.csv --record r --trace t");
    assert!(succeed(&folder, "replay r") == fs::read_to_string(folder.beside("out.csv")).unwrap());
    let text = succeed(&folder, "trace t --frame 1500");
    assert!(text.contains("latency 40.0 ms; the longest step is the link from"), "{text}");
    assert!(succeed(&folder, "trace t --frame 160").contains("never reached"));
}

#[test]
fn trace_explains_a_run_and_a_row() {
    let folder = folder();
    assert!(succeed(&folder, "run in.csv --trace t") == succeed(&folder, "run in.csv"));
    let json = |words| serde_json::from_str::<Value>(&succeed(&folder, words)).unwrap();
    assert_eq!(json("trace t --json")["frames"], 1600);
    let row = json("trace t --frame 1500 --json");
    let steps = row["path"].as_array().unwrap().iter().map(|step| step["ns"].as_u64().unwrap());
    assert_eq!(row["latency_ns"], steps.sum::<u64>());
    assert_eq!((&row["alarm"], &row["causes"][0]["channel"]), (&true.into(), &"pressure".into()));

    assert_eq!((&row["open"][0]["start_row"], &row["open"][0]["layer"]), (&1500.into(), &0.into()));
    assert_eq!(json("trace t --frame 1499 --json")["open"], Value::Array(Vec::new()));

    let text = succeed(&folder, "trace t --frame 1500 --perfetto near") + &succeed(&folder, "trace t --perfetto all");
    assert!(
        ["ALARM", "layer 0 noticed first", "pressure", "critical path", "busiest", "advice age"]
            .iter()
            .all(|word| text.contains(word)),
        "{text}"
    );
    let size = |name| fs::metadata(folder.beside(name)).unwrap().len();
    assert!(0 < size("near") && size("near") < size("all") / 2);
}

#[test]
fn a_partial_trace_says_so() {
    let folder = folder();
    for (options, caveat) in [("--trace-sample 100", "one row in 100"), ("--trace-ring 500", "around alarms")] {
        succeed(&folder, &format!("run in.csv --trace t {options}"));
        let (status, output, messages) = destin(&folder, "trace t --frame 1500");
        assert!(status == 0 && output.contains("ALARM") && messages.contains(caveat), "{output}{messages}");
    }
    let trace = fs::read(folder.beside("t")).unwrap();
    fs::write(folder.beside("t"), &trace[..trace.len() / 2]).unwrap();
    let (status, _, messages) = destin(&folder, "trace t");
    assert!(status == 0 && messages.contains("truncated"), "{messages}");
}

#[test]
fn mistakes_are_named_and_destroy_nothing() {
    let folder = folder();
    succeed(&folder, "run in.csv --trace t --record r");
    let contents = || ["in.csv", "t", "r"].map(|name| fs::read(folder.beside(name)).unwrap());
    let before = contents();
    let mistakes = [
        ("run in.csv --trace in.csv", "same file"),
        ("run in.csv --trace t --record t", "same file"),
        ("trace t --perfetto t", "same file"),
        ("replay r --output r", "same file"),
        ("trace r", "not a destin trace"),
        ("replay t", "not a destin recording"),
        ("trace t --frame 9999", "frames 0 to 1599"),
        ("trace nothing", "nothing"),
    ];
    for (words, message) in mistakes {
        let (status, _, messages) = destin(&folder, words);
        assert!(status == 2 && messages.contains(message), "{words}: {messages}");
    }
    assert!(contents() == before);
}
