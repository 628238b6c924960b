//! `--save` and `--load`.

use std::io::Write;
use std::process::Stdio;
use std::time::Duration;

use destin::Snapshot;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use super::process::{Running, until};
use super::{Folder, HEADER, column, rows, table};

fn saved_rows(folder: &Folder) -> Option<u64> {
    Snapshot::load(folder.path("model")).ok().map(|snapshot| snapshot.rows())
}

#[test]
fn a_run_in_parts_writes_what_one_run_does() {
    let folder = Folder::with(&table(0..1500));
    let mut joined = String::new();
    for part in [0..1, 1..777, 777..1500] {
        folder.write("part.csv", table(part));
        joined += folder.out("run part.csv --forecast --load model --save model").split_once('\n').unwrap().1;
    }
    assert_eq!(joined, folder.out("run in.csv --forecast").split_once('\n').unwrap().1);
}

#[test]
fn a_row_counter_changes_nothing_in_one_run_or_in_parts() {
    let folder = Folder::with(&table(0..600));
    let mut joined = String::new();
    for part in [0..300, 300..305, 305..600] {
        let counted: String =
            rows(part.clone()).lines().zip(part).map(|(line, row)| format!("{row},{line}\n")).collect();
        folder.write("part.csv", format!("lfd,{HEADER}{counted}"));
        joined += folder.out("run part.csv --load model --save model").split_once('\n').unwrap().1;
    }
    assert_eq!(joined, folder.out("run in.csv").split_once('\n').unwrap().1);
}

#[test]
fn saving_alone_starts_afresh() {
    let folder = Folder::with(&table(0..50));
    assert_eq!(folder.out("run in.csv --save model"), folder.out("run in.csv --save model"));
    assert_eq!(saved_rows(&folder), Some(50));
}

#[test]
fn channels_may_come_and_go_between_runs() {
    let folder = Folder::with(&table(0..50));
    folder.out("run in.csv --save model");
    folder.write("other.csv", "FLOW,speed\n1,2\n");
    let done = folder.run("run other.csv --load model");
    assert!(done.err.contains("absent:   heat") && done.err.contains("new:      speed"), "{}", done.err);
    assert_eq!(column(&done.out, "row"), ["50"]);
}

#[test]
fn a_file_that_is_no_sound_checkpoint_is_refused_and_kept() {
    let folder = Folder::with(&table(0..50));
    folder.out("run in.csv --save model");
    let sound = folder.read("model");
    let changed =
        |at: usize| sound.iter().enumerate().map(|(index, &byte)| byte ^ (u8::from(index == at) << 6)).collect();
    let cases: [(Vec<u8>, _); 4] = [
        (sound[..100].into(), "truncated"),
        (changed(99), "damaged"),
        (changed(8), "upgrade"),
        ("notes".into(), "not a destin"),
    ];
    for (bytes, cause) in cases {
        folder.write("model", &bytes);
        for words in ["run in.csv --load model --save model", "run in.csv --save model", "inspect model"] {
            folder.run(words).assert_fails(2, &[cause]);
        }
        assert_eq!(folder.read("model"), bytes);
    }
}

#[test]
fn the_timer_saves_while_the_input_is_idle() {
    let folder = Folder::with("");
    let mut run = Running::start(&mut folder.command("run - --save model --save-every 5ms"));
    run.write(&table(0..10));
    until(|| saved_rows(&folder) == Some(10));
}

#[cfg(unix)]
#[test]
fn a_signal_saves_and_ends_a_stream() {
    for signal in ["INT", "TERM", "HUP"] {
        let folder = Folder::with("");
        let mut run = Running::start(&mut folder.command("run - --save model"));
        run.write(&table(0..10));
        while !run.line().starts_with("9,") {}
        run.signal(signal);
        assert_eq!((run.status(), saved_rows(&folder)), (Some(0), Some(10)));
    }
}

#[cfg(unix)]
#[test]
fn a_signal_saves_though_nobody_reads_and_a_file_cut_short_is_a_failure() {
    let folder = Folder::with(&table(0..100_000));
    let mut run = Running::start(&mut folder.command("run in.csv --save model"));
    while !run.line().starts_with("0,") {}
    run.signal("TERM");
    until(|| saved_rows(&folder).is_some());
    assert_eq!(Some(1 + run.out.iter().count() as u64), saved_rows(&folder));
    assert_eq!(run.status(), Some(1));
}

#[test]
fn a_hundred_kills_leave_a_checkpoint_that_loads() {
    let folder = Folder::with(&table(0..10));
    folder.out("run in.csv --save model");
    let (mut random, mut before) = (Pcg64::seed_from_u64(1), 10);
    for _ in 0..100 {
        let mut command = folder.command("run - --load model --save model --save-every 1ms");
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let (mut input, text) = (child.stdin.take().unwrap(), rows(0..8));
        input.write_all(HEADER.as_bytes()).unwrap();
        // A trickle keeps the run writing one checkpoint after another, so that most kills fall inside one.
        std::thread::spawn(move || {
            while input.write_all(text.as_bytes()).is_ok() {
                std::thread::sleep(Duration::from_micros(500));
            }
        });
        until(|| Snapshot::load(folder.path("model")).unwrap().rows() > before);
        std::thread::sleep(Duration::from_micros(random.random_range(0..8000)));
        child.kill().unwrap();
        child.wait().unwrap();
        before = Snapshot::load(folder.path("model")).unwrap().rows();
    }
    std::fs::remove_file(folder.path(".model.lock")).unwrap();
    assert!(std::fs::read_dir(folder.path(".")).unwrap().count() <= 3, "at most one unfinished file is left");
}

#[test]
fn a_second_process_may_not_save_to_the_same_model() {
    let folder = Folder::with(&table(0..10));
    folder.out("run in.csv --save model");
    for words in ["--save model", "--load model --save model"] {
        let mut first = Running::start(&mut folder.command(&format!("run - {words}")));
        first.write(&table(0..20));
        first.line();
        for words in ["--save model", "--load model --save ./model"] {
            folder.run(&format!("run in.csv {words}")).assert_fails(1, &["another process"]);
        }
        assert!(Snapshot::load(folder.path("model")).unwrap().save(folder.path("model")).is_err());
        drop(first.child.stdin.take());
        assert_eq!(first.status(), Some(0));
    }
    assert_eq!((saved_rows(&folder), std::fs::read_dir(folder.path(".")).unwrap().count()), (Some(40), 2));
}

#[cfg(unix)]
#[test]
fn a_symbolic_link_stays_one_even_if_it_leads_nowhere_yet() {
    let folder = Folder::with(&table(0..10));
    std::os::unix::fs::symlink("model", folder.path("link")).unwrap();
    for _ in 0..2 {
        folder.out("run in.csv --save link");
        assert!(folder.path("link").is_symlink() && saved_rows(&folder) == Some(10));
    }
}

#[test]
fn a_resume_on_a_date_that_could_be_either_month_writes_what_one_run_does() {
    let part = |range: std::ops::Range<usize>| {
        let lines = super::readings(range.end).into_iter().enumerate().skip(range.start);
        let line = |(at, [flow, heat]): (usize, [f64; 2])| {
            format!("02/{:02}/2024 {:02}:00,{flow},{heat}\n", 3 + at / 24, at % 24)
        };
        HEADER.to_owned() + &lines.map(line).collect::<String>()
    };
    let (folder, mut joined) = (Folder::with(&part(0..400)), String::new());
    for range in [0..10, 10..48, 48..60, 60..240, 240..400] {
        folder.write("part.csv", part(range));
        joined += folder.out("run part.csv --load model --save model").split_once('\n').unwrap().1;
    }
    assert_eq!(joined, folder.out("run in.csv").split_once('\n').unwrap().1);
}

#[test]
fn names_that_differ_only_in_case_are_two_channels_across_runs() {
    let line =
        |[flow, heat]: &[f64; 2], names: [&str; 2]| format!("{{\"{}\":{flow},\"{}\":{heat}}}\n", names[0], names[1]);
    let readings = super::readings(600);
    let folder = Folder::with(&readings.iter().map(|row| line(row, ["P", "p"])).collect::<String>());
    folder.write("first", readings[..300].iter().map(|row| line(row, ["P", "p"])).collect::<String>());
    folder.write("second", readings[300..].iter().map(|row| line(&[row[1], row[0]], ["p", "P"])).collect::<String>());
    folder.out("run first --forecast --save model");
    let (whole, second) = (folder.out("run in.csv --forecast"), folder.out("run second --forecast --load model"));
    for (name, level) in [("next_P", 0.5), ("next_p", 50.5)] {
        assert_eq!(column(&second, name), column(&whole, name)[300..]);
        assert!((column(&whole, name)[150].parse::<f64>().unwrap() - level).abs() < 1.0);
    }
}
