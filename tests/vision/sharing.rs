use destin::{Frames, Snapshot};

use crate::{drifting, film, grid, refusal};

const SETTINGS: &str = "grid.states = 8";

/// A model in which only the last of four leaves has seen anything but black.
fn lopsided() -> Snapshot {
    let pixels = film(500, 8, 8, |frame, x, y| if x >= 4 && y >= 4 && (frame + x) % 8 < 4 { 200 } else { 0 });
    let mut network = grid(8, 8, SETTINGS).sequential().unwrap();
    network.process(Frames::bytes(64, pixels)).unwrap();
    network.snapshot()
}

#[test]
fn a_layer_takes_the_states_of_the_node_that_has_seen_most_and_keeps_them() {
    let before = lopsided();
    let learned = before.pictures(3).unwrap();
    assert_ne!(before.pictures(0).unwrap(), learned);
    let mut network = grid(8, 8, "").restore(before).share_states().sequential().unwrap();
    network.process(drifting(300, 8)).unwrap();
    let after = network.snapshot();
    assert_eq!(after.shared_layers(), 1);
    (0..4).for_each(|leaf| assert_eq!(after.pictures(leaf).unwrap(), learned));
}

#[test]
fn shared_states_go_through_a_file_and_onto_actors_bit_for_bit() {
    let mut network = grid(8, 8, "").restore(lopsided()).share_states().sequential().unwrap();
    network.process(drifting(200, 8)).unwrap();
    let mut network = grid(8, 8, "").restore(network.snapshot()).share_states().beliefs().sequential().unwrap();
    network.process(drifting(50, 8)).unwrap();
    let file = tempfile::NamedTempFile::new().unwrap().into_temp_path();
    network.snapshot().save(&file).unwrap();
    let (input, mut output, control) = grid(8, 8, "").load(&file).beliefs().spawn_blocking().unwrap();
    assert_eq!(output.process(&input, drifting(90, 8)).unwrap(), network.process(drifting(90, 8)).unwrap());
    assert_eq!(control.snapshot().unwrap().shared_layers(), 2);
    assert!(refusal(grid(8, 8, "").load(&file).share_states()).contains("no layer 2"));
}

#[test]
fn states_must_be_learned_before_they_are_shared() {
    assert!(refusal(grid(8, 8, "").share_states()).contains("learned no states"));
    let unused = grid(8, 8, "").sequential().unwrap().snapshot();
    assert!(refusal(grid(8, 8, "").restore(unused).share_states()).contains("learned no states"));
}

#[test]
fn a_frozen_layer_stays_as_it_is_while_the_others_learn() {
    let before = lopsided();
    let mut network = grid(8, 8, "freeze_layers = [0]").restore(before.clone()).sequential().unwrap();
    network.process(drifting(300, 8)).unwrap();
    let after = network.snapshot();
    assert_eq!(after.pictures(3), before.pictures(3));
    assert_ne!(after.pictures(4), before.pictures(4));
}
