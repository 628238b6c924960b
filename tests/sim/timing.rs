//! Virtual time against arithmetic and queueing theory.

use std::fmt::Write;

use destin::sim::Simulation;
use destin::topology::CustomNode;
use destin::{Network, Time};
use rand::RngExt;
use rand_distr::Exp;

use crate::support::*;

/// Every node has a host of its own. It starts a frame when it has ended the one before, each child's belief is there, and
/// each parent's advice from `lag` frames before is there.
#[test]
fn end_times_equal_the_critical_path_to_the_nanosecond() {
    const FRAMES: usize = 60;
    const LINK: u64 = 1000;
    for seed in 0..200 {
        let mut rng = rng(seed);
        let (lag, period) = (rng.random_range(1..6), [250, 2000, 10_000][seed as usize % 3]);
        let network = random_network(&mut rng).lag(lag);
        let graph = network.clone().sequential().unwrap().graph().clone();
        let nodes = graph.nodes();
        let updates: Vec<u64> = nodes.iter().map(|_| rng.random_range(0..1500)).collect();

        let mut ends: Vec<Vec<u64>> = Vec::new();
        for frame in 0..FRAMES {
            let mut now: Vec<u64> = Vec::new();
            for (id, node) in nodes.iter().enumerate() {
                let beliefs = node.children.iter().map(|&child| now[child] + LINK);
                let parents = (0..nodes.len()).filter(|&parent| nodes[parent].children.contains(&id));
                let advice = parents.filter_map(|parent| Some(ends[frame.checked_sub(lag)?][parent] + LINK));
                let own = [frame as u64 * period, ends.last().map_or(0, |before| before[id])];
                now.push(beliefs.chain(advice).chain(own).max().unwrap() + updates[id]);
            }
            ends.push(now);
        }
        let result = |frame: usize| graph.roots().iter().map(|&root| ends[frame][root] + LINK).max().unwrap();
        let expected: Vec<u64> = (0..FRAMES).map(|frame| result(frame) - frame as u64 * period).collect();

        let mut text = format!("rate = '{}Hz'\nbatch = 1\nhosts.screen.output = true\n", 1_000_000_000 / period);
        for (node, update) in nodes.iter().zip(&updates) {
            writeln!(text, "hosts.{0} = {{ nodes = ['{0}'], update = '{update}ns' }}", node.name).unwrap();
        }
        // Readings are free: they come from a host that no link names.
        text += "hosts.field.sensors = ['all']\n[[links]]\nbetween = ['n*', 'n*']\nlatency = '1us'\n";
        text += "[[links]]\nbetween = ['n*', 'screen']\nlatency = '1us'";
        assert_eq!(simulate(network, FRAMES, &text).latencies_ns, expected, "seed {seed}");
    }
}

#[test]
fn at_lag_one_each_frame_takes_a_round_trip() {
    let text = "rate = 'max'\nlag = 1\nhosts.h = { nodes = ['all'], each = 'node', update = '70ns' }\n\
                links = [{ between = ['h', 'h'], latency = '1us' }]";
    assert_eq!(simulate(pair(), 500, text).report.duration_ns, 500 * 2 * (1000 + 70) - 1000);
}

/// The mean wait in an M/D/1 queue is `load / (2 * (1 - load))` service times.
#[test]
fn a_core_and_a_link_are_each_an_md1_queue() {
    const FRAMES: usize = 60_000;
    let network = Network::sensors(CHANNELS).custom([CustomNode::leaf("leaf", ["a"]).states(1)]);
    let core = "batch = 1\nhosts.one = { nodes = ['all'], update = '1ms' }";
    let link = "hosts.field.sensors = ['all']\nhosts.one.nodes = ['all']\n\
                links = [{ between = ['field', 'one'], bandwidth = '25kB/s' }]";
    for (load, text) in [(0.3, core), (0.7, core), (0.5, link)] {
        let (mut rng, gaps, mut now) = (rng(1), Exp::new(load / 1e6).unwrap(), 0.0);
        let times = (0..FRAMES).map(|_| {
            now += rng.sample::<f64, _>(gaps);
            Time(now as i64)
        });
        let report =
            Simulation::new(network.clone(), [waves(FRAMES).times(times)]).run(&scenario(text)).unwrap().report;
        let (service, wait, busy) = match report.links.first() {
            None => (1e6, report.latency_ns.mean as f64 - 1e6, report.hosts[0].utilisation),
            Some(link) => (link.bytes as f64 / link.messages as f64 * 40e3, link.mean_queue_ns as f64, link.load),
        };
        let load = load * service / 1e6;
        assert_near(busy, load, 0.02);
        assert_near(wait, service * load / (2.0 * (1.0 - load)), 0.05);
    }
}

#[test]
fn cores_are_shared_by_the_nodes_of_a_host() {
    // Four leaves, then two parents, then the root.
    for (cores, steps) in [(1, 7), (2, 4), (3, 4), (4, 3), (1000, 3)] {
        let text = format!("rate = '10Hz'\nhosts.one = {{ nodes = ['all'], update = '1ms', cores = {cores} }}");
        let report = simulate(tree(), 20, &text).report;
        assert_eq!((report.latency_ns.min, report.latency_ns.max), (steps * MS, steps * MS), "{cores} cores");
        assert_eq!(report.hosts[0].updates, 7 * 20);
        assert_near(report.hosts[0].utilisation, 140.0 / f64::from(cores) / (1900 + steps) as f64, 1e-9);
    }
}

#[test]
fn a_slow_host_is_slow_for_as_long_as_its_fault() {
    let text = "rate = '10Hz'\nhosts.one = { nodes = ['all'], update = '1ms' }\n\
                faults = [{ at = '200ms', for = '200ms', slow = 'one', factor = 2.5 }]";
    assert_eq!(simulate(pair(), 6, text).latencies_ns, [2, 2, 5, 5, 2, 2].map(|ms| ms * MS));
}

#[test]
fn a_clock_moves_the_deadlines_of_its_host() {
    // With one board dead, `left` waits for its deadline of 20 ms on every frame.
    let text =
        format!("rate = '1Hz'\nschedule = 'free'\ndeadline = '20ms'\n{BOARDS}[[faults]]\nat = '0s'\ncrash = 'board/a'");
    let latencies = |key: &str, value: &str| {
        let scenario = scenario(&text).with(&format!("hosts.cloud.{key}"), value).unwrap();
        Simulation::new(tree(), [waves(11)]).run(&scenario).unwrap().latencies_ns
    };
    assert_eq!(latencies("offset", "0s"), [20 * MS; 11]);
    assert_eq!(latencies("offset", "5ms"), [15 * MS; 11]);
    assert_eq!(latencies("offset", "-30ms"), [50 * MS; 11]);
    for (second, latency) in latencies("drift", "1000ppm").into_iter().enumerate() {
        let reached = (second as f64 * 1e9 + 20e6) / 1.001;
        assert_eq!(latency, (reached - second as f64 * 1e9).ceil() as u64);
    }
}

#[test]
fn frames_come_at_the_inputs_own_times() {
    let times = [Some(-5), Some(5), None, Some(0), Some(25)].map(|ms| ms.map(|ms| Time(ms * MS as i64)));
    let scenario = scenario("batch = 1\nhosts.one = { nodes = ['leaf'], update = '1ms' }\nhosts.two.nodes = ['rest']");
    let run = Simulation::new(pair(), [waves(5).times(times)]).run(&scenario).unwrap();
    assert_eq!((run.latencies_ns, run.report.duration_ns), ([1, 1, 2, 3, 1].map(|ms| ms * MS).into(), 31 * MS));
}

#[test]
fn a_hundred_thousand_nodes_run() {
    let leaves = (0..90_000).map(|leaf| CustomNode::leaf(format!("0/{leaf}"), [CHANNELS[leaf % 4]]).states(1));
    let mut nodes: Vec<CustomNode> = leaves.collect();
    for (layer, count) in [(1, 9000), (2, 900), (3, 90), (4, 9)] {
        let below = |node: usize| (10 * node..10 * node + 10).map(move |child| format!("{}/{child}", layer - 1));
        nodes.extend((0..count).map(|node| CustomNode::parent(format!("{layer}/{node}"), below(node)).states(1)));
    }
    nodes.push(CustomNode::parent("top", (0..9).map(|child| format!("4/{child}"))));
    let text = "rate = '10Hz'\nlag = 1\nhosts.field.sensors = ['all']\nhosts.h = { nodes = ['all'], each = 'node' }\n\
                links = [{ between = ['h', 'h'], latency = '1us' }]";
    let report = simulate(Network::sensors(CHANNELS).custom(nodes), 2, text).report;
    assert_eq!((report.nodes, report.frames, report.latency_ns.max), (100_000, 2, 5000));
}
