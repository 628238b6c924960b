//! Under the exact schedule, workers give the bits of a plain loop.

use std::time::Duration;

use destin::topology::CustomNode;
use destin::{Frames, Network, Snapshot};
use rand::RngExt;

use crate::rig::{Rig, TWO_HOSTS, alone};
use crate::support::{assert_same, frames, names, random_network, read_all, rng, run, waves};

const THREE_PARTS: &str = "hosts.part = { nodes = ['all'], count = 3 }";

fn images(side: usize, count: usize) -> Frames {
    let mut rng = rng(1);
    Frames::bytes(side * side, (0..side * side * count).map(|at| (at % 97) as u8 + rng.random::<u8>() % 16).collect())
}

#[test]
fn any_placement_gives_the_same_bits() {
    let rig = Rig::new("");
    let _workers = rig.workers(["board", "cloud", "part/0", "part/1", "part/2"]);
    let rows = waves(1, 3, 300);
    let input = frames(&rows).labels((0..300).map(|row| Some(["on", "off"][row / 90 % 2])));
    let network = Network::sensors(names(3)).forecast().beliefs().classify();
    let expected = alone(&network, input.clone());
    run(1, async {
        for scenario in [
            TWO_HOSTS,
            THREE_PARTS,
            &format!("{TWO_HOSTS}hosts.cloud.output = true"),
            &format!("{TWO_HOSTS}hosts.board.output = true"),
        ] {
            assert_same(&rig.process(scenario, &network, input.clone()).await, &expected, scenario);
        }
        for seed in 0..6 {
            let network = random_network(&mut rng(seed), 3).beliefs().lag(1 + seed as usize % 5).configure(|config| {
                config.top = (seed % 3 == 0).then_some(2);
            });
            let input = frames(&rows[..80]).episodes(37);
            assert_same(&rig.process(THREE_PARTS, &network, input.clone()).await, &alone(&network, input), seed);
        }
    });
}

#[test]
fn what_is_too_large_for_the_server_is_split() {
    // The one batch of frames for the wide leaf is twice the default limit.
    let nodes = [CustomNode::leaf("wide", names(500)).states(2), CustomNode::parent("top", ["wide"])];
    let wide = Network::sensors(names(500)).custom(nodes);
    let cases =
        [("", wide, frames(&waves(1, 500, 512))), ("max_payload: 600", Network::grid(64, 64, 1).lag(2), images(64, 6))];
    for (settings, network, input) in cases {
        let rig = Rig::new(settings);
        let _workers = rig.workers(["half/0", "half/1"]);
        let found = run(2, rig.process("hosts.half = { nodes = ['all'], count = 2 }", &network, input.clone()));
        assert_same(&found, &alone(&network, input), settings);
    }
}

#[test]
fn a_server_that_restarts_costs_nothing() {
    let mut rig = Rig::new("");
    let _workers = rig.workers(["board", "cloud"]);
    let (rows, network) = (waves(2, 3, 1200), Network::sensors(names(3)).lag(4).forecast());
    let (found, counters) = run(2, async {
        let (input, output, control) = rig.deployment(TWO_HOSTS).await.spawn(network.clone()).await.unwrap();
        let reader = tokio::spawn(read_all(output));
        for part in rows.chunks(400) {
            let before = control.counters().frames;
            input.send(frames(&part[..300])).await.unwrap();
            while control.counters().results <= before {
                tokio::time::sleep(Duration::from_millis(1)).await;
            }
            rig.kill_server();
            input.send(frames(&part[300..])).await.unwrap();
            tokio::time::sleep(Duration::from_millis(300)).await;
            rig.start_server();
        }
        drop(input);
        (reader.await.unwrap().unwrap(), control.counters())
    });
    assert_same(&found, &alone(&network, frames(&rows)), "three restarts");
    assert!(counters.lost_packets > 0);
}

#[test]
fn one_checkpoint_moves_between_placements_and_one_machine() {
    let rig = Rig::new("");
    let _workers = rig.workers(["board", "cloud", "part/0", "part/1", "part/2"]);
    let (rows, network, path) = (waves(3, 4, 1000), Network::sensors(names(4)).beliefs(), rig.path("model"));
    let resuming = network.clone().checkpoint(&path, Duration::from_secs(3600));
    let mut found = run(1, rig.process(TWO_HOSTS, &resuming, frames(&rows[..333])));
    found.extend(run(1, rig.process(THREE_PARTS, &resuming, frames(&rows[333..700]))));
    found.extend(alone(&resuming, frames(&rows[700..])));
    assert_same(&found, &alone(&network, frames(&rows)), "resumed twice");

    let mut reference = network.sequential().unwrap();
    reference.process(frames(&rows[..700])).unwrap();
    assert!(Snapshot::load(path).unwrap().to_bytes().unwrap() == reference.snapshot().to_bytes().unwrap());
}

#[test]
fn commands_fall_between_the_same_frames() {
    let rig = Rig::new("");
    let _workers = rig.workers(["board", "cloud"]);
    let (rows, network) =
        (waves(4, 3, 600), Network::sensors(names(3)).beliefs().capacity(600, destin::Overflow::Wait));
    let [found, expected] = [true, false].map(|remote| {
        run(1, async {
            let handles = if remote {
                rig.deployment(TWO_HOSTS).await.spawn(network.clone()).await
            } else {
                network.clone().spawn()
            };
            let (input, output, control) = handles?;
            input.send(frames(&rows[..200])).await?;
            control.freeze().await.and(control.pause(&["s1"]).await)?;
            input.send(frames(&rows[200..400])).await?;
            control.reset().await.and(control.thaw().await)?;
            input.send(frames(&rows[400..])).await?;
            drop(input);
            read_all(output).await
        })
    });
    assert_same(&found.unwrap(), &expected.unwrap(), "commands");
}

#[test]
fn runs_share_a_server_and_workers_and_a_spare_worker_does_no_harm() {
    let rig = Rig::new("");
    let _workers = rig.workers(["board", "board", "cloud"]);
    let cases = [2, 3].map(|width| (Network::sensors(names(width)), waves(width as u64, width, 400)));
    run(1, async {
        let mut runs = Vec::new();
        for (network, _) in &cases {
            runs.push(rig.deployment(TWO_HOSTS).await.spawn(network.clone()).await.unwrap());
        }
        for row in 0..400 {
            for ((input, ..), (_, rows)) in runs.iter().zip(&cases) {
                input.send(&rows[row][..]).await.unwrap();
            }
        }
        for ((input, output, control), (network, rows)) in runs.into_iter().zip(&cases) {
            drop(input);
            assert_same(&read_all(output).await.unwrap(), &alone(network, frames(rows)), rows[0].len());
            assert_eq!(control.counters().rejected_packets, 0);
        }
    });
}

#[test]
fn no_worker_is_blamed_for_a_server_that_hangs() {
    let rig = Rig::new("");
    let _workers = rig.workers(["board", "cloud"]);
    let (input, network) = (frames(&waves(5, 2, 100)), Network::sensors(names(2)));
    let found = run(1, async {
        let deployment = rig.deployment(TWO_HOSTS).await.silence(Duration::from_secs(5));
        let (feed, output, _control) = deployment.spawn(network.clone()).await.unwrap();
        rig.signal_server("STOP");
        feed.send(input.clone()).await.unwrap();
        drop(feed);
        tokio::time::sleep(Duration::from_secs(6)).await;
        rig.signal_server("CONT");
        read_all(output).await.unwrap()
    });
    assert_same(&found, &alone(&network, input), "after a hang");
}
