//! The recurrent predictor remembers what the table cannot.

use destin::model::{Node, Predictor, Shape};
use rand::RngExt;

use crate::support::{mean, normal, seeded, shape, step, using};

/// Each trial is one of two cues, 15 to 25 frames of rest, a signal, and the answer that belongs to the cue.
/// Returns the surprise at the answers and at all frames, late in the stream.
fn delayed_answers(predictor: Predictor, seed: u64) -> (f32, f32) {
    let random = &mut seeded(seed);
    let mut node = Node::new(&using(predictor), &Shape { seed, ..shape(6, 1, &[]) });
    let (mut answers, mut all) = (Vec::new(), Vec::new());
    for _ in 0..800 {
        let cue = if random.random_bool(0.5) { 1.0 } else { -1.0 };
        for level in [vec![cue], vec![0.0; random.random_range(15..=25)], vec![3.0, 2.0 * cue]].concat() {
            all.push(step(&mut node, &[level + 0.05 * normal(random)], &[]).surprise);
        }
        answers.push(all[all.len() - 1]);
    }
    (mean(&answers[600..]), mean(&all[all.len() * 3 / 4..]))
}

#[test]
fn it_recalls_a_cue_from_twenty_frames_ago() {
    for seed in 0..8 {
        let (table, network) = (delayed_answers(Predictor::Table, seed), delayed_answers(Predictor::Recurrent, seed));
        assert!(table.0 - network.0 > 0.6, "seed {seed}: the cue is worth ln 2, but {table:?} against {network:?}");
        assert!(table.1 > network.1, "seed {seed}: {table:?} against {network:?}");
    }
}
