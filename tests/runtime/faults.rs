//! Learners that panic or stall.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use destin::model::{Advice, ModelError, State, Transitions};
use destin::topology::CustomNode;
use destin::{Error, Network, Snapshot};

use crate::support::{assert_same, frames, names, plain, read_all, run, waves};

/// Predicts nothing, and calls its hook with the number of each frame that it sees.
struct Hooked<F>(Arc<AtomicUsize>, F);

impl<F: Fn(usize) + Send> Transitions for Hooked<F> {
    fn prior(&mut self, _: &[f32], _: Option<Advice>, prior: &mut [f32]) {
        prior.fill(1.0 / prior.len() as f32);
    }

    fn remember(&mut self, _: &[f32]) {
        self.1(self.0.fetch_add(1, Ordering::Relaxed));
    }

    fn learn(&mut self, _: &[f32], _: &[Option<State>], _: &[f32], _: f32) {}

    fn save(&self) -> Vec<u8> {
        Vec::new()
    }

    fn load(&mut self, _: &[u8]) -> Result<(), ModelError> {
        Ok(())
    }
}

fn network(hooked: &'static str, hook: impl Fn(usize) + Clone + Send + Sync + 'static) -> Network {
    let leaves = [CustomNode::leaf("a", ["s0"]), CustomNode::leaf("b", ["s1"])];
    let parents = [CustomNode::parent("middle", ["a"]), CustomNode::parent("root", ["middle", "b"])];
    let seen = Arc::new(AtomicUsize::new(0));
    Network::sensors(names(2)).custom(leaves.into_iter().chain(parents)).learners(move |spec, _, node| {
        if spec.name == hooked {
            node.with_transitions(Box::new(Hooked(Arc::clone(&seen), hook.clone())))
        } else {
            node
        }
    })
}

#[test]
fn a_panic_names_the_node_after_the_results_before_it() {
    let (rows, folder) = (waves(1, 2, 5000), tempfile::tempdir().unwrap());
    for (name, at, threads) in [("a", 0, 1), ("a", 77, 2), ("b", 64, 1), ("middle", 1000, 2), ("root", 333, 1)] {
        let failing = network(name, move |frame| assert!(frame != at, "broken learner"));
        let found = run(threads, async {
            let (input, mut output, control) = failing.save(folder.path().join("model"), None).spawn().unwrap();
            let (block, mut found) = (frames(&rows), Vec::new());
            let feeder = tokio::spawn(async move { input.send(block).await });
            let error = loop {
                match output.recv().await {
                    Ok(result) => found.push(result.unwrap()),
                    Err(error) => break error,
                }
            };
            assert_eq!(error.to_string(), format!("node {name} panicked at row {at}: broken learner"));
            assert!(output.recv().await.unwrap().is_none());
            assert!(matches!(feeder.await.unwrap(), Err(Error::Panicked { .. })));
            assert!(matches!(control.snapshot().await, Err(Error::Panicked { .. })));
            found
        });
        assert_same(&found, &plain(&network(name, drop), &rows)[..at], name);
        assert!(Snapshot::load(folder.path().join("model")).is_err(), "a failed run saves nothing");
    }
}

#[test]
fn without_a_runtime_or_after_it_there_is_an_error() {
    assert!(matches!(Network::sensors(["a"]).spawn().err(), Some(Error::NoRuntime)));
    let (_input, output, _control) = run(1, async { Network::sensors(["a"]).spawn().unwrap() });
    assert!(matches!(run(1, read_all(output)), Err(Error::Stopped)));
}

#[tokio::test(start_paused = true)]
async fn under_free_a_node_that_panics_restarts() {
    let failing = network("middle", |frame| assert!(frame != 40, "broken learner")).free(Duration::from_millis(50));
    let (input, mut output, control) = failing.spawn().unwrap();
    let mut incomplete = Vec::new();
    for (row, frame) in (0..).zip(waves(1, 2, 100)) {
        input.send(frame).await.unwrap();
        let result = output.recv().await.unwrap().unwrap();
        assert_eq!(result.row, row);
        incomplete.extend((!result.complete).then_some(row));
        if row == 20 {
            control.snapshot().await.unwrap();
        }
    }
    assert_eq!((incomplete, control.counters().restarts, control.counters().incomplete), (vec![40], 1, 1));
}

#[test]
fn under_free_a_stalled_node_holds_up_nothing() {
    let (release, stalled) = crossbeam_channel::bounded::<()>(0);
    let stalling = network("b", move |frame| {
        if frame == 5 {
            let _ = tokio::task::block_in_place(|| stalled.recv());
        }
    });
    run(2, async {
        let (input, mut output, control) = stalling.free(Duration::from_millis(20)).spawn().unwrap();
        let mut complete = async || output.process(&input, [1.0, 2.0]).await.unwrap()[0].complete;
        for row in 0..12 {
            assert!(!complete().await || row < 5);
        }
        drop(release);
        while !complete().await {}
        assert!(control.counters().late_frames > 0);
    });
}
