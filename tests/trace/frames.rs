//! The critical path and the explanation of single frames.

use destin::Network;
use destin::Problem;

use crate::json::{Activity, Explanation, FaultKind, Json};
use crate::runtime::{random_network, rng};
use crate::support::{MS, Scratch, input, live, random_case, simulate, spiked, spread_out, tree};

fn longest(explanation: &Explanation) -> (Activity, &str, &str, u64) {
    let step = explanation.path.iter().max_by_key(|step| step.ns).unwrap();
    (step.kind, step.peer.as_deref().unwrap_or_default(), &step.node, step.ns)
}

fn explain(settings: &str, change: (&str, &str), frame: u64) -> Explanation {
    let file = Scratch::new();
    simulate(tree().trace(file.path()), &spread_out(settings).with(change.0, change.1).unwrap(), input(3, 60));
    file.trace().frame(frame).unwrap().json()
}

#[test]
fn a_path_worked_out_by_hand() {
    let explanation = explain("", ("links.1.latency", "3ms"), 40);
    let steps: Vec<_> = explanation.path.iter().map(|step| (step.kind, &*step.node, step.ns / 1000)).collect();
    let (link, compute) = (Activity::Link, Activity::Compute);
    let expected = [
        (link, "b", 0),
        (compute, "b", 100),
        (link, "ab", 3000),
        (compute, "ab", 100),
        (link, "top", 1000),
        (compute, "top", 100),
        (link, "output", 0),
        (compute, "output", 0),
    ];
    assert_eq!((&steps[..], explanation.latency_ns), (&expected[..], Some(4_300_000)));
}

#[test]
fn a_delay_on_any_link_gets_the_blame() {
    for settings in ["", "schedule = 'free'\ndeadline = '60ms'"] {
        for (link, (from, to)) in [("a", "ab"), ("b", "ab"), ("c", "top"), ("ab", "top")].into_iter().enumerate() {
            let explanation = explain(settings, (&format!("links.{link}.latency"), "40ms"), 50);
            assert_eq!(longest(&explanation), (Activity::Link, from, to, 40 * MS));
            assert_eq!(explanation.incidents, []);
        }
    }
}

#[test]
fn a_slow_host_gets_the_blame() {
    let explanation = explain("", ("hosts.ab.update", "8ms"), 50);
    assert_eq!(longest(&explanation), (Activity::Compute, "", "ab", 8 * MS));
}

#[test]
fn waiting_for_a_core_is_queueing() {
    let file = Scratch::new();
    let scenario = "rate = '10Hz'\nhosts.one = { nodes = ['rest'], update = '1ms', cores = 1 }".parse().unwrap();
    simulate(tree().trace(file.path()), &scenario, input(3, 10));
    let path = file.trace().frame(5).unwrap().json().path;
    let total = |kind| path.iter().filter(|step| step.kind == kind).map(|step| step.ns).sum::<u64>();
    // All five updates take turns, and three lie on the path.
    assert_eq!((total(Activity::Compute), total(Activity::Queue)), (3 * MS, 2 * MS));
}

#[test]
fn too_small_a_lag_means_waiting_for_advice() {
    let explanation = explain("lag = 1", ("links.2.latency", "20ms"), 30);
    let (kind, peer, node, _) = longest(&explanation);
    assert_eq!((kind, peer, node), (Activity::Advice, "top", "c"));
}

#[test]
fn a_child_past_its_deadline_is_waited_for() {
    let free = "schedule = 'free'\ndeadline = '5ms'";
    for (change, mishap) in [(("links.1.latency", "8ms"), FaultKind::Late), (("links.1.loss", "1.0"), FaultKind::Lost)]
    {
        let explanation = explain(free, change, 30);
        // From the arrival of `a` at 1.1 ms until the deadline.
        assert_eq!(longest(&explanation), (Activity::Child, "b", "ab", 3_900_000));
        let incidents = explanation.incidents.iter().map(|incident| (incident.kind, incident.peer.as_deref()));
        assert_eq!(incidents.collect::<Vec<_>>(), [(FaultKind::Missed, Some("b")), (mishap, Some("b"))]);
        assert!(!explanation.complete);
    }
}

#[test]
fn simulated_paths_add_up_to_the_simulators_latency() {
    for seed in 0..60 {
        let (file, (network, scenario, input)) = (Scratch::new(), random_case(&mut rng(seed), seed % 3 > 0));
        let run = simulate(network.trace(file.path()), &scenario, input);
        for frame in (seed as usize % 9..120).step_by(9) {
            let path = file.trace().frame(frame as u64).unwrap().json().path;
            assert!(!path.is_empty(), "seed {seed}, frame {frame}");
            assert_eq!(path.iter().map(|step| step.ns).sum::<u64>(), run.latencies_ns[frame], "seed {seed}: {path:?}");
        }
    }
}

#[test]
fn live_paths_lead_from_the_input_to_the_output() {
    for seed in 0..20 {
        let file = Scratch::new();
        live(random_network(&mut rng(seed), 2).lag(4).trace(file.path()), 2, input(2, 100));
        let statistics = file.trace().statistics().unwrap().json();
        let explanation = file.trace().frame(statistics.slowest_frames[0]).unwrap().json();
        assert_eq!(explanation.latency_ns, Some(statistics.latency_ns.max), "seed {seed}");
        let mut links = explanation.path.iter().filter(|step| step.kind == Activity::Link);
        let end = links.try_fold("input", |at, link| (link.peer.as_deref() == Some(at)).then_some(&*link.node));
        assert_eq!(end, Some("output"), "seed {seed}: {:?}", explanation.path);
    }
}

#[test]
fn an_alarm_is_explained_as_its_result_explains_it() {
    let file = Scratch::new();
    let results = live(Network::sensors(["Flow", "Pressure"]).trace(file.path()), 1, spiked(1600, &[1500]));
    let (explanation, result) = (file.trace().frame(1500).unwrap().json(), &results[1500]);
    assert_eq!((explanation.alarm, explanation.score), (true, Some(result.score)));
    let found = explanation.causes.iter().map(|cause| (&*cause.channel, &*cause.node, cause.observed, cause.expected));
    let known = |value: f64| value.is_finite().then_some(value);
    let expected = result
        .causes()
        .into_iter()
        .map(|cause| (cause.channel, cause.node, known(cause.observed), known(cause.expected)));
    assert_eq!(found.collect::<Vec<_>>(), expected.collect::<Vec<_>>());
    let cause = &explanation.causes[0];
    assert!(
        cause.channel == "Pressure" && cause.observed > Some(48.0) && cause.expected.unwrap().abs() < 2.0,
        "{cause:?}"
    );
    assert_eq!(cause.unfamiliar, "value");

    let error = file.trace().frame(1600).unwrap_err();
    assert!(matches!(error.problem, Problem::NoFrame { .. }) && error.to_string().contains("frames 0 to 1599"));
}
