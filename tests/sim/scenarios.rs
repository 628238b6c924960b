//! Placement, and what a mistake in a scenario is told.

use std::time::Duration;

use destin::sim::{Fault, Host, Link, Scenario, Simulation};
use destin::trace::Trace;

use crate::support::*;

/// The host of each node, in the order a, b, left, c, d, right, top.
fn hosts(text: &str) -> String {
    let file = tempfile::NamedTempFile::new().unwrap();
    simulate(tree().trace(file.path()), 1, &format!("rate = '1Hz'\n{text}"));
    let trace = Trace::open(file.path()).unwrap();
    trace.header().tasks[..7].iter().map(|task| task.host.as_deref().unwrap()).collect::<Vec<_>>().join(" ")
}

#[test]
fn nodes_are_placed_by_layer_name_pattern_and_channel() {
    let beside_the_rest = |words: &str| hosts(&format!("hosts.x = {{ nodes = {words} }}\nhosts._.nodes = ['rest']"));
    assert_eq!(beside_the_rest("['leaves']"), "x x _ x x _ _");
    assert_eq!(beside_the_rest("['upper']"), "_ _ x _ _ x x");
    assert_eq!(beside_the_rest("['layer 1']"), "_ _ x _ _ x _");
    assert_eq!(beside_the_rest("['root', 'B/raw']"), "_ x _ _ _ _ x");
    assert_eq!(beside_the_rest("['*t']"), "_ _ x _ _ x _");
    assert_eq!(beside_the_rest("['channel c']"), "_ _ _ x _ _ _");
    assert_eq!(beside_the_rest("['under right']"), "_ _ _ x x x _");
    assert_eq!(beside_the_rest("['channel ?'], each = 'channel'"), "x/a x/b _ x/c x/d _ _");
    assert_eq!(beside_the_rest("['layer 1'], each = 'node'"), "_ _ x/left _ _ x/right _");
    assert_eq!(beside_the_rest("['leaves', 'layer 1'], count = 2"), "x/0 x/0 x/0 x/1 x/1 x/1 _");
    assert_eq!(hosts("hosts.x.nodes = ['leaves']\nhosts.y.nodes = ['a/raw', 'rest']"), "y x y x x y y");
    assert_eq!(hosts(""), ["local"; 7].join(" "));
}

#[test]
fn a_mistake_is_named() {
    let link = |lines: &str| format!("{BOARDS}{lines}");
    let fault = |lines: &str| format!("{BOARDS}[[faults]]\nat = '1s'\n{lines}");
    let cases = [
        ("dedline = '1s'".into(), "unknown field `dedline`"),
        ("schedule = 'fre'".into(), "unknown variant `fre`"),
        ("schedule = 'free'".into(), "needs a deadline"),
        ("deadline = '5 parsecs'".into(), "\"5 parsecs\" is not a time such as \"40ms\": unknown time unit"),
        ("deadline = 5".into(), "deadline = 5"),
        ("deadline = '-5ms'".into(), "\"-5ms\" is negative"),
        ("deadline = '9000h'".into(), "\"9000h\" is over the limit"),
        ("checkpoint = '0s'".into(), "checkpoint: must be above zero"),
        ("lag = 0".into(), "lag is 0"),
        ("hosts.x.node = ['all']".into(), "unknown field `node`"),
        ("hosts.x = { nodes = ['all'], cores = 0 }".into(), "cores = 0"),
        ("hosts.x.nodes = ['leafs', 'rest']".into(), "hosts.x: \"leafs\" matches no node; there are a/raw, b/raw"),
        ("hosts.x.nodes = ['layer 3']".into(), "there is no \"layer 3\"; layers go from 0 to 2"),
        ("hosts.x = { nodes = ['all'], sensors = ['e'] }".into(), "\"e\" matches no channel; there are a, b, c, d"),
        ("hosts.x.nodes = ['leaves']".into(), "node left is on no host"),
        ("hosts.x.nodes = ['all']\nhosts.y.nodes = ['rest']".into(), "node a/raw is on both host x and host y"),
        (link("latncy = '1ms'"), "unknown field `latncy`"),
        (link("bandwidth = '250kbps'"), "\"250kbps\" is not a number followed by one of the units bit/s"),
        (link("bandwidth = '0bit/s'"), "\"0bit/s\" is too small"),
        (link("loss = 30"), "links.0: loss is a probability"),
        (link("loss = nan"), "links.0: loss is a probability"),
        (link("shared = true"), "links.0: a shared channel needs a bandwidth"),
        (link("bandwidth = '1kB/s'\nduty_cycle = 0"), "links.0: duty_cycle is the share of time"),
        (link("loss = 0.1\nburst = 0.5"), "links.0: burst must be from 1"),
        (link("loss = 0.9\nburst = 2"), "links.0: bursts this short"),
        ("hosts.x.energy.battery = '2400mAh'".into(), "one of the units nJ"),
        (link("samples = []"), "links.0: samples is empty"),
        (link("[[links]]\nbetween = ['bord', 'cloud']"), "links.1: \"bord\" matches no host; there are board/a"),
        (fault("crash = 'board/e'"), "faults.0: \"board/e\" matches no host"),
        (fault(""), "faults.0: give exactly one of partition, crash and slow"),
        (fault("slow = 'cloud'"), "slow and factor go together"),
    ];
    let simulation = Simulation::new(tree(), [waves(3)]);
    for (text, expected) in cases {
        let run = format!("rate = '1Hz'\n{text}").parse().and_then(|scenario: Scenario| simulation.run(&scenario));
        let message = run.expect_err(expected).to_string();
        assert!(message.contains(expected), "{message}");
    }
    assert!(simulation.run(&scenario("")).unwrap_err().to_string().contains("needs a rate"));
}

#[test]
fn a_setting_is_changed_by_its_path() {
    let links = |one, two| scenario(&format!("{BOARDS}{one}\n[[links]]\nbetween = ['*', '*']\n{two}"));
    let plain = links("", "");
    assert_eq!(plain.with("links.1.latency", "5ms").unwrap(), links("", "latency = '5ms'"));
    assert_eq!(plain.with("links.loss", "0.5").unwrap(), links("loss = 0.5", "loss = 0.5"));
    assert_eq!(plain.with("top", "2").unwrap().with("top", "none").unwrap(), plain);
    assert_eq!(plain.with("top", "none").unwrap(), plain);
    let mistakes = [
        ("hosts.bord.update", "1ms", "cannot set hosts.bord.update: the scenario has no \"bord\""),
        ("links.2.loss", "0", "the scenario has no \"2\""),
        ("links.latncy", "1ms", "unknown field `latncy`"),
        ("lagg", "none", "lagg"),
        ("links.latency", "1", "cannot set links.latency"),
    ];
    for (key, value, expected) in mistakes {
        let message = plain.with(key, value).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn a_built_scenario_equals_its_file_and_has_its_limits() {
    let ms = Duration::from_millis;
    let radio = Link::between("a", "b").latency(ms(40)).jitter(ms(9)).loss(0.1);
    let built = (Scenario::default().rate(12.5).seeded(3))
        .host("a", Host::default().nodes(["leaves"]).sensors(["all"]).each_channel())
        .host("b", Host::default().nodes(["upper"]).update(ms(2)))
        .host("c", Host::default().output())
        .link(radio.clone().bandwidth(19_200.0).shared())
        .link(Link::between("b", "c"))
        .fault(Fault::partition(ms(1), "a", "b").lasting(ms(2)))
        .fault(Fault::crash(ms(3), "c"))
        .fault(Fault::slow(ms(4), "b", 2.5));
    let built = built.with_all([("hosts.a.offset", "-1500us"), ("checkpoint", "90s")]).unwrap();
    let file = "rate = '12.5Hz'\nseed = 3\ncheckpoint = '1.5min'
        hosts.a = { nodes = ['leaves'], sensors = ['all'], each = 'channel', offset = '-1.5ms' }
        hosts.b = { nodes = ['upper'], update = '2000µs' }
        hosts.c.output = true
        faults = [
            { at = '1ms', for = '2 ms', partition = ['a', 'b'] },
            { at = '3ms', crash = 'c' },
            { at = '0.004s', slow = 'b', factor = 2.5 },
        ]
        [[links]]\nbetween = ['a', 'b']\nlatency = '40ms'\njitter = '9ms'\nloss = 0.1
        bandwidth = '2.4kB/s'\nshared = true
        [[links]]\nbetween = ['b', 'c']";
    assert_eq!(built, scenario(file));
    assert_eq!(built.with("rate", "max").unwrap(), built.clone().rate(f64::INFINITY));

    let simulation = Simulation::new(tree(), [waves(3)]);
    for (wrong, expected) in [
        (built.clone().rate(0.0), "too small"),
        (built.clone().rate(f64::NAN), "NaN"),
        (built.clone().link(radio.clone().loss(2.0)), "links.2: loss is a probability"),
        (built.link(radio.latency(Duration::MAX)), "over the limit of a year"),
    ] {
        let message = simulation.run(&wrong).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}
