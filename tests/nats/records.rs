//! One trace and one recording for the whole network.

use std::collections::BTreeSet;

use destin::trace::{Kind, Trace};
use destin::{Network, Replay};

use crate::rig::{Rig, TWO_HOSTS, alone};
use crate::support::{assert_same, frames, names, run, waves};

#[test]
fn the_trace_has_every_host_on_one_clock() {
    let rig = Rig::new("");
    let _workers = rig.workers(["board", "cloud"]);
    let (network, input) = (Network::sensors(names(3)), frames(&waves(1, 3, 300)));
    let watched = network.clone().trace(rig.path("trace")).record(rig.path("recording"));
    let found = run(1, rig.process(TWO_HOSTS, &watched, input.clone()));
    assert_same(&found, &alone(&network, input), "traced");
    let replayed: destin::Result<Vec<_>> = Replay::open(rig.path("recording")).unwrap().collect();
    assert_same(&replayed.unwrap(), &found, "replayed");

    let open = || Trace::open(rig.path("trace")).unwrap();
    let hosts: BTreeSet<_> = open().header().tasks.iter().filter_map(|task| task.host.clone()).collect();
    assert!(hosts.iter().eq(["board", "cloud", "run"]));
    let statistics = open().statistics().unwrap();
    assert!(statistics.integrity.is_whole() && statistics.integrity.clock_uncertainty_ns > 0);
    let figures = serde_json::json!(statistics);
    assert_eq!((statistics.frames, figures["unmatched_receives"].as_u64()), (300, Some(0)));
    let nodes = found[0].graph().nodes().len();
    assert_eq!(
        figures["nodes"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|node| node["node"] != "output" && node["frames"] == 300)
            .count(),
        nodes
    );

    // Every node works on a frame after the input has sent it and before its result, as far as clocks can tell.
    let (input, mut sent, mut done, mut updates) = (open().header().input(), 0, 0, Vec::new());
    let read = open().events(|event| match event.kind {
        _ if !event.covers(299) => {}
        Kind::Send { .. } if event.task == input => sent = event.time,
        Kind::Result { .. } => done = event.time,
        Kind::Update { .. } if (event.task as usize) < nodes => updates.push(event.time),
        _ => {}
    });
    let slack = read.unwrap().clock_uncertainty_ns;
    assert!(updates.len() == nodes && updates.iter().all(|&time| sent <= time + slack && time <= done + slack));
}
