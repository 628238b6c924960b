//! The free schedule under loss, partitions, crashes and overload.

use destin::Outcome;
use destin::sim::Simulation;
use rand::RngExt;

use crate::support::*;

fn free(rest: &str) -> String {
    format!("rate = '100Hz'\nschedule = 'free'\ndeadline = '20ms'\n{BOARDS}latency = '5ms'\n{rest}")
}

fn incomplete(results: &[Outcome]) -> Vec<u64> {
    results.iter().filter(|result| !result.complete).map(|result| result.row).collect()
}

/// Each seed runs twice: with 30% loss throughout, and without, where every result must be whole again after the repairs.
#[test]
fn a_thousand_seeds_account_for_every_frame_and_recover() {
    const FRAMES: usize = 120;
    for seed in 0..1000 {
        let mut rng = rng(seed);
        let network = if seed % 2 == 0 { tree() } else { random_network(&mut rng) };
        let mut when = || format!("at = '{}ms', for = '{}ms'", rng.random_range(0..400), rng.random_range(1..300));
        let [cut, crash, again, slow] = [when(), when(), when(), when()];
        let [one, other, third] = [0; 3].map(|_| ["rack/0", "rack/1", "field", "rack", "*"][rng.random_range(0..5)]);
        let (batch, checkpoint, offset) = (rng.random_range(1..9), rng.random_range(1..300), rng.random_range(-3..4));
        let lossy = scenario(&format!(
            r#"
            seed = {seed}
            rate = "100Hz"
            schedule = "free"
            deadline = "25ms"
            batch = {batch}
            checkpoint = "{checkpoint}ms"
            hosts.field = {{ sensors = ["a", "b"] }}
            hosts.rack = {{ nodes = ["all"], count = 4, update = "300us", offset = "{offset}ms", drift = "80ppm" }}
            links = [{{ between = ["*", "*"], latency = "4ms", jitter = "4ms", loss = 0.3 }}]
            faults = [
                {{ {cut}, partition = ["{one}", "*"] }},
                {{ {crash}, crash = "{other}" }},
                {{ {again}, crash = "{third}" }},
                {{ {slow}, slow = "rack", factor = 40 }},
            ]
            "#
        ));
        let simulation = Simulation::new(network.beliefs().forecast(), [waves(FRAMES)]);
        for (scenario, recovers) in [(lossy.with("links.loss", "0").unwrap(), true), (lossy, false)] {
            let run = simulation.run(&scenario).unwrap();
            assert!(run.results.iter().map(|result| result.row).eq(0..FRAMES as u64), "seed {seed}");
            assert_eq!(run.report.stalled, None, "seed {seed}");
            let last_deadline = run.results[0].graph().layers() as u64 * 25 * MS;
            assert!(run.report.latency_ns.max <= last_deadline + 3 * MS, "seed {seed}");
            assert!(run.results.iter().all(|result| result.score.is_finite() || !result.complete), "seed {seed}");
            assert!(!recovers || run.results[100..].iter().all(|result| result.complete), "seed {seed}");
        }
    }
}

#[test]
fn undisturbed_it_is_the_exact_schedule_with_the_advice_that_has_arrived() {
    // Advice is back 2 x 17 ms after its frame, in time for the fourth frame after it.
    let text = |schedule| {
        format!(
            "rate = '100Hz'\nlag = 4\nschedule = '{schedule}'\ndeadline = '20ms'\nhosts.h = {{ nodes = ['all'], each = 'node' }}\n\
             links = [{{ between = ['h', 'h'], latency = '17ms' }}]"
        )
    };
    let run = simulate(tree(), 900, &text("free"));
    assert_eq!(run.results, simulate(tree(), 900, &text("exact")).results);
    assert_eq!(run.report.advice_age.map(|age| (age.mean, age.max)), Some((4.0, 4)));
    assert_eq!((run.report.missed_deadlines, run.report.late_frames, run.report.shed_frames), (0, 0, 0));
}

#[test]
fn a_message_exactly_at_the_deadline_is_in_time() {
    let simulation = Simulation::new(tree(), [waves(50)]);
    let report = |latency: &str| {
        let text = free(&format!("[[links]]\nbetween = ['board/a', 'cloud']\nlatency = '{latency}'"));
        let report = simulation.run(&scenario(&text)).unwrap().report;
        (report.incomplete, report.missed_deadlines, report.latency_ns.max, report.late_frames >= 49)
    };
    assert_eq!(report("20000000ns"), (0, 0, 20 * MS, false));
    assert_eq!(report("20000001ns"), (50, 50, 20 * MS, true));
}

#[test]
fn a_partition_costs_the_frames_that_were_on_the_link() {
    let run = simulate(tree(), 100, &free("[[faults]]\nat = '303ms'\nfor = '200ms'\npartition = ['cloud', 'board/b']"));
    assert_eq!(incomplete(&run.results), (30..=50).collect::<Vec<_>>());
    assert_eq!(run.report.unanswered, 0, "the other boards carry on");
    assert_eq!(run.report.advice_age.unwrap().max, 22);
}

#[test]
fn frames_are_accounted_for_while_the_root_is_down() {
    let run = simulate(tree(), 100, &free("[[faults]]\nat = '300ms'\nfor = '200ms'\ncrash = 'cloud'"));
    assert_eq!(incomplete(&run.results), (30..50).collect::<Vec<_>>());
    assert_eq!((run.report.frames, run.report.unanswered, run.report.restarts), (100, 20, 3));
}

#[test]
fn a_node_comes_back_with_what_it_knew_at_the_last_checkpoint() {
    let surprises =
        |results: &[Outcome]| results[1020..1100].iter().map(|result| result.surprises()[0]).collect::<Vec<_>>();
    let expected = surprises(&simulate(tree().beliefs(), 1100, &free("")).results);
    let error = |checkpoint: &str| {
        let text = format!("{checkpoint}\n{}", free("[[faults]]\nat = '10s'\nfor = '50ms'\ncrash = 'board/a'"));
        let found = surprises(&simulate(tree().beliefs(), 1100, &text).results);
        found.iter().zip(&expected).map(|(found, expected)| (found - expected).abs()).sum::<f32>()
    };
    let (restored, blank) = (error("checkpoint = '900ms'"), error(""));
    assert!(restored < blank / 2.0, "{restored} against {blank}");
}

#[test]
fn answers_recover_after_the_repair() {
    let faults = "[[faults]]\nat = '9s'\nfor = '1s'\npartition = ['board', 'cloud']\n\
                  [[faults]]\nat = '9.5s'\nfor = '1s'\ncrash = 'board/b'";
    let (network, text) = (destin::Network::sensors(CHANNELS), format!("checkpoint = '1s'\n{}", free(faults)));
    let (results, expected) = (simulate(network.clone(), 2500, &text).results, undisturbed(network, 2500));
    let quality = destin::sim::Quality::of(&results[1150..], &expected[1150..]);
    assert!(quality.alarms > 0);
    assert_eq!((quality.alarms_missed, quality.alarms_extra), (0, 0), "{quality:?}");
}

#[test]
fn an_overloaded_node_sheds_frames_and_the_rest_are_in_time() {
    // The boards take 15 ms for a frame that comes every 10 ms.
    let scenario = scenario(&free("")).with("hosts.board.update", "15ms").unwrap().with("deadline", "60ms").unwrap();
    let report = Simulation::new(tree(), [waves(600)]).run(&scenario).unwrap().report;
    assert!(report.shed_frames > 0 && report.latency_ns.max <= 180 * MS);
    assert!(report.frames - report.incomplete > 300, "two thirds are possible: {report:?}");
}
