//! The way of readings and messages between hosts.

use destin::sim::{Run, Simulation};
use destin::topology::CustomNode;
use destin::{Frames, Network, Replay};
use rand::RngExt;

use crate::support::*;

const FREE: &str = "rate = '10Hz'\nschedule = 'free'\ndeadline = '50ms'";

/// Boards that reach the cloud only through a gateway. The `rest` belongs to the link from there on.
fn relayed(boards: &str, radio: &str, rest: &str) -> Run {
    let text = format!(
        "{FREE}\nhosts.board = {{ {boards}, each = 'channel' }}\nhosts.gateway = {{}}\nhosts.cloud.nodes = ['rest']
        [[links]]\nbetween = ['board', 'gateway']\nlatency = '3ms'\n{radio}
        [[links]]\nbetween = ['gateway', 'cloud']\nlatency = '20ms'\n{rest}"
    );
    simulate(tree(), 30, &text)
}

#[test]
fn readings_and_messages_follow_the_declared_links() {
    for boards in ["sensors = ['all']", "nodes = ['leaves']"] {
        let Run { latencies_ns, report, .. } = relayed(boards, "", "");
        assert_eq!(latencies_ns, [23 * MS; 30]);
        assert!(report.links.iter().all(|link| link.declared && [&link.from, &link.to].contains(&&"gateway".into())));
        assert_eq!(relayed(boards, "loss = 1", "").report.unanswered, 30);
        for fault in ["crash = 'gateway'", "partition = ['board', 'cloud']", "partition = ['gateway', 'cloud']"] {
            let report = relayed(boards, "", &format!("[[faults]]\nat = '950ms'\nfor = '1s'\n{fault}")).report;
            assert_eq!(report.unanswered, 10, "{fault}");
        }
    }
}

#[test]
fn the_boards_of_a_gateway_queue_on_its_link() {
    let Run { latencies_ns, report, .. } = relayed("sensors = ['all']", "", "bandwidth = '10kB/s'");
    let uplink = report.links.iter().find(|link| link.from == "gateway").unwrap();
    assert_eq!(uplink.messages, 4 * 31);
    assert_near((latencies_ns[15] - 23 * MS) as f64, uplink.bytes as f64 / 31.0 * 1e5, 0.05);
}

/// Against Floyd and Warshall, on links of 1 ms.
#[test]
fn a_message_takes_a_path_with_the_fewest_links() {
    const HOSTS: usize = 8;
    for seed in 0..100 {
        let (mut rng, mut distance) = (rng(seed), [[u64::from(u32::MAX); HOSTS]; HOSTS]);
        let mut text = "rate = '1Hz'\nhosts.h0.sensors = ['all']\nhosts.h1.nodes = ['all']\n".to_owned();
        text.extend((2..HOSTS).map(|host| format!("hosts.h{host} = {{}}\n")));
        for _ in 0..9 {
            let [one, other] = [0; 2].map(|_| rng.random_range(0..HOSTS));
            text += &format!("[[links]]\nbetween = ['h{one}', 'h{other}']\nlatency = '1ms'\n");
            (distance[one][other], distance[other][one]) = (1, 1);
        }
        for cell in 0..HOSTS * HOSTS * HOSTS {
            let (via, from, to) = (cell / HOSTS / HOSTS, cell / HOSTS % HOSTS, cell % HOSTS);
            distance[from][to] = distance[from][to].min(distance[from][via] + distance[via][to]);
        }
        let links = Some(distance[0][1]).filter(|&links| links < HOSTS as u64);
        let run = Simulation::new(pair(), [waves(1)]).run(&scenario(&text));
        if links.is_none() && ["'h0'", "'h1'"].iter().all(|host| text.contains(host)) {
            assert!(run.unwrap_err().to_string().contains("no route from h0 to h1"), "{text}");
            continue;
        }
        let run = run.unwrap();
        assert_eq!(
            (run.latencies_ns[0], run.report.links[0].declared),
            (links.unwrap_or(0) * MS, links.is_some()),
            "{text}"
        );
    }
}

/// One leaf over all channels, whose sensors each have a host.
fn joined(rest: &str) -> (Network, String) {
    let hosts = "hosts.s = { sensors = ['all'], each = 'channel' }\nhosts.cloud.nodes = ['all']";
    let text = format!("{FREE}\n{hosts}\n[[links]]\nbetween = ['s', 'cloud']\nlatency = '2ms'\n{rest}");
    (Network::sensors(CHANNELS).custom([CustomNode::leaf("all", CHANNELS)]), text)
}

#[test]
fn a_lost_reading_is_a_blank_cell() {
    let (network, text) = joined("[[faults]]\nat = '20s'\nfor = '1s'\npartition = ['s/b', 'cloud']");
    let (run, whole) = (simulate(network.clone(), 300, &text), waves(300));
    let cell = |cell: usize| {
        if cell % 4 == 1 && (200..210).contains(&(cell / 4)) { f64::NAN } else { whole.value(cell / 4, cell % 4) }
    };
    let blank = network.sequential().unwrap().process(Frames::new(4, (0..1200).map(cell).collect())).unwrap();
    for (row, (found, expected)) in run.results.iter().zip(blank).enumerate() {
        let is_whole = !(200..210).contains(&row);
        assert_eq!(
            (found.surprise, found.state, found.complete),
            (expected.surprise, expected.state, is_whole),
            "{row}"
        );
        assert_eq!(run.latencies_ns[row], if is_whole { 2 * MS } else { 45 * MS });
    }
    assert_eq!(run.report.missed_deadlines, 10);
}

#[test]
fn a_run_with_lost_readings_is_computed_again_from_its_recording() {
    let (file, (network, text)) = (tempfile::NamedTempFile::new().unwrap(), joined("loss = 0.2"));
    let run = simulate(network.record(file.path()), 300, &text);
    assert!(run.report.incomplete > 100 && run.report.unanswered < 5);
    assert!(Replay::open(file.path()).unwrap().recomputed().map(Result::unwrap).eq(run.results));
}

#[test]
fn sensors_measure_by_their_own_clocks() {
    let text = format!(
        "{FREE}\nhosts.odd.nodes = ['a/raw']\n{BOARDS}latency = '40ms'\n[[links]]\nbetween = ['odd', 'cloud']\nlatency = '40ms'"
    );
    let incomplete = |key: &str, value: &str| {
        let scenario = scenario(&text).with(&format!("hosts.odd.{key}"), value).unwrap();
        let run = Simulation::new(tree(), [waves(200)]).run(&scenario).unwrap();
        run.results.iter().filter(|result| !result.complete).map(|result| result.row).collect::<Vec<_>>()
    };
    // The link leaves 10 ms of the deadline. A clock that loses 1 ms a second has used them up after 10 s.
    assert_eq!(incomplete("offset", "-10ms"), [0; 0]);
    assert_eq!(incomplete("offset", "-11ms"), (1..200).collect::<Vec<_>>());
    assert_eq!(incomplete("drift", "-1000ppm"), (100..200).collect::<Vec<_>>());

    let late = format!("{FREE}\nhosts.late = {{ nodes = ['a/raw'], offset = '-7ms' }}\nhosts.rest.nodes = ['rest']");
    assert_eq!(simulate(tree(), 4, &late).latencies_ns[1..], [7 * MS; 3]);
}

#[test]
fn advice_that_is_turned_off_is_not_sent() {
    let network = tree().configure(|config| config.advice = Some(false));
    for schedule in [FREE, "rate = '100Hz'"] {
        let run = simulate(network.clone(), 50, &format!("{schedule}\n{BOARDS}"));
        assert!(run.report.links.iter().all(|link| link.to == "cloud") && run.report.advice_age.is_none());
        assert_eq!(run.results, undisturbed(network.clone(), 50));
    }
}

#[test]
fn each_layer_of_a_tower_costs_half_of_the_one_below() {
    let layers = (0..5).map(|layer| format!("hosts.h{layer}.nodes = ['*/shape{layer}']\n"));
    let text =
        format!("rate = '1Hz'\nhosts.others = {{ nodes = ['rest'], output = true }}\n{}", layers.collect::<String>());
    let network = destin::Network::sensors(CHANNELS);
    let run = simulate(network.clone(), 16_000, &text);
    for (layer, host) in run.report.hosts[..5].iter().enumerate() {
        assert_near(host.updates as f64, f64::from((4 * 16_000) >> layer), 0.15);
    }
    assert!(run.report.links.iter().all(|link| link.from < link.to), "nothing goes down a tower");
    assert_eq!(run.results, undisturbed(network, 16_000));
}

#[test]
fn the_output_is_on_no_board_while_a_root_is_elsewhere() {
    let hosts = "hosts.board = { nodes = ['channel *'], each = 'channel' }\nhosts.cloud.nodes = ['rest']";
    let report = simulate(destin::Network::sensors(CHANNELS), 20, &format!("{FREE}\n{hosts}")).report;
    assert!(report.links.len() == 4 && report.links.iter().all(|link| link.to == "cloud"), "{:?}", report.links);
}
