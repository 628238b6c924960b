//! A recording gives the bits of its run, or is refused.

use std::fs;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use destin::model::{Advice, ModelError, Node, Shape, State, Transitions};
use destin::topology::{CustomNode, NodeSpec};
use destin::trace::Kind;
use destin::{Error, Frames, Network, Outcome, Problem, Replay};
use rand::RngExt;

use crate::runtime::{assert_same, names, random_network, read_all, rng, run};
use crate::support::{Scratch, fixture, input, live, random_case, simulate, spread_out, tree};

fn replayed(file: &Scratch) -> Vec<Outcome> {
    let mut replay = Replay::open(file.path()).unwrap().recomputed();
    let results = replay.by_ref().map(Result::unwrap).collect();
    assert_eq!(replay.difference(), None);
    results
}

fn problem<T>(result: destin::Result<T>) -> Problem {
    match result {
        Err(Error::File(error)) => error.problem,
        other => panic!("not refused: {:?}", other.err()),
    }
}

#[test]
fn random_faulty_scenarios() {
    let mut faults = [0; 4];
    for seed in 0..300 {
        let (file, (network, scenario, input)) = (Scratch::new(), random_case(&mut rng(seed), seed % 10 > 0));
        let run = simulate(network.record(file.path()), &scenario, input);
        assert_same(&replayed(&file), &run.results, format_args!("seed {seed}"));
        let report = run.report;
        let counts = [report.missed_deadlines, report.late_frames, report.shed_frames, report.restarts];
        faults = std::array::from_fn(|kind| faults[kind] + counts[kind]);
    }
    assert!(faults.iter().all(|&count| count > 100), "{faults:?}");
}

/// `ab` computes each frame without `b`, crashes, and computes some again from `b` alone. Either may be the one to get through.
#[test]
fn a_node_that_computes_a_frame_twice() {
    let crashes = (1..20).map(|nth| format!("{{ at = '{}ms', for = '1ms', crash = 'ab' }}", nth * 40 + 3));
    let settings =
        format!("schedule = 'free'\ndeadline = '20ms'\nfaults = [{}]", crashes.collect::<Vec<_>>().join(","));
    let scenario = spread_out(&settings).with("links.1.latency", "28ms").unwrap().with("links.3.loss", "0.5").unwrap();
    let (file, trace) = (Scratch::new(), Scratch::new());
    let run = simulate(tree().beliefs().record(file.path()).trace(trace.path()), &scenario, input(3, 90));
    assert_same(&replayed(&file), &run.results, "twice");

    let ab = run.results[0].graph().nodes().iter().position(|node| node.name == "ab").unwrap() as u32;
    let (events, _) = trace.events();
    let updates =
        |frame| events.iter().filter(move |e| e.task == ab && matches!(e.kind, Kind::Update { .. }) && e.covers(frame));
    assert!((0..90).filter(|&frame| updates(frame).count() == 2).count() > 10);
}

#[test]
fn live_runs_with_commands_from_a_checkpoint() {
    let mut incomplete = 0;
    for seed in 0..40 {
        let (mut rng, file) = (rng(seed), Scratch::new());
        let network = random_network(&mut rng, 3).beliefs().forecast().classify();
        let mut learner = network.clone().sequential().unwrap();
        learner.process(input(3, 50)).unwrap();
        let network = network.restore(learner.snapshot()).record(file.path());
        // So short a deadline that nodes miss it on any machine.
        let network =
            if seed % 4 > 0 { network.free(Duration::from_nanos(rng.random_range(1..300_000))) } else { network };
        let original = run(2, async {
            let (feed, output, control) = network.spawn().unwrap();
            let reader = tokio::spawn(read_all(output));
            for _ in 0..20 {
                let rows = rng.random_range(1..20);
                feed.send(input(3, rows).labels((0..rows).map(|row| Some(["up", "down"][row % 2])))).await.unwrap();
                match rng.random_range(0..9) {
                    0 => control.freeze().await,
                    1 => control.thaw().await,
                    2 => control.reset().await,
                    3 => control.accept().await,
                    4 => control.pause(&["s1"]).await,
                    5 => control.resume(&["s1"]).await,
                    6 => control.snapshot().await.map(drop),
                    _ => Ok(()),
                }
                .unwrap();
            }
            drop(feed);
            reader.await.unwrap().unwrap()
        });
        assert_same(&replayed(&file), &original, format_args!("seed {seed}"));
        incomplete += original.iter().filter(|result| !result.complete).count();
    }
    assert!(incomplete > 0);
}

/// The file is a pipe that nobody reads until results stop coming.
#[cfg(unix)]
#[test]
fn a_stalled_disk_holds_the_input_back_and_nothing_is_lost() {
    const WIDTH: usize = 500;
    const ROWS: usize = 8000;
    let file = Scratch::new();
    let (pipe, opening) = file.pipe(|path| fs::File::open(path).unwrap());
    let network = Network::sensors(names(WIDTH)).custom([CustomNode::leaf("only", ["s0"])]);
    let (feed, mut output, _control) = network.record(pipe).spawn_blocking().unwrap();
    let feeder = std::thread::spawn(move || feed.send(input(WIDTH, ROWS)).unwrap());
    let mut original: Vec<_> =
        std::iter::from_fn(|| output.recv_timeout(Duration::from_millis(300)).unwrap()).collect();
    assert!(original.len() < ROWS);

    let (mut pipe, mut copy) = (opening.join().unwrap(), fs::File::create(file.path()).unwrap());
    let copier = std::thread::spawn(move || std::io::copy(&mut pipe, &mut copy).unwrap());
    original.extend(output.map(Result::unwrap));
    feeder.join().and(copier.join()).unwrap();
    assert_eq!(original.len(), ROWS);
    assert_same(&replayed(&file), &original, "stalled");
}

#[test]
fn images() {
    let (mut rng, file) = (rng(1), Scratch::new());
    let video = Frames::bytes(16 * 8, (0..16 * 8 * 60).map(|_| rng.random()).collect());
    let original = live(Network::grid(16, 8, 1).record(file.path()), 1, video);
    assert_same(&replayed(&file), &original, "video");
    assert!(fs::metadata(file.path()).unwrap().len() < 2 * 16 * 8 * 60, "pixels stay bytes");
}

/// Stays in the same state with probability `stay`, and panics on every `period`th call of its network, if ever.
struct Fickle {
    stay: f32,
    period: u64,
    calls: Arc<AtomicU64>,
}

impl Transitions for Fickle {
    fn prior(&mut self, belief: &[f32], _: Option<Advice>, prior: &mut [f32]) {
        let spread = (1.0 - self.stay) / belief.len() as f32;
        prior.iter_mut().zip(belief).for_each(|(prior, belief)| *prior = self.stay * belief + spread);
    }

    fn learn(&mut self, _: &[f32], _: &[Option<State>], _: &[f32], _: f32) {
        if self.calls.fetch_add(1, Ordering::Relaxed) % self.period == self.period - 1 {
            std::panic::resume_unwind(Box::new("a fault of the learner"));
        }
    }

    fn save(&self) -> Vec<u8> {
        Vec::new()
    }

    fn load(&mut self, _: &[u8]) -> Result<(), ModelError> {
        Ok(())
    }
}

fn fickle(stay: f32, period: u64) -> impl Fn(&NodeSpec, &Shape, Node) -> Node + Send + Sync + 'static {
    let calls = Arc::new(AtomicU64::new(0));
    move |_, _, node| node.with_transitions(Box::new(Fickle { stay, period, calls: Arc::clone(&calls) }))
}

#[test]
fn panics_and_learners_of_ones_own() {
    let mut restarts = 0;
    for seed in 0..30 {
        let (file, (network, scenario, input)) = (Scratch::new(), random_case(&mut rng(seed), true));
        let run = simulate(network.learners(fickle(0.5, 37)).record(file.path()), &scenario, input);
        let again = Replay::with_learners(file.path(), fickle(0.5, u64::MAX)).unwrap().recomputed();
        assert_same(&again.map(Result::unwrap).collect::<Vec<_>>(), &run.results, format_args!("seed {seed}"));
        assert!(matches!(problem(Replay::open(file.path())), Problem::Learners));
        restarts += run.report.restarts;
    }
    assert!(restarts > 200, "{restarts}");
}

#[test]
fn under_other_arithmetic_the_recorded_results_are_given_and_the_differences_counted() {
    for settings in ["", "schedule = 'free'\ndeadline = '5ms'"] {
        let file = Scratch::new();
        let network = tree().beliefs().learners(fickle(0.5, u64::MAX));
        let original = simulate(network.record(file.path()), &spread_out(settings), input(3, 200)).results;
        let open = || Replay::with_learners(file.path(), fickle(0.9, u64::MAX)).unwrap();
        let mut replay = open();
        assert_same(&replay.by_ref().map(Result::unwrap).collect::<Vec<_>>(), &original, settings);

        let others =
            open().recomputed().map(Result::unwrap).zip(&original).filter(|(again, original)| again != *original);
        let (rows, difference) = (others.map(|(again, _)| again.row).collect::<Vec<_>>(), replay.difference().unwrap());
        assert_eq!((difference.first_row, difference.rows), (rows[0], rows.len() as u64));
    }
}

#[test]
fn a_recording_that_is_cut_or_altered_anywhere_is_refused() {
    let file = Scratch::new();
    simulate(tree().record(file.path()), &spread_out("schedule = 'free'\ndeadline = '5ms'"), input(3, 4));
    let bytes = fs::read(file.path()).unwrap();
    for at in 0..bytes.len() {
        fs::write(file.path(), &bytes[..at]).unwrap();
        assert!(matches!(problem(Replay::open(file.path())), Problem::Incomplete), "cut at {at}");
        let mut altered = bytes.clone();
        altered[at] ^= 1;
        fs::write(file.path(), altered).unwrap();
        problem(Replay::open(file.path()));
    }
}

#[test]
fn the_recording_of_a_run_that_failed_or_goes_on_is_refused() {
    let file = Scratch::new();
    let (feed, mut output, _control) = tree().learners(fickle(0.5, 200)).record(file.path()).spawn_blocking().unwrap();
    output.process(&feed, input(3, 10)).unwrap();
    assert!(matches!(problem(Replay::open(file.path())), Problem::Incomplete));
    assert!(matches!(output.process(&feed, input(3, 500)), Err(Error::Panicked { .. })));
    drop(output);
    assert!(matches!(problem(Replay::open(file.path())), Problem::Incomplete));
}

#[test]
fn format_1_opens() {
    let path = fixture("format-1.recording");
    let results: Vec<Outcome> = Replay::open(path).unwrap().map(Result::unwrap).collect();
    let incomplete: Vec<_> = results.iter().filter(|result| !result.complete).map(|result| result.row).collect();
    assert_eq!((results.len(), incomplete), (12, vec![6, 7]));
}
