//! Under the free schedule, the run carries on.

use std::time::Duration;

use destin::topology::CustomNode;
use destin::{Frames, Input, Network, Outcome, Output, Snapshot};

use crate::rig::{Rig, TWO_HOSTS};
use crate::support::{names, run};

const FREE: &str = "schedule = 'free'\ndeadline = '150ms'\n";

fn frame(row: usize) -> [f64; 2] {
    [(row as f64).sin(), (row as f64).cos()]
}

/// Feeds a frame at a time, until five results in a row are as wanted.
async fn until(complete: bool, (input, output): (&Input, &mut Output), results: &mut Vec<Outcome>) {
    let mut streak = 0;
    while streak < 5 {
        results.extend(output.process(input, frame(results.len())).await.unwrap());
        streak = if results.last().unwrap().complete == complete { streak + 1 } else { 0 };
    }
}

#[test]
fn results_are_incomplete_while_a_worker_is_gone_and_it_comes_back_from_the_last_snapshot() {
    let rig = Rig::new("");
    let mut workers = rig.workers(["board", "cloud"]).map(Some);
    let nodes = [CustomNode::leaf("leaf", names(2)), CustomNode::parent("top", ["leaf"])];
    let network = Network::sensors(names(2)).custom(nodes).beliefs();
    run(2, async {
        let deployment = rig.deployment(&format!("{FREE}{TWO_HOSTS}")).await.silence(Duration::from_secs(2));
        let (input, mut output, control) = deployment.spawn(network.clone()).await.unwrap();
        let mut results = Vec::new();
        while results.len() < 100 {
            until(true, (&input, &mut output), &mut results).await;
        }
        control.freeze().await.unwrap();
        control.snapshot().await.unwrap();
        for (worker, host) in workers.iter_mut().zip(["board", "cloud"]) {
            *worker = None;
            until(false, (&input, &mut output), &mut results).await;
            *worker = Some(rig.worker_with(host, &[]));
            until(true, (&input, &mut output), &mut results).await;
        }
        // The leaves have been frozen since before they died, so what they know is from the snapshot.
        let mut blank = network.sequential().unwrap();
        blank.freeze();
        let untaught = blank.process(Frames::new(2, (0..results.len()).flat_map(frame).collect())).unwrap();
        let is_sure = |result: &Outcome| result.belief(0).unwrap().iter().skip(1).any(|&share| share > 0.3);
        assert!(results.iter().rev().take(5).any(is_sure) && !untaught.iter().any(is_sure));
        assert!(results.iter().map(|result| result.row).eq(0..results.len() as u64));
        control.shutdown().await.unwrap();
        let counters = control.counters();
        assert_eq!(counters.incomplete, results.iter().filter(|result| !result.complete).count() as u64);
        assert!(counters.restarts >= control.graph().nodes().len() as u64);
    });
}

#[test]
fn a_server_outage_loses_frames_and_no_state() {
    let mut rig = Rig::new("");
    let _workers = rig.workers(["board", "cloud"]);
    run(2, async {
        let network = Network::sensors(names(2)).save(rig.path("model"), None);
        let deployment = rig.deployment(&format!("{FREE}{TWO_HOSTS}")).await;
        let ((input, mut output, control), mut results) = (deployment.spawn(network).await.unwrap(), Vec::new());
        until(true, (&input, &mut output), &mut results).await;
        rig.kill_server();
        until(false, (&input, &mut output), &mut results).await;
        rig.start_server();
        until(true, (&input, &mut output), &mut results).await;
        control.shutdown().await.unwrap();
        let counters = control.counters();
        assert!(counters.lost_packets >= 5 && counters.restarts == 0, "{counters:?}");
        assert_eq!(Snapshot::load(rig.path("model")).unwrap().rows(), results.len() as u64);
    });
}

#[test]
fn an_end_that_is_lost_is_sent_again() {
    let mut rig = Rig::new("");
    let _workers = rig.workers(["local"]);
    let (network, input) =
        (Network::sensors(["x"]).custom([CustomNode::leaf("only", ["x"])]), Frames::new(1, vec![1.0, 5.0, 9.0]));
    let mut reference = network.clone().sequential().unwrap();
    reference.process(input.clone()).unwrap();
    run(1, async {
        let deployment = rig.deployment("schedule = 'free'\ndeadline = '60s'").await;
        let (feed, mut output, control) = deployment.spawn(network.save(rig.path("model"), None)).await.unwrap();
        output.process(&feed, input).await.unwrap();
        rig.kill_server();
        drop(feed);
        tokio::time::sleep(Duration::from_millis(300)).await;
        rig.start_server();
        control.shutdown().await.unwrap();
    });
    assert!(Snapshot::load(rig.path("model")).unwrap().to_bytes().unwrap() == reference.snapshot().to_bytes().unwrap());
}
