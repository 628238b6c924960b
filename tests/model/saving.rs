//! Saving, loading, resetting and forecasting.

use destin::model::{Node, Predictor, Settings, Step};
use rand::RngExt;

use crate::support::{Frame, PREDICTORS, changed, patchy_stream, seeded, shape, step, using};

fn run(node: &mut Node, frames: &[Frame]) -> Vec<Step> {
    frames.iter().map(|(observation, advice)| step(node, observation, advice)).collect()
}

#[test]
fn a_loaded_node_carries_on_bit_for_bit() {
    let shape = shape(20, 5, &[3, 30]);
    let stream = patchy_stream(&shape, 1000);
    for (predictor, cut) in PREDICTORS.into_iter().flat_map(|it| [(it, 0), (it, 1), (it, 500)]) {
        let [mut original, mut copy] = [(); 2].map(|()| Node::new(&using(predictor), &shape));
        run(&mut original, &stream[..cut]);
        copy.load(&original.save()).unwrap();
        assert_eq!(run(&mut copy, &stream[cut..]), run(&mut original, &stream[cut..]));
        assert_eq!(copy.save(), original.save());
    }
}

#[test]
fn a_forecast_is_the_next_expectation_and_changes_nothing() {
    let shape = shape(8, 2, &[3]);
    for predictor in PREDICTORS {
        let [mut asked, mut plain] = [(); 2].map(|()| Node::new(&using(predictor), &shape));
        for (observation, advice) in patchy_stream(&shape, 500) {
            let forecast = asked.predict(&advice, 1);
            let seen = asked.observe(&observation, &advice);
            assert_eq!(asked.expected(1), forecast);
            asked.predict(&[Some(0)], 0);
            asked.learn(&observation, 1.0);
            assert_eq!(seen, step(&mut plain, &observation, &advice));
        }
    }
}

#[test]
fn a_reset_forgets_the_frames_and_keeps_the_model() {
    let shape = shape(8, 2, &[3]);
    let stream = patchy_stream(&shape, 600);
    for predictor in PREDICTORS {
        let after = |unlearned: &[Frame]| {
            let mut node = Node::new(&using(predictor), &shape);
            run(&mut node, &stream[..500]);
            for (observation, advice) in unlearned {
                node.observe(observation, advice);
            }
            node.reset();
            run(&mut node, &stream[500..])
        };
        assert_eq!(after(&stream[..7]), after(&stream[100..150]));
        assert_ne!(after(&[]), run(&mut Node::new(&using(predictor), &shape), &stream[500..]));
    }
}

#[test]
fn a_node_of_another_shape_is_refused() {
    let saved = Node::new(&Settings::default(), &shape(8, 3, &[4])).save();
    for other in [shape(9, 3, &[4]), shape(8, 4, &[4]), shape(8, 3, &[5]), shape(8, 3, &[])] {
        assert!(Node::new(&Settings::default(), &other).load(&saved).is_err(), "{other:?}");
    }
    for other in [Predictor::Recurrent, Predictor::None] {
        assert!(Node::new(&using(other), &shape(8, 3, &[4])).load(&saved).is_err());
    }
}

#[test]
fn damaged_bytes_are_refused_or_harmless() {
    let (shape, random) = (shape(3, 2, &[2]), &mut seeded(4));
    let stream = patchy_stream(&shape, 140);
    for predictor in PREDICTORS {
        let mut node = Node::new(&using(predictor), &shape);
        run(&mut node, &stream[..100]);
        let saved = node.save();
        for index in (0..saved.len()).step_by(1 + saved.len() / 2000) {
            assert!(node.load(&saved[..index]).is_err());
            for byte in [0x7f, 0xff, random.random()] {
                let mut damaged = saved.clone();
                damaged[index] = byte;
                let _ = node.load(&damaged);
                assert!(run(&mut node, &stream[100..]).iter().all(|step| step.state < 3));
                node.predict(&[Some(1)], 1);
            }
        }
    }
}

#[test]
fn settings_survive_toml_and_postcard() {
    for settings in [Settings::default(), changed(using(Predictor::Recurrent), |it| it.contexts = Some(9))] {
        assert_eq!(toml::from_str::<Settings>(&toml::to_string(&settings).unwrap()).unwrap(), settings);
        assert_eq!(postcard::from_bytes::<Settings>(&postcard::to_vec(&settings).unwrap()).unwrap(), settings);
    }
}

#[test]
fn shared_states_score_alike_stay_frozen_and_are_not_saved() {
    let shape = shape(20, 25, &[]);
    let stream = patchy_stream(&shape, 600);
    let fresh = || Node::new(&Settings::default(), &shape);
    let mut donor = fresh();
    run(&mut donor, &stream[..300]);
    let [mut first, mut second] = [(); 2].map(|()| fresh().with_shared(donor.shared().unwrap()));
    for (observation, advice) in &stream[300..] {
        assert_eq!(step(&mut first, observation, advice).fit, donor.observe(observation, advice).fit);
    }
    assert!((0..20).any(|state| first.transitions(state) != second.transitions(state)));
    assert!(first.save().len() + 20 * 25 * 4 < donor.save().len());
    second.load(&first.save()).unwrap();
    assert_eq!(run(&mut second, &stream), run(&mut first, &stream));
}
