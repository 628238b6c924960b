//! Nothing that a sensor can send poisons a node.

use destin::model::{Node, Settings};
use rand::RngExt;

use crate::support::{PREDICTORS, normal, patchy_stream, seeded, shape, step, using};

#[track_caller]
fn assert_sound(node: &Node, surprise: f32) {
    assert!(surprise.is_finite());
    for masses in [node.belief(), node.prior()] {
        assert!(masses.iter().all(|&mass| mass == 0.0 || (mass > 0.0 && mass.is_normal())), "{masses:?}");
        assert!((masses.iter().sum::<f32>() - 1.0).abs() < 1e-3, "{masses:?}");
    }
}

#[test]
fn wild_values_weights_and_advice_leave_a_distribution() {
    let wild = [f32::NAN, f32::INFINITY, f32::NEG_INFINITY, f32::MAX, f32::MIN, 1e9, 1e-40, 0.0];
    for (predictor, (states, dimensions)) in
        PREDICTORS.into_iter().flat_map(|it| [(it, (16, 1)), (it, (5, 3)), (it, (40, 37))])
    {
        let random = &mut seeded(1);
        let mut node = Node::new(&using(predictor), &shape(states, dimensions, &[4]));
        for _ in 0..3000 {
            let mut value = || if random.random_bool(0.1) { wild[random.random_range(0..8)] } else { normal(random) };
            let (weight, observation) = (value(), (0..dimensions).map(|_| value()).collect::<Vec<_>>());
            let surprise = node.observe(&observation, &[Some(random.random_range(0..6))]).surprise;
            node.learn(&observation, weight);
            assert_sound(&node, surprise);
            assert!(node.expected(0).is_finite());
        }
    }
}

#[test]
fn a_change_after_a_long_constant_stretch_is_a_finite_surprise() {
    for predictor in PREDICTORS {
        let mut node = Node::new(&using(predictor), &shape(16, 2, &[2]));
        let usual = (0..100_000).map(|_| step(&mut node, &[0.0, 0.5], &[Some(1)]).surprise).fold(0.0, |_, last| last);
        assert_sound(&node, usual);
        let changed = step(&mut node, &[1.0, 0.5], &[Some(1)]).surprise;
        assert_sound(&node, changed);
        assert!(changed > usual + 3.0, "{predictor:?}: {usual}, then {changed}");
    }
}

#[test]
fn only_a_weighted_and_observed_frame_teaches() {
    let shape = shape(8, 3, &[4]);
    for predictor in PREDICTORS {
        let mut node = Node::new(&using(predictor), &shape);
        for (observation, advice) in patchy_stream(&shape, 300) {
            node.observe(&observation, &advice);
            let before = node.save();
            node.learn(&observation, 0.0);
            assert_eq!(node.save(), before);
            node.learn(&observation, 1.0);
            assert_eq!(node.save() == before, observation.iter().all(|value| value.is_nan()));
        }
    }
}

#[test]
fn a_setting_out_of_range_is_named() {
    assert_eq!(Settings::default().validate(), Ok(()));
    for line in ["states = 0", "states = 1025", "resolution = 0.0", "novelty = nan", "memory = 1.0", "contexts = 65537"]
    {
        let message = toml::from_str::<Settings>(line).unwrap().validate().unwrap_err().to_string();
        assert!(message.contains(line.split(' ').next().unwrap()), "{message}");
    }
    assert!(toml::from_str::<Settings>("stats = 3").unwrap_err().to_string().contains("stats"));
}
