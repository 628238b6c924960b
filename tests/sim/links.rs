//! Delay, loss and size on the links between hosts.

use destin::sim::{LinkReport, Report, Run, Simulation};

use crate::support::*;

/// One link on the way of every frame, with frames so far apart that none holds up another.
fn one_link(rows: usize, link: &str) -> Run {
    let hosts = "hosts.board.nodes = ['leaf']\nhosts.cloud.nodes = ['top']\n[[links]]\nbetween = ['board', 'cloud']";
    simulate(pair(), rows, &format!("rate = '1Hz'\nschedule = 'free'\ndeadline = '400ms'\n{hosts}\n{link}"))
}

fn from<'a>(report: &'a Report, host: &str) -> &'a LinkReport {
    report.links.iter().find(|link| link.from == host).unwrap()
}

#[test]
fn each_distribution_has_its_mean_deviation_and_median() {
    let cases = [
        ("latency = '40ms'\njitter = '12ms'", 40.0, 12.0 / 3_f64.sqrt(), 40.0),
        ("latency = '40ms'\njitter = '8ms'\ndistribution = 'normal'", 40.0, 8.0, 40.0),
        ("latency = '40ms'\njitter = '20ms'\ndistribution = 'log-normal'", 40.0, 20.0, 40.0 / 1.25_f64.sqrt()),
        ("samples = ['10ms', '20ms', '60ms']", 30.0, (1400.0_f64 / 3.0).sqrt(), 20.0),
    ];
    for (link, mean, deviation, median) in cases {
        let Run { latencies_ns, report, .. } = one_link(10_000, link);
        let squares: f64 = latencies_ns.iter().map(|&latency| (latency as f64 / 1e6 - mean).powi(2)).sum();
        assert_near(report.latency_ns.mean as f64 / 1e6, mean, 0.02);
        assert_near((squares / 10_000.0).sqrt(), deviation, 0.04);
        assert_near(report.latency_ns.p50 as f64 / 1e6, median, 0.02);
    }
}

#[test]
fn each_lost_belief_is_a_frame_without_an_answer() {
    let report = one_link(5000, "loss = 0.3").report;
    assert_near(report.unanswered as f64, 1500.0, 0.07);
    // The end of the stream is one more message.
    assert!([0, 1].contains(&(from(&report, "board").lost - report.unanswered as u64)));
}

#[test]
fn a_buffer_bounds_the_queue_of_a_link_that_is_too_narrow() {
    let unbounded = one_link(300, "bandwidth = '200bit/s'").report;
    assert!(from(&unbounded, "board").load > 1.0 && from(&unbounded, "board").max_queue_ns > 60_000 * MS);
    assert_eq!(unbounded.bottleneck.unwrap().name, "board -> cloud");
    let bounded = one_link(300, "bandwidth = '200bit/s'\nbuffer = '2s'").report;
    assert!(from(&bounded, "board").max_queue_ns <= 2000 * MS && from(&bounded, "board").lost > 0);
}

#[test]
fn the_same_seed_gives_the_same_run() {
    let run = |seed| {
        let link = "latency = '10ms'\njitter = '9ms'\ndistribution = 'log-normal'\nloss = 0.1";
        simulate(
            tree(),
            300,
            &format!("seed = {seed}\nrate = '100Hz'\nschedule = 'free'\ndeadline = '15ms'\n{BOARDS}{link}"),
        )
    };
    assert_eq!(run(1), run(1));
    assert_ne!(run(1).latencies_ns, run(2).latencies_ns);
}

#[test]
fn a_change_to_one_link_leaves_the_draws_of_the_others() {
    let text = format!(
        "rate = '10Hz'\nschedule = 'free'\ndeadline = '30ms'\n{BOARDS}latency = '9ms'\njitter = '5ms'\nloss = 0.2"
    );
    let before = simulate(tree(), 300, &text).report;
    let changed = format!("{text}\n[[links]]\nbetween = ['board/a', 'cloud']\nsamples = ['1ms', '2ms']\nloss = 0.6");
    let after = simulate(tree(), 300, &changed).report;
    let draws = |report, host| (from(report, host).lost, from(report, host).mean_flight_ns);
    assert_ne!(draws(&before, "board/a"), draws(&after, "board/a"));
    assert_ne!(draws(&before, "board/b"), draws(&before, "board/c"));
    for host in ["board/b", "board/c", "board/d"] {
        assert_eq!(draws(&before, host), draws(&after, host));
    }
}

#[test]
fn top_states_and_raw_readings_take_fewer_bytes() {
    let simulation = Simulation::new(tree(), [waves(500)]);
    let beliefs = scenario(&format!("rate = '10Hz'\n{BOARDS}"));
    let raw = beliefs.with("hosts.board.sensors", "['all']").unwrap().with("hosts.board.nodes", "[]").unwrap();
    let [top, beliefs, raw] = [beliefs.with("top", "1").unwrap(), beliefs, raw].map(|s| simulation.run(&s).unwrap());
    let bytes = |run: &Run| from(&run.report, "board/a").bytes / 500;
    assert!(bytes(&top) < bytes(&beliefs) && (8..bytes(&top)).contains(&bytes(&raw)));
    assert!(raw.report.links.iter().all(|link| link.to == "cloud"), "no advice goes to a bare sensor");
    assert_eq!(raw.results, beliefs.results);
}

#[test]
fn a_leaf_waits_for_the_slowest_of_its_sensors() {
    let network = destin::Network::sensors(CHANNELS).custom([destin::topology::CustomNode::leaf("both", ["a", "b"])]);
    let text = "rate = '10Hz'\nhosts.s = { sensors = ['all'], each = 'channel' }\nhosts.cloud.nodes = ['all']\n\
                links = [{ between = ['s', 'cloud'], latency = '2ms' }, { between = ['s/a', 'cloud'], latency = '7ms' }]";
    assert_eq!(simulate(network, 5, text).latencies_ns, [7 * MS; 5]);
}

#[test]
fn a_fault_that_lasts_no_time_changes_nothing() {
    for schedule in ["exact", "free"] {
        let text = format!("rate = '100Hz'\nschedule = '{schedule}'\ndeadline = '90ms'\n{BOARDS}latency = '25ms'");
        let plain = scenario(&text).with("hosts.board.update", "4ms").unwrap();
        let simulation = Simulation::new(tree(), [waves(40)]);
        for fault in ["partition = ['board', 'cloud']", "crash = 'board'", "crash = 'cloud'", "slow = '*', factor = 9"]
        {
            for at in [0, 100, 102, 104, 129] {
                let faulty = plain.with("faults", &format!("[{{ at = '{at}ms', for = '0s', {fault} }}]")).unwrap();
                assert!(simulation.run(&faulty).unwrap() == simulation.run(&plain).unwrap(), "{fault} at {at}");
            }
        }
    }
}

/// A link with nothing but a latency has a shorter way through the simulator than one that has a fault to come.
#[test]
fn a_fault_after_the_end_changes_nothing() {
    let plain = format!("rate = '100Hz'\n{BOARDS}latency = '25ms'");
    let faulty = format!("{plain}\n[[faults]]\nat = '1h'\npartition = ['board', 'cloud']");
    assert_eq!(simulate(tree(), 100, &plain), simulate(tree(), 100, &faulty));
}
