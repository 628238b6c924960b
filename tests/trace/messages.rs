//! Every message is in the trace once at each end, and tracing changes nothing.

use std::collections::BTreeMap;

use destin::trace::{Event, Kind, MessageStatus, Payload};

use crate::json::Json;
use crate::runtime::{assert_same, random_network, rng};
use crate::support::{MS, Scratch, input, live, random_case, simulate, spread_out, tree};

/// Sender, receiver, payload, first frame and number of frames.
type Message = (u32, u32, Payload, u64, u32);

/// The sends and receives of each message, counted without the library's matching.
fn halves(events: &[Event]) -> BTreeMap<Message, (usize, usize)> {
    let mut messages = BTreeMap::<_, (usize, usize)>::new();
    for &Event { task, frame, count, kind, .. } in events {
        match kind {
            Kind::Send { to, payload } => messages.entry((task, to, payload, frame, count)).or_default().0 += 1,
            Kind::Receive { from, payload, .. } => {
                messages.entry((from, task, payload, frame, count)).or_default().1 += 1
            }
            _ => {}
        }
    }
    messages
}

#[test]
fn live_every_receive_matches_one_send() {
    for seed in 0..40 {
        let (mut rng, file) = (rng(seed), Scratch::new());
        let network = random_network(&mut rng, 3).lag([1, 4, 32][seed as usize % 3]).beliefs();
        let plain = network.clone().sequential().unwrap().process(input(3, 200)).unwrap();
        let traced = live(network.trace(file.path()), 1 + seed as usize % 2, input(3, 200));
        assert_same(&traced, &plain, seed);

        let (events, integrity) = file.events();
        assert!(integrity.is_whole());
        let halves = halves(&events);
        for (&(.., payload, _, _), &counts) in &halves {
            // A child that has finished takes no more advice.
            assert!(
                counts == (1, 1) || counts == (1, 0) && payload == Payload::Advice,
                "seed {seed}: {payload:?} {counts:?}"
            );
        }
        let statistics = file.trace().statistics().unwrap().json();
        assert_eq!((statistics.unmatched_receives, statistics.frames, statistics.latency_ns.count), (0, 200, 200));
        assert_eq!(statistics.edges.iter().map(|edge| edge.messages).sum::<u64>(), halves.len() as u64);
        assert!(statistics.edges.iter().all(|edge| edge.lost == 0 && (edge.cargo == "advice" || edge.frames == 200)));
        assert!(statistics.nodes.iter().all(|node| node.frames == 200 && node.busy_ns > 0));
    }
}

#[test]
fn simulated_figures_agree_with_the_simulator() {
    for seed in 0..150 {
        let (file, (network, scenario, input)) = (Scratch::new(), random_case(&mut rng(seed), seed % 4 > 0));
        let traced = simulate(network.clone().trace(file.path()), &scenario, input.clone());
        assert!(traced == simulate(network, &scenario, input), "seed {seed}");

        assert!(halves(&file.events().0).values().all(|(sends, receives)| receives <= sends), "seed {seed}");
        let (found, report) = (file.trace().statistics().unwrap().json(), traced.report);
        assert_eq!(found.unmatched_receives, 0, "seed {seed}");
        assert_eq!((found.frames, found.incomplete), (report.frames as u64, report.incomplete as u64), "seed {seed}");
        assert_eq!(found.edges.iter().map(|edge| edge.late).sum::<u64>(), report.late_frames, "seed {seed}");
        assert_eq!(found.nodes.iter().map(|node| node.shed).sum::<u64>(), report.shed_frames, "seed {seed}");
        assert_eq!(found.advice_age.max, report.advice_age.map_or(0, |age| age.max), "seed {seed}");
        let (latency, expected) = (found.latency_ns, report.latency_ns);
        assert_eq!((latency.min, latency.max), (expected.min, expected.max), "seed {seed}");
        for (found, expected) in [(latency.p50, expected.p50), (latency.p90, expected.p90), (latency.p99, expected.p99)]
        {
            assert!(found.abs_diff(expected) <= expected / 100, "seed {seed}: {found} for {expected}");
        }
        assert_eq!(traced.latencies_ns[found.slowest_frames[0] as usize], expected.max, "seed {seed}");
    }
}

#[test]
fn losses_and_delays_show_on_their_own_edge() {
    let scenario = spread_out("schedule = 'free'\ndeadline = '9ms'");
    let scenario = scenario.with("links.1.loss", "0.25").unwrap().with("links.2.latency", "7ms").unwrap();
    let file = Scratch::new();
    let report = simulate(tree().trace(file.path()), &scenario, input(3, 400)).report;
    let statistics = file.trace().statistics().unwrap().json();
    for edge in statistics.edges.iter().filter(|edge| edge.cargo == "beliefs" && edge.to != "output") {
        let link = report.links.iter().find(|link| (&link.from, &link.to) == (&edge.from, &edge.to)).unwrap();
        assert_eq!((edge.messages, edge.lost), (link.messages, link.lost), "{edge:?}");
        assert_eq!(edge.lost > 50, edge.from == "b", "{edge:?}");
        assert!(edge.missed.abs_diff(edge.lost) <= 1, "{edge:?}");
        let delay = if edge.from == "c" { 7 * MS } else { MS };
        assert_eq!((edge.link_ns.min, edge.link_ns.max), (delay, delay), "{edge:?}");
    }

    let mut lost = 0;
    file.trace().messages(|message| lost += u64::from(message.status == MessageStatus::Lost)).unwrap();
    assert_eq!(lost, statistics.edges.iter().map(|edge| edge.lost).sum::<u64>());
}

#[test]
fn exact_advice_is_as_old_as_the_lag() {
    let file = Scratch::new();
    live(tree().lag(5).trace(file.path()), 1, input(3, 100));
    let age = file.trace().statistics().unwrap().json().advice_age;
    assert_eq!((age.min, age.max, age.count), (5, 5, 4 * 95));
}

#[test]
fn a_simulation_that_gets_stuck_does_so_alike_when_traced() {
    for seed in 0..150 {
        let (file, (network, scenario, input)) = (Scratch::new(), random_case(&mut rng(seed), false));
        let scenario = scenario.with("links.loss", "0.02").unwrap();
        let traced = simulate(network.clone().trace(file.path()), &scenario, input.clone());
        assert!(traced == simulate(network, &scenario, input), "seed {seed}");
    }
}

#[test]
fn a_simulated_node_with_nothing_to_do_takes_advice_as_it_comes() {
    for settings in ["", "schedule = 'free'\ndeadline = '9ms'"] {
        let file = Scratch::new();
        simulate(tree().trace(file.path()), &spread_out(settings), input(3, 50));
        let edges = file.trace().statistics().unwrap().json().edges;
        let advice = edges.iter().filter(|edge| edge.cargo == "advice");
        assert_eq!(advice.map(|edge| edge.latency_ns.max).collect::<Vec<_>>(), [MS; 4]);
    }
}
