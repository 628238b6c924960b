//! The update rule and its kernels, against arithmetic done another way.

use destin::model::{Node, Settings, State, exp, ln};

use crate::support::{Known, PREDICTORS, assert_close, at_level, levels, patchy_stream, shape, step, using};

/// Sizes on both sides of every width at which the kernels change.
const SIZES: [(usize, usize); 12] =
    [(1, 1), (16, 1), (17, 1), (5, 2), (16, 3), (33, 4), (4, 8), (16, 7), (2, 16), (32, 16), (20, 25), (32, 48)];

#[test]
fn a_worked_example() {
    let matrices = vec![vec![vec![0.9, 0.1], vec![0.3, 0.7]], vec![vec![0.2, 0.8], vec![0.4, 0.6]]];
    let model = Known { means: vec![0.0, 2.0], deviation: 1.0, matrices };
    for level in levels() {
        let mut node = model.node(&[2, 2], level);

        // Both parents say 0. From (0.5, 0.5) the prior is (0.45 + 0.15, 0.05 + 0.35) = (0.6, 0.4).
        // The densities at 2 are (0.053991, 0.398942), so the products are (0.032395, 0.159577) and Z = 0.191972.
        let first = node.observe(&[2.0], &[Some(0), Some(0)]);
        assert_close(node.prior(), &[0.6, 0.4], 1e-6);
        assert_close(node.belief(), &[0.168747, 0.831253], 1e-5);
        assert_close(&[first.surprise, node.expected(0)], &[1.650409, 0.8], 1e-5);
        assert_eq!((first.state, first.observed), (1, true));

        // They disagree. State 0 gets 0.168747 * 0.9 + 0.831253 * 0.3 = 0.401248 under advice 0, and
        // 0.168747 * 0.2 + 0.831253 * 0.4 = 0.366251 under advice 1: a mean of 0.383749. Nothing is observed.
        let forecast = node.predict(&[Some(0), Some(1)], 0);
        let second = node.observe(&[f32::NAN], &[Some(0), Some(1)]);
        assert_close(node.belief(), &[0.383749, 0.616251], 1e-5);
        assert_close(&[forecast], &[2.0 * 0.616251], 1e-5);
        assert_eq!((second.surprise, second.observed), (0.0, false));
    }
}

#[test]
fn a_tie_goes_to_the_lowest_state() {
    for level in levels() {
        let means = (0..40).map(|state| if [18, 19, 35].contains(&state) { 0.0 } else { 3.0 }).collect();
        let model = Known { means, deviation: 1.0, matrices: vec![vec![vec![0.025; 40]; 40]] };
        assert_eq!(model.node(&[], level).observe(&[0.0], &[]).state, 18);
    }
}

#[test]
fn the_kernels_match_the_equations_in_f64() {
    for (level, (states, dimensions)) in levels().into_iter().flat_map(|level| SIZES.map(|size| (level, size))) {
        let shape = shape(states, dimensions, &[]);
        let mut node = at_level(&Settings::default(), &shape, level);
        let stream = patchy_stream(&shape, 700);
        for (observation, _) in &stream[..600] {
            step(&mut node, observation, &[]);
        }
        let table: Vec<Vec<f32>> =
            (0..states as State).map(|state| node.transitions(state).unwrap().to_vec()).collect();
        let mut belief: Vec<f64> = node.belief().iter().map(|&mass| mass.into()).collect();
        for (observation, _) in &stream[600..] {
            let density = |state: usize, dimension: usize| {
                let distance = f64::from(observation[dimension] - node.mean(state as State, dimension));
                let variance = f64::from(node.variance(state as State, dimension).unwrap());
                (-distance * distance / (2.0 * variance)).exp() / (std::f64::consts::TAU * variance).sqrt()
            };
            let present = || (0..dimensions).filter(|&dimension| !observation[dimension].is_nan());
            let likelihood = |state| present().map(|dimension| density(state, dimension)).product::<f64>();
            let kept = |(_, mass): &(_, &f64)| states <= 16 || **mass > 1e-3 / states as f64;
            let prior = |next: usize| {
                table.iter().zip(&belief).filter(kept).map(|(row, mass)| f64::from(row[next]) * mass).sum()
            };
            let prior: Vec<f64> = (0..states).map(prior).collect();
            let z: f64 = (0..states).map(|state| likelihood(state) * prior[state]).sum();
            belief = (0..states).map(|state| likelihood(state) * prior[state] / z).collect();

            let surprise = node.observe(observation, &[]).surprise;
            assert_close(node.prior(), &prior, 1e-4);
            assert_close(node.belief(), &belief, 1e-4);
            assert_close(&[surprise], &[-z.ln()], 1e-4 * (1.0 + z.ln().abs()));
        }
    }
}

#[test]
fn the_tables_prior_is_the_mean_over_parents() {
    let shape = shape(20, 2, &[3, 6]);
    let mut node = Node::new(&Settings::default(), &shape);
    for (observation, advice) in patchy_stream(&shape, 2000) {
        step(&mut node, &observation, &advice);
    }
    let mut forecast = |advice: [Option<State>; 2]| f64::from(node.predict(&advice, 0));
    for (first, second) in (0..3).flat_map(|first| (0..6).map(move |second| (Some(first), Some(second)))) {
        let apart = forecast([first, None]) + forecast([None, second]) - forecast([None, None]);
        assert!((forecast([first, second]) - apart).abs() < 1e-5);
    }
    assert!((0..6).any(|second| (forecast([None, Some(second)]) - forecast([None, None])).abs() > 0.02));
}

#[test]
fn every_level_gives_the_same_bits() {
    for (predictor, (states, dimensions)) in PREDICTORS.into_iter().flat_map(|it| SIZES.map(|size| (it, size))) {
        let shape = shape(states, dimensions, &[3, 40]);
        let stream = patchy_stream(&shape, 400);
        let run = |level| {
            let mut node = at_level(&using(predictor), &shape, level);
            let surprises: Vec<u32> =
                stream.iter().map(|(seen, advice)| step(&mut node, seen, advice).surprise.to_bits()).collect();
            (surprises, node.save())
        };
        let runs: Vec<_> = levels().into_iter().map(run).collect();
        assert!(runs.iter().all(|run| *run == runs[0]), "{predictor:?}, {states} states, {dimensions} dimensions");
    }
}

#[test]
fn exp_and_ln_are_right_to_one_part_in_a_million() {
    for x in (-87_000..=88_000).map(|thousandths| thousandths as f32 / 1000.0) {
        assert!((f64::from(exp(x)) / f64::from(x).exp() - 1.0).abs() < 1e-6, "exp {x}");
        let (y, expected) = (exp(x), f64::from(exp(x)).ln());
        assert!((f64::from(ln(y)) - expected).abs() <= 1e-6 * expected.abs(), "ln {y}");
    }
    assert_eq!([exp(0.0), exp(-1e3), exp(f32::NEG_INFINITY), exp(1e3)], [1.0, 0.0, 0.0, f32::INFINITY]);
    assert_eq!([ln(1.0), ln(0.0), ln(f32::INFINITY)], [0.0, f32::NEG_INFINITY, f32::INFINITY]);
    assert!(exp(f32::NAN).is_nan() && ln(f32::NAN).is_nan() && ln(-1.0).is_nan());
}
