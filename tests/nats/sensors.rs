//! Workers that read their own inputs.

use std::io::Write;

use destin::io::{Options, Reader};
use destin::remote::Worker;

use crate::rig::{Process, Rig};
use crate::support::{run, waves};

const PLANT: &str = "hosts.board = { each = 'channel', sensors = ['a', 'b'], nodes = ['channel a', 'channel b'] }
    hosts.gateway = { sensors = ['c'], nodes = ['rest'] }";

/// A table of some of three channels. `b` has no reading in every seventh row.
fn table(rig: &Rig, name: &str, channels: &[usize]) {
    let line =
        |first: String, cell: &dyn Fn(usize) -> String| channels.iter().fold(first, |line, &at| line + "," + &cell(at));
    let mut lines = vec![line("time".into(), &|at| ["a", "b", "c"][at].into())];
    for (row, values) in waves(1, 3, 5000).iter().enumerate().filter(|(row, _)| channels != [1] || row % 7 != 6) {
        let time = format!("2024-03-01 {:02}:{:02}:{:02}", row / 3600, row / 60 % 60, row % 60);
        lines.push(line(time, &|at| if at == 1 && row % 7 == 6 { String::new() } else { values[at].to_string() }));
    }
    rig.file(name, &lines.join("\n"));
}

fn worker(rig: &Rig, host: &str, file: &str) -> Process {
    let worker = Process::start(rig.destin(&[]).args(["worker", "--nats", &rig.url(), "--host", host, file]));
    worker.says("is waiting for runs");
    worker
}

fn gathered(rig: &Rig, wait: &str) -> std::process::Output {
    rig.destin(&[])
        .args(["run", &rig.url(), "--placement", "plant.toml", "--wait", wait, "--silence", "90s"])
        .output()
        .unwrap()
}

#[test]
fn the_inputs_of_workers_give_the_results_of_one_file() {
    let rig = Rig::new("");
    rig.file("plant.toml", PLANT);
    table(&rig, "all.csv", &[0, 1, 2]);
    table(&rig, "b.csv", &[1]);
    let _workers = [("board/a", "all.csv"), ("board/b", "b.csv"), ("gateway", "all.csv")]
        .map(|(host, file)| worker(&rig, host, file));
    let (spread, alone) = (gathered(&rig, "4s"), rig.destin(&[]).args(["run", "all.csv"]).output().unwrap());
    assert!(spread.status.success(), "{}", String::from_utf8_lossy(&spread.stderr));
    assert!(spread.stdout == alone.stdout && alone.stdout.len() > 100_000);
}

#[test]
fn a_missing_input_and_a_bad_row_name_their_host() {
    let rig = Rig::new("");
    rig.file("plant.toml", "hosts.board = { sensors = ['all'], nodes = ['all'] }");
    let refusal = |wait| String::from_utf8(gathered(&rig, wait).stderr).unwrap();
    assert!(refusal("500ms").contains("no worker answered for board with an input"));
    rig.file("bad.csv", &format!("a,b\n{}1,2,3,4", "1.5,2.5\n2.5,0.5\n".repeat(500)));
    let _worker = worker(&rig, "board", "bad.csv");
    let log = refusal("90s");
    assert!(log.contains("host board: line 1002"), "{log}");
}

#[test]
fn under_the_free_schedule_a_host_that_is_behind_leaves_blank_cells() {
    let rig = Rig::new("");
    let scenario = "schedule = 'free'\ndeadline = '2s'\nhosts.one.sensors = ['all']\nhosts.two.sensors = ['all']";
    run(2, async {
        let mut pipes = Vec::new();
        for (host, channel) in [("one", "a"), ("two", "b")] {
            let (read, mut write) = std::io::pipe().unwrap();
            write!(write, "time,{channel}\n2024-03-01 00:00:00,0.5\n").unwrap();
            let reader = Reader::new(read, &Options::default()).unwrap();
            tokio::spawn(Worker::new(rig.connect().await, host).input(reader).serve());
            pipes.push(write);
        }
        let mut joined = rig.deployment(scenario).await.sensors().await.unwrap();
        let check = move || {
            let mut next = |lines: [&str; 2]| {
                pipes.iter_mut().zip(lines).for_each(|(pipe, line)| pipe.write_all(line.as_bytes()).unwrap());
                format!("{:?}", joined.read().unwrap().unwrap().values)
            };
            assert_eq!(next(["", ""]), "[0.5, 0.5]");
            assert_eq!(next(["2024-03-01 00:00:01,1.5\n", ""]), "[1.5, NaN]");
            assert_eq!(
                next(["2024-03-01 00:00:02,2.5\n", "2024-03-01 00:00:01,9.5\n2024-03-01 00:00:02,3.5\n"]),
                "[2.5, 3.5]"
            );
        };
        tokio::task::spawn_blocking(check).await.unwrap();
    });
}
