//! Links that run the workers' own code. `tests/nats` compares them with real ones.

use destin::sim::{Run, Simulation};

use crate::support::*;

/// A worker with the leaves, and the run with the rest.
fn workers(top: &str, rest: &str) -> Run {
    let hosts = "hosts.board.nodes = ['leaves']\nhosts.run = { nodes = ['rest'], output = true }";
    let link = "[[links]]\nbetween = ['board', 'run']\nlatency = '5ms'";
    simulate(tree(), 200, &format!("rate = '1Hz'\ntransport = 'nats'\n{top}\n{hosts}\n{link}\n{rest}"))
}

#[test]
fn the_exact_schedule_sends_again_what_is_lost() {
    let run = workers("", "loss = 0.1\nbandwidth = '19.2kbit/s'");
    assert!(run.report.links.iter().all(|link| link.lost > 10));
    assert_eq!(run.results, undisturbed(tree(), 200));
}

#[test]
fn the_exact_schedule_outlasts_a_short_partition_and_names_a_silent_host() {
    let cut =
        |time: &str| workers("", &format!("[[faults]]\nat = '50s'\nfor = '{time}'\npartition = ['board', 'run']"));
    assert_eq!(cut("3s").results, undisturbed(tree(), 200));
    let stall = cut("8s").report.stalled.unwrap();
    assert_eq!((&*stall.place, &*stall.cause, stall.at_ns / (1000 * MS)), ("board", "fell silent", 54));
    assert!(workers("", "bandwidth = '300bit/s'").report.stalled.is_some());
}

#[test]
fn a_crashed_worker_is_replaced_only_once_its_silence_is_noticed() {
    for (silence, outage, incomplete) in [("5s", "1s", 5), ("5s", "20s", 20), ("30s", "20s", 30)] {
        let top = format!("schedule = 'free'\ndeadline = '200ms'\nsilence = '{silence}'");
        let report = workers(&top, &format!("[[faults]]\nat = '70.5s'\nfor = '{outage}'\ncrash = 'board'")).report;
        assert_eq!((report.incomplete, report.restarts), (incomplete, 4), "{silence} {outage}");
    }
}

#[test]
fn a_run_needs_a_host() {
    let error = Simulation::new(tree(), [waves(1)]).run(&scenario("transport = 'nats'")).unwrap_err();
    assert!(error.to_string().contains("output = true"), "{error}");
}
