//! Exit statuses, messages, and files that must come to no harm.

use std::fs::File;

use super::{Done, Folder, rows, table};

#[test]
fn bad_input_comes_after_the_rows_before_it() {
    let folder = Folder::with(&format!("{}5000,1,oops\n{}", table(0..5000), rows(5001..5010)));
    let done = folder.run("run in.csv");
    done.assert_fails(2, &["line 5002", "\"oops\"", "\"heat\""]);
    assert_eq!(done.out.lines().count(), 5001);
}

#[test]
fn bad_usage_is_status_2_and_leaves_the_output_alone() {
    let folder = Folder::with(&table(0..10));
    folder.write("typo.toml", "lagg = 3");
    folder.write("range.toml", "lag = 0");
    folder.write("drops.toml", "overflow = \"drop-newest\"");
    folder.write("out.csv", "earlier results");
    let cases = [
        ("absent.csv", "absent.csv"),
        (".", "directory"),
        ("in.csv --label kind", "\"kind\""),
        ("in.csv --ignore flow,heat", "no column"),
        ("in.csv --config typo.toml", "lagg"),
        ("in.csv --config range.toml", "lag is 0"),
        ("in.csv --config drops.toml", "overflow"),
        ("in.csv --config absent.toml", "absent.toml"),
        ("in.csv --load absent.model", "absent.model"),
        ("in.csv --threads 0", "--threads"),
        ("in.csv --period 0s", "period"),
        ("in.csv --publish results", "mqtt://"),
        ("in.csv --frobnicate", "--frobnicate"),
    ];
    for (words, cause) in cases {
        folder.run(&format!("run {words} --output out.csv")).assert_fails(2, &[cause]);
    }
    assert_eq!(folder.read("out.csv"), b"earlier results");
}

#[test]
fn a_file_that_cannot_be_written_is_status_1() {
    let folder = Folder::with(&table(0..10));
    folder.run("run in.csv --output no/out.csv").assert_fails(1, &["no/out.csv"]);
    folder.run("run in.csv --save no/model").assert_fails(1, &["no/model"]);
    if cfg!(target_os = "linux") {
        folder.run("run in.csv --output /dev/full").assert_fails(1, &["cannot write the results"]);
    }
}

#[test]
fn nothing_that_is_read_is_written_over() {
    let folder = Folder::with(&table(0..10));
    folder.write("settings.toml", "");
    folder.out("run in.csv --save model");
    let model = folder.read("model");
    std::fs::hard_link(folder.path("in.csv"), folder.path("link.csv")).unwrap();
    let cases = [
        "--output in.csv",
        "--output ./link.csv",
        "--save in.csv",
        "--output new --save ./new",
        "--load model --output model",
        "--load model --save model --output model",
        "--config settings.toml --output settings.toml",
    ];
    for words in cases {
        folder.run(&format!("run in.csv {words}")).assert_fails(2, &["same file"]);
    }
    let open = || File::options().read(true).append(true).open(folder.path("in.csv")).unwrap();
    Done::of(folder.command("run - --output in.csv").stdin(open())).assert_fails(2, &["same file"]);
    Done::of(folder.command("run in.csv").stdout(open())).assert_fails(2, &["same file"]);
    assert_eq!((folder.read("in.csv"), folder.read("model")), (table(0..10).into(), model));
}

#[test]
fn only_results_go_to_standard_output() {
    let folder = Folder::with(&table(0..10));
    for option in ["--save", "--report", "--trace", "--record", "--export-beliefs", "--export-states"] {
        folder.run(&format!("run in.csv {option} -")).assert_fails(2, &[option, "to a file"]);
    }
    folder.run("demo --report -").assert_fails(2, &["--report", "to a file"]);
    assert!(!folder.path("-").exists());
}
