use super::*;

use super::Recurrent;
use crate::model::settings::Shape;
use crate::model::transitions::custom::Advice;
use crate::numeric::{LANES, flat, with_simd};

/// The cross-entropy of the last belief, after the network has seen all the others.
fn loss(network: &mut Recurrent, beliefs: &[Vec<f32>], advice: Option<Advice>) -> f64 {
    let [.., before, after] = beliefs else { unreachable!() };
    network.reset();
    beliefs[..beliefs.len() - 1].iter().for_each(|belief| network.remember(belief));
    let mut prior = vec![0.0; after.len()];
    network.prior(before, advice, &mut prior);
    network.remember(after);
    prior.iter().zip(after).map(|(&prior, &after)| -f64::from(after) * f64::from(prior).ln()).sum()
}

#[test]
fn every_gradient_matches_a_finite_difference() {
    let mut random = Pcg32::seed_from_u64(1);
    let mut network = Recurrent::new(&Shape { states: 18, dimensions: 1, advice: vec![2, 3], seed: 2 }, Level::new());
    for row in &mut network.learned.weights {
        row.0.fill_with(|| 2.0 * random.random::<f32>() - 1.0);
    }
    let mut beliefs = vec![vec![0.0; 18]; 10];
    for belief in &mut beliefs {
        belief[random.random_range(0..18)] += 0.75;
        belief[random.random_range(0..18)] += 0.25;
    }
    let advice = Some(Advice { parent: 1, state: 2 });
    loss(&mut network, &beliefs, advice);
    let row = network.advice_row(advice);
    with_simd!(network.level, simd => network.backward(simd, &beliefs[8], row, &beliefs[9], 1.0));

    let Layout { write, hidden, output, advice: advice_rows, .. } = network.layout;
    let starts = [0, write, hidden, output, advice_rows, network.learned.slopes.len()];
    for matrix in starts.windows(2) {
        let mut steepest = 0.0_f64;
        for index in matrix[0] * LANES..matrix[1] * LANES {
            let [above, below] = [0.02, -0.02].map(|nudge| {
                let mut nudged = network.clone();
                nudged.learned.weights[index / LANES].0[index % LANES] += nudge;
                loss(&mut nudged, &beliefs, advice)
            });
            let (numeric, analytic) = ((above - below) / 0.04, f64::from(flat(&network.learned.slopes)[index]));
            assert!((numeric - analytic).abs() < 1e-4 + 2e-3 * numeric.abs(), "{index}: {numeric}, {analytic}");
            steepest = steepest.max(numeric.abs());
        }
        assert!(steepest > 0.02, "rows {matrix:?} hardly affect the loss");
    }
}
