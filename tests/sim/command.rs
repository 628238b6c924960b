//! `destin simulate`, as a process.
#![cfg(feature = "cli")]

use std::process::{Command, Output};

use serde_json::Value;
use tempfile::TempDir;

use crate::support::*;

/// A folder with `in.csv`, and with `text` as `s.toml`.
fn folder(text: &str) -> TempDir {
    let (folder, frames) = (tempfile::tempdir().unwrap(), waves(500));
    let row = |row| format!("{row}.5,{}\n", [0, 1, 2, 3].map(|column| frames.value(row, column).to_string()).join(","));
    std::fs::write(folder.path().join("in.csv"), "time,a,b,c,d\n".to_owned() + &(0..500).map(row).collect::<String>())
        .unwrap();
    std::fs::write(folder.path().join("s.toml"), text).unwrap();
    folder
}

fn destin(folder: &TempDir, words: &str) -> Output {
    Command::new(env!("CARGO_BIN_EXE_destin")).args(words.split(' ')).current_dir(folder).output().unwrap()
}

#[track_caller]
fn printed(folder: &TempDir, words: &str) -> String {
    let output = destin(folder, words);
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn read(folder: &TempDir, name: &str) -> String {
    std::fs::read_to_string(folder.path().join(name)).unwrap()
}

#[test]
fn under_exact_the_output_is_that_of_destin_run() {
    let folder = folder(&format!("seed = 9\n{BOARDS}latency = '3s'\njitter = '2s'\nbandwidth = '9kbit/s'"));
    printed(&folder, "simulate s.toml in.csv --forecast --seed 4 --output out.csv");
    assert_eq!(read(&folder, "out.csv"), printed(&folder, "run in.csv --forecast --seed 4"));
}

#[test]
fn each_example_gives_the_same_run_in_every_process() {
    for example in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/scenarios")).unwrap() {
        let folder = folder(&std::fs::read_to_string(example.unwrap().path()).unwrap());
        let run = || (printed(&folder, "simulate s.toml in.csv --json -o out.csv"), read(&folder, "out.csv"));
        let first = run();
        assert_eq!(first, run());
        assert_eq!(serde_json::from_str::<Value>(&first.0).unwrap()["frames"], 500);
        assert!(printed(&folder, "simulate s.toml in.csv").contains("bottleneck"));
    }
}

#[test]
fn a_sweep_runs_every_combination_with_every_seed() {
    let folder = folder(&format!("seed = 5\nschedule = 'free'\ndeadline = '99ms'\n{BOARDS}"));
    let words = "simulate s.toml in.csv --set links.latency=10ms,30ms --set links.0.jitter=0ms,5ms --seeds 3";
    let cases: Value = serde_json::from_str(&printed(&folder, &format!("{words} --json"))).unwrap();
    assert_eq!(
        (cases[2]["set"]["links.latency"].as_str(), cases[2]["set"]["links.0.jitter"].as_str()),
        (Some("30ms"), Some("0ms"))
    );
    let spread = |case: usize, figure: &str| cases[case]["spread"]["latency_p50_ns"][figure].as_f64().unwrap();
    assert_eq!([spread(0, "mean"), spread(2, "mean"), spread(2, "deviation")], [10e6, 30e6, 0.0]);
    assert!(spread(3, "min") < spread(3, "max") && spread(3, "deviation") > 0.0);
    assert_eq!(cases[3]["runs"][2]["seed"], 7);
    assert_eq!(printed(&folder, &format!("{words} --report r.html")).matches("30ms").count(), 2);
    assert!(read(&folder, "r.html").contains(r#"["links.latency=30ms","links.0.jitter=5ms","seed 7"]"#));
}

#[test]
fn a_failure_has_its_status_and_names_its_cause() {
    let folder = folder(BOARDS);
    let cases = [
        ("s.toml in.csv --set links.loss=1", 1, "-> cloud lost frame 0"),
        ("s.toml in.csv --set links.latency=4", 2, "cannot set links.latency"),
        ("s.toml in.csv --set links.between=['board','clod']", 2, "s.toml: links.0: \"clod\" matches no host"),
        ("s.toml in.csv --seeds 2 -o out.csv", 2, "--output is for a single run"),
        ("s.toml in.csv -o s.toml", 2, "the same file"),
        ("none.toml in.csv", 2, "cannot read none.toml"),
    ];
    for (words, status, expected) in cases {
        let output = destin(&folder, &format!("simulate {words}"));
        let message = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.code() == Some(status) && message.contains(expected), "{words}: {message}");
    }
}

#[test]
fn looking_at_a_run_never_changes_it() {
    let folder = folder(&format!(
        "rate = '20Hz'\nschedule = 'free'\ndeadline = '30ms'\n{BOARDS}loss = 0.02\nbandwidth = '59kbit/s'"
    ));
    let plain = printed(&folder, "simulate s.toml in.csv --json");
    printed(&folder, "simulate s.toml in.csv -o plain.csv");
    for options in ["", " --report r.html", " --trace t", " --record r", " --report r.html --trace t --record r"] {
        assert_eq!(printed(&folder, &format!("simulate s.toml in.csv --json -o out.csv{options}")), plain, "{options}");
        assert!(read(&folder, "out.csv") == read(&folder, "plain.csv"), "{options}");
    }
}

#[test]
fn hosts_that_no_path_joins_are_named() {
    let folder = folder("hosts.board.nodes = ['leaves']\nhosts.cloud.nodes = ['rest']");
    for options in ["", " --seeds 2"] {
        assert!(
            printed(&folder, &format!("simulate s.toml in.csv{options}"))
                .contains("no declared links join board to cloud")
        );
    }
    assert!(!printed(&self::folder(BOARDS), "simulate s.toml in.csv").contains("no declared"));
}

#[test]
fn a_column_of_labels_adds_its_figures_and_is_no_channel() {
    let folder = folder(BOARDS);
    let label = |(row, line): (usize, &str)| {
        format!(
            "{line},{}\n",
            if row == 0 {
                "fault"
            } else if row == 400 {
                "1"
            } else {
                "0"
            }
        )
    };
    std::fs::write(
        folder.path().join("known.csv"),
        read(&folder, "in.csv").lines().enumerate().map(label).collect::<String>(),
    )
    .unwrap();
    assert!(printed(&folder, "simulate s.toml known.csv --truth fault -o out.csv").contains("of 1 found"));
    assert_eq!(read(&folder, "out.csv"), printed(&folder, "run in.csv"));
    let sweep = "simulate s.toml known.csv --truth fault --set advice=true,false";
    assert!(printed(&folder, sweep).contains("PR-AUC"));
    let cases: Value = serde_json::from_str(&printed(&folder, &format!("{sweep} --json"))).unwrap();
    assert_eq!(
        cases[1]["spread"]["pr_auc"]["mean"].as_f64(),
        Some(cases[1]["runs"][0]["truth"]["pr_auc"].as_f64().unwrap())
    );
}

#[test]
fn latencies_are_replayed_from_a_file_beside_the_scenario() {
    let folder = folder("");
    let write = |name, text: &str| std::fs::write(folder.path().join("site").join(name), text).unwrap();
    std::fs::create_dir(folder.path().join("site")).unwrap();
    write(
        "s.toml",
        "hosts.a.sensors = ['all']\nhosts.b.nodes = ['all']\nlinks = [{ between = ['a', 'b'], latency_file = 'ping' }]",
    );
    write("ping", "\u{feff}# at noon\r\n10ms\r\n 20.5 ms\r\n\r\n70ms");
    printed(&folder, "simulate site/s.toml in.csv --trace t");
    for (row, latency) in [(0, "10.0"), (1, "20.5"), (2, "70.0"), (301, "20.5")] {
        assert!(printed(&folder, &format!("trace t --frame {row}")).contains(&format!("latency {latency} ms")));
    }
    for (text, options, expected) in
        [("1ms", " -o site/ping", "the same file"), ("1ms\n20", "", "ping, line 2"), ("", "", "no latencies")]
    {
        write("ping", text);
        let output = destin(&folder, &format!("simulate site/s.toml in.csv{options}"));
        assert!(
            output.status.code() == Some(2) && String::from_utf8(output.stderr).unwrap().contains(expected),
            "{expected}"
        );
    }
}

#[test]
fn under_free_each_result_says_whether_it_is_complete() {
    let settings = "schedule = 'free'\ndeadline = '9s'\n";
    let folder =
        folder(&format!("{settings}{BOARDS}[[faults]]\nat = '100s'\nfor = '3s'\npartition = ['board/a', 'cloud']"));
    printed(&folder, "simulate s.toml in.csv --forecast -o out.csv");
    let results = read(&folder, "out.csv");
    assert!(results.lines().next().unwrap().ends_with(",next_d,incident,complete"));
    let incomplete = results.lines().skip(1).filter(|line| !line.ends_with(",1")).map(|line| &line[..3]);
    assert_eq!(incomplete.collect::<Vec<_>>(), ["100", "101", "102"]);

    std::fs::write(folder.path().join("free.toml"), settings).unwrap();
    assert!(printed(&folder, "run in.csv --config free.toml --format jsonl").ends_with(",\"complete\":true}\n"));
    assert!(!printed(&folder, "run in.csv").contains("complete"));
}
