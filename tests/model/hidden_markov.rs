//! Without advice, a node is the filter of a hidden Markov model.

use destin::model::{Node, Settings};
use rand::RngExt;

use crate::support::{Known, assert_close, levels, mean, normal, seeded, shape, step};

fn truth(deviation: f32) -> Known {
    let matrix = vec![vec![0.8, 0.2, 0.0], vec![0.05, 0.7, 0.25], vec![0.3, 0.1, 0.6]];
    Known { means: vec![-1.2, 0.0, 1.3], deviation, matrices: vec![matrix] }
}

fn sample(model: &Known, frames: usize, seed: u64) -> Vec<f32> {
    let (random, mut state) = (&mut seeded(seed), 0);
    let draw = |_| {
        let (row, dice) = (&model.matrices[0][state], random.random::<f32>());
        state = usize::from(dice >= row[0]) + usize::from(dice >= row[0] + row[1]);
        model.means[state] + model.deviation * normal(random)
    };
    (0..frames).map(draw).collect()
}

#[test]
fn with_the_true_parameters_it_is_the_forward_algorithm() {
    let model = truth(0.6);
    for level in levels() {
        let mut node = model.node(&[], level);
        // The joint probability of each state and all observations, never normalised.
        let mut alpha = [1.0 / 3.0; 3];
        let mut surprise = 0.0;
        for value in sample(&model, 300, 1) {
            let into =
                |next: usize| (0..3).map(|from| alpha[from] * f64::from(model.matrices[0][from][next])).sum::<f64>();
            alpha = [0, 1, 2].map(|next| into(next) * model.density(next, value));
            let evidence: f64 = alpha.iter().sum();
            surprise += f64::from(node.observe(&[value], &[]).surprise);
            assert_close(node.belief(), &alpha.map(|joint| joint / evidence), 1e-5);
            assert!((surprise + evidence.ln()).abs() < 1e-3);
        }
    }
}

#[test]
fn with_none_it_recovers_them() {
    let model = truth(0.2);
    for seed in 0..20 {
        let values = sample(&model, 10_000, seed);
        let mut node = Node::new(&Settings::default(), &shape(3, 1, &[]));
        let mut oracle = model.node(&[], 0);
        let excess = |&value: &f32| step(&mut node, &[value], &[]).surprise - oracle.observe(&[value], &[]).surprise;
        let excess = mean(&values.iter().map(excess).collect::<Vec<_>>()[5000..]);
        assert!(excess < 0.02, "seed {seed}: {excess} nats a frame above the true model");

        let mut order = [0, 1, 2];
        order.sort_by(|&a, &b| node.mean(a, 0).total_cmp(&node.mean(b, 0)));
        assert_close(&order.map(|state| node.mean(state, 0)), &[-1.2, 0.0, 1.3], 0.05);
        for (&centre, row) in model.means.iter().zip(&model.matrices[0]) {
            node.reset();
            node.observe(&[centre], &[]);
            node.observe(&[f32::NAN], &[]);
            let row: Vec<f64> = row.iter().map(|&chance| chance.into()).collect();
            assert_close(&order.map(|state| node.prior()[usize::from(state)]), &row, 0.05);
        }
    }
}
