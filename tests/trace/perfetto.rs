//! Exports, as Perfetto's own trace processor reads them. A broken arrow raises no error there, so all are counted.
//!
//! These tests need Node.js 26, and in `PERFETTO_UI` the folder of Perfetto's web build that has `engine_bundle.js`.

use std::process::Command;

use destin::trace::{Event, Kind, Payload};

use crate::runtime::rng;
use crate::support::{Scratch, input, live, random_case, simulate, spread_out, tree};

const ARROWS: &str = "from flow join slice tail on tail.id = slice_out join slice head on head.id = slice_in \
    join track source on source.id = tail.track_id join track target on target.id = head.track_id";

/// Exports the trace, and returns the single value that each query gives.
fn query<const N: usize>(file: &Scratch, queries: [&str; N]) -> [String; N] {
    let (export, ui) = (file.beside("export"), std::env::var("PERFETTO_UI").expect("PERFETTO_UI is set"));
    let exported = file.trace().perfetto(&export, ..).unwrap();
    let counts = "select (select count(*) from slice) || ' ' || (select count(*) from flow) || ' ' || \
        (select count(*) from stats where value > 0 and severity != 'info')";
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/trace/perfetto.mjs");
    let output = Command::new("node").args([script, &ui]).arg(export).arg(counts).args(queries).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let mut lines = str::from_utf8(&output.stdout).unwrap().lines();
    assert_eq!(lines.next().unwrap(), format!("{} {} 0", exported.slices, exported.flows), "slices, flows, errors");
    queries.map(|_| lines.next().unwrap().into())
}

/// Compares with counts taken from the raw events.
fn check_counts(file: &Scratch) {
    let (input, (events, _)) = (file.trace().header().input(), file.events());
    let count = |wanted: &dyn Fn(&Event) -> bool| events.iter().filter(|event| wanted(event)).count().to_string();
    let received = |wanted| count(&|event| matches!(event.kind, Kind::Receive { payload, .. } if payload == wanted));
    let expected = [
        count(&|event| matches!(event.kind, Kind::Update { .. }) && event.task != input),
        count(&|event| matches!(event.kind, Kind::Send { .. })),
        count(&|event| matches!(event.kind, Kind::Missed { .. })),
        count(&|event| matches!(event.kind, Kind::Receive { .. })),
        received(Payload::Beliefs),
        received(Payload::Advice),
        (input + 1).to_string(),
    ];
    let sound = "tail.category = 'send' and head.category = 'receive' and tail.name = head.name and tail.ts <= head.ts \
        and extract_arg(tail.arg_set_id, 'debug.frame') = extract_arg(head.arg_set_id, 'debug.frame') \
        and target.name like extract_arg(tail.arg_set_id, 'debug.peer') || '%'";
    let queries = [
        "select count(*) from slice where name = 'update' and dur >= 0",
        "select count(*) from slice where category = 'send'",
        "select count(*) from slice where name = 'missed'",
        &format!("select count(*) {ARROWS} where {sound}"),
        &format!("select count(*) {ARROWS} where head.name = 'beliefs'"),
        &format!("select count(*) {ARROWS} where head.name = 'advice'"),
        "select count(distinct track_id) from slice",
    ];
    assert_eq!(query(file, queries), expected);
}

#[test]
#[ignore = "needs Perfetto's trace processor"]
fn live_faulty_and_instant_runs() {
    let file = Scratch::new();
    live(tree().lag(2).trace(file.path()), 2, input(3, 100));
    check_counts(&file);
    let (network, scenario, frames) = random_case(&mut rng(3), true);
    simulate(network.trace(file.path()), &scenario, frames);
    check_counts(&file);
    // Where nothing takes time, everything about a frame happens at one instant.
    simulate(tree().trace(file.path()), &"rate = '10Hz'".parse().unwrap(), input(3, 20));
    check_counts(&file);
}

#[test]
#[ignore = "needs Perfetto's trace processor"]
fn times_are_virtual_to_the_nanosecond() {
    let file = Scratch::new();
    simulate(tree().trace(file.path()), &spread_out("").with("links.2.latency", "4321ns").unwrap(), input(3, 10));
    let queries = [
        &format!(
            "select group_concat(distinct head.ts - tail.ts) {ARROWS} where source.name = 'c on c' and head.name = 'beliefs'"
        ),
        "select group_concat(distinct dur) from slice join track on track.id = track_id where category = 'update' and track.name = 'ab on ab'",
        "select max(ts) from slice where name = 'frames'",
        "select count(*) from counter join track on track.id = track_id where name = 'score'",
    ];
    assert_eq!(query(&file, queries), ["4321", "100000", "90000000", "10"]);
}
