//! Shared channels, retries, bursts, duty cycles and energy, each against its formula.

use destin::Network;
use destin::sim::{Limit, Report, Run, Simulation};
use destin::topology::CustomNode;

use crate::support::*;

/// Each of `boards` sends one reading a second to a gateway.
fn radio(boards: usize, rows: usize, link: &str) -> Run {
    let leaves = CHANNELS[..boards].iter().map(|&channel| CustomNode::leaf(channel, [channel]).states(1));
    let hosts = "hosts.board = { sensors = ['all'], each = 'channel' }\nhosts.gateway.nodes = ['all']";
    let text = format!(
        "rate = '1Hz'\nschedule = 'free'\ndeadline = '900ms'\n{hosts}\n[[links]]\nbetween = ['board', 'gateway']\n{link}"
    );
    simulate(Network::sensors(CHANNELS).custom(leaves), rows, &text)
}

fn bytes(report: &Report) -> f64 {
    report.links.iter().map(|link| link.bytes as f64).sum()
}

#[test]
fn boards_take_turns_on_a_shared_channel() {
    let (own, shared) = (radio(4, 500, "bandwidth = '1kB/s'"), radio(4, 500, "bandwidth = '1kB/s'\nshared = true"));
    assert!(own.latencies_ns.iter().zip(&shared.latencies_ns).all(|(own, shared)| 4 * own == *shared));
    let bottleneck = shared.report.bottleneck.clone().unwrap();
    assert_eq!((&*bottleneck.name, bottleneck.limit), ("board <-> gateway", Limit::Bandwidth));
    assert_near(bottleneck.load, bytes(&shared.report) / 1000.0 / 499.0, 0.001);

    let crowded = radio(4, 500, "bandwidth = '50B/s'\nshared = true").report;
    assert_near(crowded.bottleneck.as_ref().unwrap().load, bytes(&crowded) / 50.0 / 500.0, 0.001);
    assert!(crowded.incomplete > 490);
}

#[test]
fn overhead_is_added_to_each_packet() {
    let (bare, framed) = (radio(1, 100, "bandwidth = '1kB/s'"), radio(1, 100, "bandwidth = '1kB/s'\noverhead = 13"));
    assert_eq!(bytes(&framed.report) - bytes(&bare.report), 13.0 * 101.0);
    assert_eq!(framed.latencies_ns[50] - bare.latencies_ns[50], 13 * MS);
}

#[test]
fn retries_follow_the_geometric_distribution() {
    let Run { report, latencies_ns, .. } = radio(1, 20_000, "latency = '10ms'\nloss = 0.4\nretries = 2");
    let link = &report.links[0];
    assert_near(link.lost as f64 / 20_000.0, 0.4 * 0.4 * 0.4, 0.06);
    assert_near(link.retries as f64 / 20_000.0, 0.4 + 0.4 * 0.4, 0.03);
    // Each retry follows a round trip.
    for (latency, share) in [(10, 0.6), (30, 0.24), (50, 0.096)] {
        assert_near(latencies_ns.iter().filter(|&&found| found == latency * MS).count() as f64 / 20_000.0, share, 0.05);
    }
}

#[test]
fn bursts_have_their_length_and_keep_the_loss() {
    let results = radio(1, 40_000, "loss = 0.2\nburst = 5").results;
    let runs = results.chunk_by(|one, next| one.complete == next.complete).filter(|run| !run[0].complete);
    let (bursts, lost) = runs.fold((0.0, 0.0), |(bursts, lost), run| (bursts + 1.0, lost + run.len() as f64));
    assert_near(lost / 40_000.0, 0.2, 0.06);
    assert_near(lost / bursts, 5.0, 0.06);
}

#[test]
fn a_duty_cycle_bounds_each_sender_and_leaves_the_channel_to_others() {
    // A packet takes about 100 ms, and so a board may send one every 10 s.
    let link = "bandwidth = '10kB/s'\noverhead = 975\nshared = true\nbuffer = '1s'\nduty_cycle = 0.01";
    let report = radio(4, 2000, link).report;
    for link in &report.links {
        let airtime = link.bytes as f64 / link.messages as f64 / 10_000.0;
        assert_near((link.messages - link.lost) as f64 * airtime / 2000.0, 0.01, 0.02);
    }
    let bottleneck = report.bottleneck.unwrap();
    assert_eq!(bottleneck.limit, Limit::DutyCycle);
    assert_near(bottleneck.load, 10.0, 0.01);
}

#[test]
fn each_direction_has_its_own_rate() {
    let text = format!("rate = '1Hz'\n{BOARDS}bandwidth = '2kB/s'\nreturn_bandwidth = '500B/s'");
    for link in simulate(tree(), 200, &text).report.links {
        assert_near(link.load, link.bytes as f64 / 199.0 / if link.to == "cloud" { 2000.0 } else { 500.0 }, 0.001);
    }
}

#[test]
fn a_battery_lasts_for_its_energy_over_the_mean_power() {
    let energy = "{ send = '2uJ', receive = '1uJ', update = '30uJ', idle = '0.05mW', battery = '2Wh' }";
    let scenario = scenario(&format!("rate = '1Hz'\n{BOARDS}overhead = 9")).with("hosts.board.energy", energy).unwrap();
    let report = Simulation::new(tree(), [waves(101)]).run(&scenario).unwrap().report;
    let link = |from, to| report.links.iter().find(|link| link.from == from && link.to == to).unwrap().bytes as f64;
    let watts = (link("board/a", "cloud") * 2e-6 + link("cloud", "board/a") * 1e-6 + 101.0 * 30e-6) / 100.0 + 5e-5;
    assert_near(report.hosts[0].power_w.unwrap(), watts, 1e-9);
    assert_near(report.hosts[0].battery_days.unwrap(), 2.0 / watts / 24.0, 1e-9);
    assert_eq!(report.hosts[4].power_w, None);
}
