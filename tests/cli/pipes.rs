//! The command between a live sensor and a reader.

use std::io::Write;

use super::process::Running;
use super::{Folder, HEADER, rows};

#[test]
fn each_result_is_written_before_the_next_row_comes() {
    let folder = Folder::with("");
    let mut run = Running::start(&mut folder.command("run -"));
    run.write(HEADER);
    for row in 0..70 {
        run.write(&rows(row..row + 1));
        if row == 0 {
            assert!(run.line().starts_with("row,time,"));
        }
        assert!(run.line().starts_with(&format!("{row},{row},")));
    }
    drop(run.child.stdin.take());
    assert_eq!(run.status(), Some(0));
}

#[test]
fn a_closed_pipe_ends_an_endless_run_quietly() {
    let folder = Folder::with("");
    let mut run = Running::start(&mut folder.command("run -"));
    run.write(HEADER);
    let (mut input, text) = (run.child.stdin.take().unwrap(), rows(0..100));
    std::thread::spawn(move || while input.write_all(text.as_bytes()).is_ok() {});
    run.line();
    run.out = std::sync::mpsc::channel().1;
    assert_eq!(run.status(), Some(0));
    assert!(run.said.ends_with("ignored:  none\n"), "{}", run.said);
}

#[cfg(unix)]
#[test]
fn a_signal_ends_a_run_whose_reader_has_stalled() {
    let folder = Folder::with(&super::table(0..100_000));
    let mut run = Running::start(&mut folder.command("run in.csv --save model"));
    run.line();
    // Long enough for the pipe to fill.
    std::thread::sleep(std::time::Duration::from_millis(500));
    run.signal("TERM");
    assert_eq!(run.status(), Some(1));
    assert!(destin::Snapshot::load(folder.path("model")).unwrap().rows() > 0);
}

#[cfg(unix)]
#[test]
fn under_nohup_a_hangup_ends_nothing() {
    let mut run = Running::start(std::process::Command::new("nohup").args([env!("CARGO_BIN_EXE_destin"), "run", "-"]));
    run.write(&super::table(0..1));
    while !run.line().starts_with("0,") {}
    run.signal("HUP");
    for row in 1..20 {
        run.write(&rows(row..row + 1));
        assert!(run.line().starts_with(&format!("{row},")));
    }
}

#[cfg(unix)]
#[test]
fn a_signal_ends_a_run_whose_warnings_go_to_the_stalled_reader_too() {
    let value = |row: usize| if row % 3000 < 1500 { "1.5" } else { "" };
    let folder = Folder::with(
        &("a,b\n".to_owned() + &(0..200_000).map(|row| format!("2.5,{}\n", value(row))).collect::<String>()),
    );
    let mut shell = std::process::Command::new("sh");
    shell
        .args(["-c", "exec \"$0\" run in.csv --save model 2>&1", env!("CARGO_BIN_EXE_destin")])
        .current_dir(folder.path("."));
    let mut run = Running::start(&mut shell);
    while !run.line().starts_with("0,") {}
    std::thread::sleep(std::time::Duration::from_millis(500));
    run.signal("TERM");
    super::process::until(|| run.child.try_wait().unwrap().is_some());
    assert!(folder.path("model").exists());
}
