//! Under the exact schedule, timing changes when results come and never what they are.

use destin::Network;
use destin::sim::{Limit, Simulation};
use rand::RngExt;

use crate::support::*;

#[test]
fn any_delays_give_the_bits_of_the_plain_loop() {
    for seed in 0..150 {
        let mut rng = rng(seed);
        let network = random_network(&mut rng).lag(rng.random_range(1..12)).beliefs().forecast();
        let [rate, batch, capacity, update, cores, latency] =
            [900, 20, 60, 900, 4, 9000].map(|n| rng.random_range(1..n));
        let text = format!(
            r#"
            seed = {seed}
            rate = "{rate}Hz"
            batch = {batch}
            capacity = {capacity}
            hosts.field = {{ sensors = ["a", "b"] }}
            hosts.rack = {{ nodes = ["all"], count = 3, update = "{update}us", cores = {cores}, offset = "-3s" }}
            links = [{{ between = ["*", "*"], latency = "{latency}us", jitter = "5ms", bandwidth = "2Mbit/s" }}]
            faults = [{{ at = "20ms", for = "50ms", slow = "rack", factor = 9 }}]
            "#
        );
        let run = simulate(network.clone(), 120, &text);
        assert_eq!(run.report.stalled, None, "seed {seed}");
        assert_eq!(run.results, undisturbed(network, 120), "seed {seed}");
    }
}

#[tokio::test]
async fn inside_a_tokio_runtime_it_gives_the_bits_of_the_live_network() {
    let network = Network::sensors(CHANNELS);
    let (input, mut output, _control) = network.clone().spawn().unwrap();
    let live = output.process(&input, waves(600)).await.unwrap();
    let text = format!("rate = '1kHz'\n{BOARDS}latency = '3ms'\njitter = '2ms'");
    assert_eq!(simulate(network, 600, &text).results, live);
}

#[test]
fn the_input_may_come_in_any_blocks() {
    let whole = waves(100);
    let block = |rows: std::ops::Range<usize>| {
        destin::Frames::new(4, (rows.start * 4..rows.end * 4).map(|cell| whole.value(cell / 4, cell % 4)).collect())
    };
    for rate in ["rate = 'max'\ncapacity = 16", "rate = '1kHz'"] {
        let blocks = [0..0, 0..1, 1..40, 40..40, 40..100, 100..100].map(block);
        assert_eq!(Simulation::new(tree(), blocks).run(&scenario(rate)).unwrap().results, undisturbed(tree(), 100));
    }
    assert_eq!(Simulation::new(tree(), []).assess(&scenario("")).unwrap().report.frames, 0);
}

#[test]
fn a_lag_below_the_round_trip_falls_behind_and_the_smallest_one_is_found() {
    // A round trip of 2 x 47 ms takes 9.4 frames.
    let text = format!("rate = '100Hz'\nlag = 4\n{BOARDS}latency = '47ms'");
    let mut simulation = Simulation::new(tree(), [waves(600)]);
    let report = simulation.assess(&scenario(&text)).unwrap().report;
    assert_eq!(report.behind.unwrap().smallest_lag, Some(10));
    assert_near(report.throughput.unwrap(), 4.0 / 0.094, 0.01);
    let bottleneck = report.bottleneck.unwrap();
    assert_eq!((bottleneck.name.as_str(), bottleneck.limit), ("board/a -> cloud", Limit::RoundTrip));
    assert_near(bottleneck.load, 1.0, 0.01);

    let report = simulation.assess(&scenario(&text).with("lag", "10").unwrap()).unwrap().report;
    assert_eq!((report.behind, report.latency_ns.max), (None, 47 * MS));
    assert_eq!(report.advice_age.map(|age| (age.mean, age.max)), Some((10.0, 10)));
}

#[test]
fn no_lag_helps_a_host_that_is_too_slow() {
    let scenario = scenario("rate = '100Hz'\nhosts.small = { nodes = ['all'], update = '2ms' }");
    let report = Simulation::new(tree(), [waves(2000)]).assess(&scenario).unwrap().report;
    assert_eq!(report.behind.unwrap().smallest_lag, None);
    let bottleneck = report.bottleneck.unwrap();
    assert_eq!((bottleneck.name.as_str(), bottleneck.limit), ("small", Limit::Compute));
}

#[test]
fn a_passing_delay_is_not_falling_behind() {
    let slow = "[[faults]]\nat = '7s'\nfor = '1s'\nslow = 'cloud'\nfactor = 30";
    let text = format!("rate = '100Hz'\n{BOARDS}latency = '40ms'\njitter = '35ms'\n{slow}");
    let scenario = scenario(&text).with("hosts.cloud.update", "1ms").unwrap();
    let report = Simulation::new(tree(), [waves(1000)]).run(&scenario).unwrap().report;
    assert!(report.latency_ns.max > 500 * MS);
    assert_eq!(report.behind, None);
}

#[test]
fn a_lost_message_names_its_link_and_the_nodes_that_wait() {
    // At lag 1 nothing follows the loss. At lag 8 the next message shows the gap.
    for lag in [1, 8] {
        let cut = "[[faults]]\nat = '100ms'\nfor = '1us'\npartition = ['board/c', 'cloud']";
        let run = simulate(tree(), 50, &format!("rate = '100Hz'\nlag = {lag}\n{BOARDS}latency = '1ms'\n{cut}"));
        let stall = run.report.stalled.unwrap();
        assert_eq!((stall.at_ns, stall.place.as_str()), (100 * MS, "board/c -> cloud"));
        assert_eq!(stall.cause, "lost frame 10 from c/raw to right");
        assert_eq!(stall.waiting, ["right", "top", "output"]);
        assert_eq!(run.results, undisturbed(tree().lag(lag), 10));
    }
}

#[test]
fn a_crash_names_its_host() {
    let run = simulate(
        tree(),
        50,
        &format!("rate = '100Hz'\n{BOARDS}[[faults]]\nat = '95ms'\nfor = '1ms'\ncrash = 'board/a'"),
    );
    let stall = run.report.stalled.unwrap();
    assert_eq!((stall.place.as_str(), stall.cause.as_str(), run.report.frames), ("board/a", "crashed", 10));
    assert_eq!(stall.waiting, ["left", "top", "output"]);
}
