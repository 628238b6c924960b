//! Advice helps where it tells something, and is harmless where it does not.

use destin::model::{Node, Predictor, Settings, State};
use rand::RngExt;

use crate::support::{changed, mean, normal, seeded, shape, step, using};

const FRAMES: usize = 8000;

/// Four levels, walked up or down the ring at random. Each frame's direction is given beside it.
fn ring() -> Vec<(f32, State)> {
    let (random, mut level) = (&mut seeded(5), 0);
    let walk = |_| {
        let upwards = random.random_bool(0.5);
        level = (level + if upwards { 1 } else { 3 }) % 4;
        (level as f32 - 1.5 + 0.1 * normal(random), State::from(upwards))
    };
    (0..FRAMES).map(walk).collect()
}

/// The surprise at each frame of the ring, given what `advise` makes of its direction.
fn surprises(
    settings: &Settings,
    states: usize,
    parents: &[usize],
    mut advise: impl FnMut(State) -> Vec<Option<State>>,
) -> Vec<f32> {
    let mut node = Node::new(settings, &shape(states, 1, parents));
    ring().into_iter().map(|(value, direction)| step(&mut node, &[value], &advise(direction)).surprise).collect()
}

#[test]
fn advice_that_tells_the_direction_saves_its_one_bit() {
    for (predictor, states) in [(Predictor::Table, 4), (Predictor::Table, 16), (Predictor::Recurrent, 4)] {
        let alone = surprises(&using(predictor), states, &[], |_| vec![]);
        let advised = surprises(&using(predictor), states, &[2], |direction| vec![Some(direction)]);
        let saved = mean(&alone[FRAMES / 2..]) - mean(&advised[FRAMES / 2..]);
        assert!((0.6..0.75).contains(&saved), "{predictor:?} with {states} states saved {saved}, not ln 2");
    }
}

#[test]
fn random_advice_costs_next_to_nothing_even_while_counts_are_thin() {
    for (states, parent) in [(4, 4), (16, 16), (32, 32)] {
        let mut random = seeded(6);
        let alone = surprises(&Settings::default(), states, &[], |_| vec![]);
        let advised =
            surprises(&Settings::default(), states, &[parent], |_| vec![Some(random.random_range(0..parent as State))]);
        for frames in [1000, FRAMES] {
            let cost = mean(&advised[..frames]) - mean(&alone[..frames]);
            assert!(cost < 0.01, "{states} states paid {cost} over {frames} frames");
        }
    }
}

#[test]
fn frequent_contexts_keep_their_slots_among_many_rare_ones() {
    let mut random = seeded(8);
    let settings = changed(Settings::default(), |it| it.contexts = Some(64));
    let alone = surprises(&settings, 4, &[], |_| vec![]);
    let advised = surprises(&settings, 4, &[1000], |direction| {
        vec![Some(if random.random_bool(0.8) { direction } else { random.random_range(2..1000) })]
    });
    let saved = mean(&alone[FRAMES / 2..]) - mean(&advised[FRAMES / 2..]);
    assert!(saved > 0.5, "saved {saved} of 0.8 ln 2");
}

#[test]
fn a_parent_tells_one_child_what_only_its_sibling_can_see() {
    // One sensor walks the ring. The other shows the direction, which holds for about ten frames.
    let surprise = |listens: bool| {
        let settings = Settings::default();
        let [mut walker, mut switch] = [4, 2].map(|states| Node::new(&settings, &shape(states, 1, &[8])));
        let mut parent = Node::new(&settings, &shape(8, 6, &[]));
        let (random, mut level, mut upwards, mut advice) = (&mut seeded(9), 0, true, None);
        let frame = |_| {
            level = (level + if upwards { 1 } else { 3 }) % 4;
            upwards ^= random.random_bool(0.1);
            let seen = step(&mut walker, &[level as f32 - 1.5 + 0.1 * normal(random)], &[advice]);
            step(&mut switch, &[2.0 * f32::from(upwards) - 1.0 + 0.1 * normal(random)], &[advice]);
            let above = step(&mut parent, &[walker.belief(), switch.belief()].concat(), &[]);
            advice = listens.then_some(above.state);
            seen.surprise
        };
        mean(&(0..FRAMES).map(frame).collect::<Vec<_>>()[FRAMES / 2..])
    };
    let saved = surprise(false) - surprise(true);
    assert!(saved > 0.4, "saved {saved} of ln 2");
}
