//! A command that fails leaves every file as it was.

use destin::Snapshot;

use super::process::{Running, until};
use super::{Folder, table};

const OUTPUTS: [&str; 5] = ["--output", "--report", "--trace", "--record", "--export-beliefs"];

/// A folder with a file in the place of each output, and the options that name them.
fn with_earlier_outputs(input: &str) -> (Folder, [String; 5]) {
    let folder = Folder::with(input);
    OUTPUTS.iter().for_each(|option| folder.write(&option[2..], "earlier"));
    (folder, OUTPUTS.map(|option| format!("{option} {}", &option[2..])))
}

fn files(folder: &Folder) -> Vec<(std::path::PathBuf, Vec<u8>)> {
    let paths = std::fs::read_dir(folder.path(".")).unwrap().map(|entry| entry.unwrap().path());
    let mut files: Vec<_> = paths.map(|path| (path.clone(), std::fs::read(path).unwrap())).collect();
    files.sort();
    files
}

#[test]
fn a_failed_command_changes_no_file() {
    let (folder, options) = with_earlier_outputs(&table(0..50));
    folder.write("bad.csv", table(0..50) + "50,1,oops\n");
    folder.write("bad.toml", "[[hosts]]\nname = \"a\"\nnodes = [\"no such node\"]\n");
    let before = files(&folder);
    for (at, option) in OUTPUTS.iter().enumerate() {
        let mut mistyped = options.clone();
        mistyped[at] = format!("{option} no/folder");
        folder.run(&format!("run in.csv {}", mistyped.join(" "))).assert_fails(1, &["no/folder"]);
    }
    folder.run(&format!("run in.csv --save no/folder {}", options.join(" "))).assert_fails(1, &["no/folder"]);
    folder.run(&format!("run bad.csv {}", options.join(" "))).assert_fails(2, &["line 52", "left as it was"]);
    folder.run(&format!("simulate bad.toml in.csv {}", options[..4].join(" "))).assert_fails(2, &["bad.toml"]);
    assert_eq!(files(&folder), before);
}

#[test]
fn a_run_that_succeeds_replaces_them_all() {
    let (folder, options) = with_earlier_outputs(&table(0..50));
    folder.out(&format!("run in.csv {}", options.join(" ")));
    assert_eq!(folder.read("output"), folder.out("run in.csv").into_bytes());
    assert_eq!(folder.read("output"), folder.out("replay record").into_bytes());
    assert!(files(&folder).len() == 6 && files(&folder).iter().all(|(_, bytes)| bytes.len() > 100));
}

#[test]
fn a_stream_shows_its_results_in_a_file_that_existed() {
    let (folder, _) = with_earlier_outputs("");
    let mut run = Running::start(&mut folder.command("run - --output output"));
    run.write(&table(0..3));
    until(|| folder.read("output").iter().filter(|&&byte| byte == b'\n').count() == 4);
}

#[test]
fn a_failed_run_replaces_only_the_model_that_it_loaded() {
    let folder = Folder::with(&table(0..500));
    folder.write("bad.csv", table(0..2) + "2,1,oops\n");
    folder.out("run in.csv --save m");
    let rows = |name: &str| Snapshot::load(folder.path(name)).unwrap().rows();
    let done = folder.run("run bad.csv --save m --save-every 1ms");
    done.assert_fails(2, &["line 4"]);
    let draft = done.err.split_whitespace().find(|word| word.ends_with(".partial")).unwrap();
    assert_eq!((rows("m"), rows(draft)), (500, 2));
    folder.run("run bad.csv --load m --save m").assert_fails(2, &["line 4"]);
    assert_eq!(rows("m"), 502);
    for option in OUTPUTS {
        folder.run(&format!("run in.csv {option} m")).assert_fails(2, &["saved model"]);
    }
    assert_eq!(rows("m"), 502);
}

#[test]
fn results_are_not_written_under_the_name_of_another_format() {
    let folder = Folder::with(&table(0..5));
    for name in ["x.parquet", "x.XLSX", "x.csv.gz", "x.npz"] {
        folder.run(&format!("run in.csv -o {name}")).assert_fails(2, &["CSV or JSON Lines"]);
        assert!(!folder.path(name).exists());
    }
}

#[test]
fn a_run_that_is_killed_while_it_waits_for_its_first_row_leaves_no_draft() {
    let (folder, options) = with_earlier_outputs("");
    let before = files(&folder);
    let mut run = Running::start(&mut folder.command(&format!("run - --freeze-after 0 {}", options.join(" "))));
    run.hear("warning");
    drop(run);
    assert_eq!(files(&folder), before);
}
