//! Links that are slow, servers that hang, and the simulator's account of a real link.

use std::time::Duration;

use destin::Network;
use destin::sim::Simulation;

use crate::line::Line;
use crate::rig::{Process, Rig, alone};
use crate::support::{assert_same, frames, names, run, waves};

const BOARD: &str = "hosts.board.nodes = ['leaves']\nhosts.run = { nodes = ['rest'], output = true }\n";

fn board(rig: &Rig, url: &str) -> Process {
    let worker = Process::start(rig.destin(&[]).args(["worker", "--nats", url, "--host", "board"]));
    worker.says("is waiting for runs");
    worker
}

/// More is fed at once than the line carries in the three seconds that a client waits for its pings.
#[test]
fn a_slow_line_is_never_given_up() {
    let rig = Rig::new("");
    let line = Line::new(&rig, 128e3);
    let (worker, network, input) = (board(&rig, &line.url), Network::sensors(names(2)), frames(&waves(1, 2, 1500)));
    assert_same(&run(1, rig.process(BOARD, &network, input.clone())), &alone(&network, input), "over a slow line");
    assert!(
        line.bytes()[0] > 4 * 16_000 && !worker.log().contains("disconnected"),
        "{:?} {}",
        line.bytes(),
        worker.log()
    );
}

#[test]
fn a_run_that_gets_nothing_says_so() {
    let rig = Rig::new("");
    let worker = board(&rig, &rig.url());
    let (said, mut heard) = tokio::sync::mpsc::unbounded_channel();
    run(1, async {
        let log = move |line: &str| drop(said.send(line.to_owned()));
        let server = destin::remote::Server::connect(&rig.url(), <_>::default(), log).await.unwrap();
        let deployment = destin::remote::Deployment::new(server, BOARD.parse().unwrap());
        let patient = deployment.wait(crate::rig::PATIENCE).silence(crate::rig::PATIENCE);
        let (input, _output, _control) = patient.spawn(Network::sensors(names(2))).await.unwrap();
        drop(worker);
        input.send([1.0, 2.0]).await.unwrap();
        while !heard.recv().await.unwrap().starts_with("no result for 10 s") {}
    });
}

#[test]
fn a_worker_is_not_blamed_while_it_leaves_a_server_that_hangs() {
    let first = Rig::new("cluster { name: c, listen: '127.0.0.1:-1' }");
    let route = first.server_says("route connections on ");
    let second = Rig::new(&format!("cluster {{ name: c, listen: '127.0.0.1:-1', routes: ['nats://{route}'] }}"));
    second.server_says("Route connection created");
    let (_worker, network, rows) = (board(&second, &second.url()), Network::sensors(names(2)), waves(1, 2, 100));
    let found = run(1, async {
        let deployment = first.deployment(BOARD).await.silence(Duration::from_secs(2));
        let (input, mut output, _control) = deployment.spawn(network.clone()).await.unwrap();
        let before = output.process(&input, frames(&rows[..50])).await.unwrap();
        second.signal_server("STOP");
        [before, output.process(&input, frames(&rows[50..])).await.unwrap()].concat()
    });
    assert_same(&found, &alone(&network, frames(&rows)), "after a server hung");
}

#[test]
fn a_simulated_link_carries_the_bytes_of_a_real_one() {
    const ROWS: usize = 40;
    let rig = Rig::new("");
    let line = Line::new(&rig, 1e9);
    let (_worker, network, rows) = (board(&rig, &line.url), Network::sensors(names(6)), waves(1, 6, ROWS));
    let scenario = format!("rate = '5Hz'\ntransport = 'nats'\n{BOARD}");
    let real = run(1, async {
        let (input, mut output, _control) = rig.deployment(&scenario).await.spawn(network.clone()).await.unwrap();
        let (before, mut pace) = (line.bytes(), tokio::time::interval(Duration::from_millis(200)));
        for row in rows.chunks(1) {
            pace.tick().await;
            output.process(&input, frames(row)).await.unwrap();
        }
        [0, 1].map(|way| (line.bytes()[way] - before[way]) as f64)
    });
    let report = Simulation::new(network, [frames(&rows)]).run(&scenario.parse().unwrap()).unwrap().report;
    for (from, real) in ["board", "run"].into_iter().zip(real) {
        let simulated = report.links.iter().find(|link| link.from == from).unwrap().bytes as f64;
        assert!((simulated / real - 1.0).abs() < 0.1, "from {from}: {simulated} simulated, {real} real");
    }
}
