//! Boards that run their own subtrees, hold their messages and say nothing of ordinary frames.

use destin::sim::{Report, Run, Simulation};
use destin::topology::{CustomNode, View};
use destin::{Frames, Network, Outcome, Replay};
use rand::RngExt;

use crate::support::*;

const ROWS: usize = 7800;
const SECOND: u64 = 1000 * MS;
const SHIPPED: &str = include_str!("../../examples/scenarios/quiet-boards.toml");

fn network() -> Network {
    Network::sensors((0..12).map(|channel| format!("c{channel:02}")))
}

/// Noisy waves on twelve channels. From row 2,400 on, one of them is noisy for 30 rows in every 1,200.
fn plant() -> Frames {
    let (mut rng, is_faulty) = (rng(3), |row: usize| row >= 1500 && row % 1200 < 30);
    let mut value = |row: usize, channel: usize| {
        let noise = if is_faulty(row) && channel == row / 1200 * 5 % 12 { 6.0 } else { 0.2 };
        (row as f64 / (5.0 + channel as f64)).sin() + noise * (rng.random::<f64>() - 0.5)
    };
    let values = (0..ROWS * 12).map(|cell| value(cell / 12, cell % 12)).collect();
    Frames::new(12, values).labels((0..ROWS).map(|row| is_faulty(row).then_some("1")))
}

fn sent(report: &Report) -> u64 {
    report.links.iter().filter(|link| link.from.starts_with("board")).map(|link| link.bytes).sum()
}

#[test]
fn quiet_boards_send_a_quarter_of_their_readings_and_delay_no_alarm() {
    let (mut simulation, shipped) = (Simulation::judged(network(), [plant()]).unwrap(), scenario(SHIPPED));
    let Run { results, latencies_ns, report, .. } = simulation.assess(&shipped).unwrap();
    let raw = simulation.run(&shipped.with_all([("hosts.board.nodes", "[]"), ("deadline", "4s")]).unwrap()).unwrap();
    assert_near(sent(&raw.report) as f64, (ROWS * 12 * 8) as f64, 0.05);
    assert!(4 * sent(&report) < sent(&raw.report), "{} against {}", sent(&report), sent(&raw.report));
    assert_eq!(report.hosts.iter().filter(|host| host.name.starts_with("board/")).count(), 2);

    let (truth, quality) = (report.truth.unwrap(), report.quality.unwrap());
    assert!((truth.pr_auc.unwrap() - truth.undisturbed_pr_auc.unwrap()).abs() < 0.02, "{truth:?}");
    assert!(quality.alarms >= 5 && quality.alarms_missed + quality.alarms_extra + quality.alarms_delayed == 0);
    // The output waits a deadline for each layer.
    let patience = results[0].graph().layers() as u64 * SECOND;
    let slowest_alarm = |results: &[Outcome], latencies: &[u64]| {
        results.iter().zip(latencies).filter(|(result, _)| result.alarm).map(|(_, &latency)| latency).max().unwrap()
    };
    assert!(slowest_alarm(&results, &latencies_ns) <= patience);
    assert_eq!(raw.report.incomplete, 0, "no alarm hurries readings that are held");
    assert!(slowest_alarm(&raw.results, &raw.latencies_ns) > 30 * SECOND);
    assert!((25 * SECOND..35 * SECOND).contains(&report.latency_ns.p50));
}

#[test]
fn a_hold_alone_changes_no_result_and_sends_one_packet_in_each() {
    let run = |hold: &str| {
        let hosts = format!("hosts.board = {{ nodes = ['leaves'], hold = '{hold}' }}\nhosts.cloud.nodes = ['rest']");
        simulate(
            tree(),
            300,
            &format!("rate = '1Hz'\nschedule = 'free'\ndeadline = '1s'\nnetwork.advice = false\n{hosts}"),
        )
    };
    let (prompt, held) = (run("0s"), run("20s"));
    assert_eq!((&held.results, held.report.incomplete), (&prompt.results, 0));
    assert!(held.report.links[0].messages < 30 && prompt.report.links[0].messages == 4 * 301);
    assert_eq!(held.report.latency_ns.max, 20 * SECOND);
}

#[test]
fn a_quiet_run_is_computed_again_from_its_recording() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let run = simulate(Network::sensors(CHANNELS).record(file.path()), 500, SHIPPED);
    let shown = |result: Outcome| (result.score.to_bits(), result.alarm, result.state, result.surprise.is_nan());
    let replayed = Replay::open(file.path()).unwrap().recomputed().map(|result| shown(result.unwrap()));
    assert!(run.results.iter().any(|result| result.alarm) && replayed.eq(run.results.into_iter().map(shown)));
}

#[test]
fn a_node_that_is_not_due_gives_no_advice() {
    let nodes = [CustomNode::leaf("leaf", ["a"]), CustomNode::parent("top", ["leaf"]).view(View::POOLED)];
    let hosts = "hosts.board.nodes = ['leaves']\nhosts.cloud.nodes = ['rest']";
    let text = format!("rate = '1Hz'\nschedule = 'free'\ndeadline = '1s'\n{hosts}");
    let report = simulate(Network::sensors(CHANNELS).custom(nodes), 1600, &text).report;
    // A pooled parent is due at most once in 16 frames.
    let down = report.links.iter().find(|link| link.from == "cloud").unwrap();
    assert!((1..=100).contains(&down.messages) && down.messages == report.hosts[1].updates, "{down:?}");
}

#[test]
fn what_cannot_be_held_or_grouped_is_refused() {
    let refusal =
        |network, text: &str| Simulation::new(network, [waves(1)]).run(&scenario(text)).unwrap_err().to_string();
    assert!(refusal(tree(), "hosts.b = { nodes = ['all'], hold = '1s' }").starts_with("hosts.b: hold needs"));
    assert!(refusal(tree(), "hosts.b = { nodes = ['all'], each = 'group' }").contains("only the default network"));
    assert!(refusal(tree(), "deadband = -1").contains("deadband must be"));
    assert!(refusal(tree(), "network.colour = 1").contains("colour"));
}
