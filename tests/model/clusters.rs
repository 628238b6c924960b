//! States find the clusters that are there, and stay on them.

use destin::model::{Node, Settings, State};
use rand::RngExt;

use crate::support::{changed, normal, seeded, shape, step};

/// Streams as many clusters as there are states, in runs of about five frames. Returns how many of the clusters have
/// a state of their own halfway through, and the same one at the end.
fn clusters_kept(states: usize, dimensions: usize, seed: u64) -> usize {
    let random = &mut seeded(seed);
    let centres: Vec<Vec<f32>> = (0..states).map(|_| (0..dimensions).map(|_| normal(random)).collect()).collect();
    let mut node = Node::new(&Settings::default(), &shape(states, dimensions, &[]));
    let mut cluster = 0;
    let [halfway, end] = [(); 2].map(|()| {
        for _ in 0..250 * states {
            cluster = if random.random_bool(0.2) { random.random_range(0..states) } else { cluster };
            let observation: Vec<f32> = centres[cluster].iter().map(|mean| mean + 0.3 * normal(random)).collect();
            step(&mut node, &observation, &[]);
        }
        let owner = |centre: &Vec<f32>| {
            node.reset();
            node.observe(centre, &[]).state
        };
        centres.iter().map(owner).collect::<Vec<State>>()
    });
    let alone = |state: &State| halfway.iter().filter(|&other| other == state).count() == 1;
    halfway.iter().zip(&end).filter(|&(early, late)| alone(early) && early == late).count()
}

#[test]
fn nearly_every_cluster_gets_a_state_and_keeps_it() {
    for (states, dimensions) in [(4, 8), (16, 8), (32, 16), (32, 128)] {
        let kept: usize = (0..3).map(|seed| clusters_kept(states, dimensions, seed)).sum();
        assert!(kept * 10 >= 3 * states * 9, "{kept} of 3 x {states} in {dimensions} dimensions");
    }
}

#[test]
fn few_dimensions_have_a_variance_each_and_many_share_one() {
    // Half the dimensions have a variance of 1/4 and half have 4, so their mean is 2.125.
    for (dimensions, expected) in [(2, [0.25, 4.0]), (8, [0.25, 4.0]), (10, [2.125; 2]), (40, [2.125; 2])] {
        for missing in [0.0, 0.3] {
            let (random, settings) = (&mut seeded(1), changed(Settings::default(), |it| it.novelty = 1e3));
            let mut node = Node::new(&settings, &shape(1, dimensions, &[]));
            for _ in 0..10_000 {
                let value = |at: usize| {
                    if random.random_bool(missing) { f32::NAN } else { [0.5, 2.0][at % 2] * normal(random) }
                };
                step(&mut node, &(0..dimensions).map(value).collect::<Vec<_>>(), &[]);
            }
            for dimension in 0..dimensions {
                let ratio = node.variance(0, dimension).unwrap() / expected[dimension % 2];
                assert!((0.85..1.15).contains(&ratio), "{dimension} of {dimensions}, {missing} missing: {ratio}");
            }
        }
    }
}

/// A node that knows two levels well.
fn two_levels(states: usize) -> Node {
    let (random, settings) = (&mut seeded(1), changed(Settings::default(), |it| (it.split, it.novelty) = (false, 5.0)));
    let mut node = Node::new(&settings, &shape(states, 1, &[]));
    for level in [-1.0, 1.0].repeat(1000) {
        step(&mut node, &[level + 0.1 * normal(random)], &[]);
    }
    node
}

#[test]
fn one_wild_reading_ruins_no_state() {
    for (states, wild) in [(2, 30.0), (2, 1e9), (8, 30.0), (8, -1e9)] {
        let mut node = two_levels(states);
        let fits = |node: &mut Node| [-1.0, 1.0].map(|level| node.observe(&[level], &[]).fit);
        let before = fits(&mut node);
        step(&mut node, &[wild], &[]);
        let after = fits(&mut node);
        assert!(before.iter().zip(after).all(|(before, after)| (before - after).abs() < 0.05), "{before:?}, {after:?}");
    }
}

#[test]
fn a_new_level_is_learned_at_full_weight_and_stays_strange_when_gated() {
    for (weight, learned) in [(1.0, true), (0.01, false)] {
        let mut node = two_levels(8);
        for _ in 0..100 {
            node.observe(&[2.0], &[]);
            node.learn(&[2.0], weight);
        }
        assert_eq!(node.observe(&[2.0], &[]).surprise < 0.0, learned);
    }
}

#[test]
fn replacing_forgets_the_level_that_has_waited_longest() {
    let mut node = Node::new(&changed(Settings::default(), |it| it.replace = true), &shape(3, 1, &[]));
    for level in [0.0, 1.0, 2.0, 0.0, 3.0] {
        step(&mut node, &[level], &[]);
    }
    assert_eq!([0.0, 1.0, 2.0, 3.0].map(|level| node.observe(&[level], &[]).fit > 0.0), [true, false, true, true]);
}
