//! Under the free schedule, the run carries on.

use std::time::Duration;

use destin::{Input, Network, Outcome, Output, Snapshot};

use crate::rig::{Rig, TWO_HOSTS};
use crate::support::{names, run};

const FREE: &str = "schedule = 'free'\ndeadline = '150ms'\n";

/// Feeds a frame at a time, until five results in a row are as wanted.
async fn until(complete: bool, (input, output): (&Input, &mut Output), results: &mut Vec<Outcome>) {
    let mut streak = 0;
    while streak < 5 {
        let row = results.len() as f64;
        results.extend(output.process(input, [row.sin(), row.cos()]).await.unwrap());
        streak = if results.last().unwrap().complete == complete { streak + 1 } else { 0 };
    }
}

#[test]
fn results_are_incomplete_while_a_worker_is_gone_and_it_comes_back_from_the_last_snapshot() {
    let rig = Rig::new("");
    let mut workers = rig.workers(["board", "cloud"]).map(Some);
    run(2, async {
        let deployment = rig.deployment(&format!("{FREE}{TWO_HOSTS}")).await.silence(Duration::from_secs(2));
        let (input, mut output, control) = deployment.spawn(Network::sensors(names(2)).forecast()).await.unwrap();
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
        // Frozen leaves that had started from nothing would never expect anything.
        assert!(results.last().unwrap().forecast().iter().all(|next| next.abs() <= 1.5 && *next != 0.0));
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
