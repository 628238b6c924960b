//! `destin run --nats`, as a user types it.

use crate::rig::{Rig, TWO_HOSTS};
use crate::support::waves;

pub struct Ended {
    pub status: Option<i32>,
    pub output: String,
    pub log: String,
}

/// Runs over a small file, on the workers of `TWO_HOSTS` if there is a `url`.
pub fn run(rig: &Rig, url: Option<&str>, variables: &[(&str, &str)], more: &[&str]) -> Ended {
    let rows = waves(1, 2, 300).into_iter().map(|row| format!("\n{},{}", row[0], row[1]));
    rig.file("in.csv", &format!("flow,pressure{}", rows.collect::<String>()));
    rig.file("plant.toml", TWO_HOSTS);
    let mut command = rig.destin(variables);
    command.args(["run", "in.csv", "--forecast"]).args(more);
    if let Some(url) = url {
        command.args(["--nats", url, "--placement", "plant.toml", "--silence", "90s"]);
    }
    let ended = command.output().unwrap();
    let [output, log] = [ended.stdout, ended.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Ended { status: ended.status.code(), output, log }
}

#[test]
fn the_output_and_the_model_are_those_of_one_process() {
    let rig = Rig::new("");
    let _workers = rig.workers(["board", "cloud"]);
    let spread = run(&rig, Some(&rig.url()), &[], &["--wait", "90s", "--save", "spread"]);
    let alone = run(&rig, None, &[], &["--save", "alone"]);
    assert_eq!((spread.status, spread.output.lines().count()), (Some(0), 301), "{}", spread.log);
    assert!(spread.output == alone.output);
    assert!(std::fs::read(rig.path("spread")).unwrap() == std::fs::read(rig.path("alone")).unwrap());
}

#[test]
fn missing_workers_and_a_missing_server_are_named() {
    let mut rig = Rig::new("");
    let ended = run(&rig, Some(&rig.url()), &[], &["--wait", "500ms"]);
    assert_eq!((ended.status, &*ended.output), (Some(1), ""));
    assert!(ended.log.contains("no worker answered for board, cloud"), "{}", ended.log);

    rig.kill_server();
    let ended = run(&rig, Some(&rig.url()), &[], &[]);
    assert!(ended.status == Some(1) && ended.log.contains(&format!("{}: cannot connect", rig.url())), "{}", ended.log);
}
