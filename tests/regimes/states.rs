use destin::Outcome;

use crate::support::{Machine, STAY, TOUR};

fn states(results: &[Outcome]) -> Vec<u16> {
    results.iter().map(|result| result.state).collect()
}

#[test]
fn each_regime_gets_one_state_at_any_size() {
    for channels in [1, 3, 8, 16, 38] {
        let machine = Machine::with_levels(channels, &TOUR);
        let results = machine.run();
        machine.assert_one_state_each(&results, 3);
        let changes = states(&results).chunk_by(|a, b| a == b).count() - 1;
        // A change may pass through another state, once in each of the two upper layers.
        assert!(changes < 3 * TOUR.len(), "{channels} channels: {changes} changes of state");
    }
}

#[test]
fn short_stays_are_followed() {
    let machine = Machine::new(2, &[0; 6], |_, _, row, noise| 10.0 * (row as usize / 200 % 2) as f64 + noise);
    let states = states(&machine.run());
    for row in (800..states.len()).filter(|row| row % 200 >= 64) {
        assert_eq!(states[row] == states[799], row / 200 % 2 == 1, "row {row}");
    }
}

#[test]
fn the_first_regime_is_known_again_when_it_returns() {
    let results = Machine::with_levels(4, &[0, 1, 2, 0]).run();
    assert_eq!(results[STAY - 1].state, results[4 * STAY - 1].state);
    assert_ne!(results[STAY - 1].state, results[3 * STAY - 1].state);
}

#[test]
fn regimes_may_differ_in_vibration_alone() {
    let machine =
        Machine::new(3, &TOUR, |regime, _, row, noise| [noise, 8.0 * noise, noise + 30.0 * (0.1 * row).sin()][regime]);
    let results = machine.run();
    let last = |regime| results[TOUR.iter().rposition(|&other| other == regime).unwrap() * STAY + STAY - 1].state;
    assert!(last(0) != last(1) && last(1) != last(2) && last(0) != last(2));
    machine.assert_one_state_each(&results, 6);
}

#[test]
fn one_channel_among_many_can_mark_a_regime() {
    for channels in [8, 20] {
        let signal = |regime, channel, _, noise| if channel == 5 { 20.0 * regime as f64 + noise } else { noise };
        let machine = Machine::new(channels, &TOUR, signal);
        machine.assert_one_state_each(&machine.run(), 3);
    }
}

#[test]
fn a_machine_that_starts_switched_off_has_a_state_for_that() {
    let signal = |regime, channel, _, noise| match (regime, channel) {
        (0, _) => 0.0,
        (_, 0) => 1.0,
        _ => 20.0 * regime as f64 + noise,
    };
    let machine = Machine::new(3, &TOUR, signal);
    machine.assert_one_state_each(&machine.run(), 3);
}

#[test]
fn a_steady_stream_stays_in_one_state() {
    for channels in [1, 8, 38] {
        let wave = |channel, row: f64| if channel % 2 == 1 { 5.0 * (0.3 * row).sin() } else { 0.0 };
        let machine = Machine::new(channels, &[0; 12], |_, channel, row, noise| wave(channel, row) + noise);
        assert!(machine.run().iter().all(|result| result.state == 0), "{channels} channels");
    }
}

#[test]
fn a_regime_that_comes_late_still_gets_a_state() {
    let mut tour = [0, 1].repeat(20);
    tour.extend([2, 0, 2, 1, 2]);
    let machine = Machine::with_levels(2, &tour);
    machine.assert_one_state_each(&machine.run(), 41);
}

#[test]
fn units_and_offsets_do_not_matter() {
    let mut machine = Machine::with_levels(3, &TOUR);
    let plain = states(&machine.run());
    for row in machine.values.chunks_mut(3) {
        (row[0], row[1], row[2]) = (row[0] * 1e-6, row[1] + 1e9, row[2] * 1000.0);
    }
    assert_eq!(states(&machine.run()), plain);
}

#[test]
fn wild_and_missing_values_do_not_disturb_regimes() {
    let mut machine = Machine::with_levels(3, &TOUR);
    for (cell, value) in machine.values.iter_mut().enumerate() {
        match cell {
            _ if cell % 1999 == 30 => *value = [1e9, -1e300][cell % 2],
            _ if cell % 5 == 0 => *value = f64::NAN,
            _ => {}
        }
    }
    machine.assert_one_state_each(&machine.run(), 3);
}

#[test]
fn a_plain_step_to_a_known_regime_is_followed_within_a_few_rows_and_starts_no_other() {
    let machine = Machine::with_levels(5, &TOUR);
    let states = states(&machine.run());
    for row in (3 * STAY..states.len()).filter(|row| row % STAY >= 4) {
        assert_eq!(usize::from(states[row]), machine.regimes[row], "row {row}");
    }
}

#[test]
fn two_shapes_at_one_level_are_told_apart() {
    // A sawtooth and its mirror in time have the same values and the same sizes of step.
    let tooth = |regime, row: f64| if regime == 0 { row % 23.0 } else { 22.0 - row % 23.0 };
    let machine = Machine::new(1, &[0, 1, 0, 1, 0, 1], |regime, _, row, noise| tooth(regime, row) + 0.5 * noise);
    machine.assert_one_state_each(&machine.run(), 2);
}

#[test]
fn several_groups_give_one_state() {
    let machine = Machine::with_levels(6, &TOUR);
    let network = machine.network().configure(|config| config.group = Some(2));
    machine.assert_one_state_each(&network.sequential().unwrap().process(machine.frames()).unwrap(), 3);
}

#[test]
fn a_saved_model_describes_its_regimes() {
    let machine = Machine::with_levels(2, &[0, 1, 0, 0, 1, 0, 0, 1, 0, 0, 1, 0]);
    let times = (0..12 * STAY as i64).map(|row| destin::Time(row * 1_000_000_000));
    let mut network = machine.network().sequential().unwrap();
    network.process(machine.frames().times(times)).unwrap();
    let [common, rare] = &network.snapshot().regimes()[..] else { panic!("not two regimes") };
    for (regime, share, visits, typical) in [(common, 8.0 / 12.0, 5, [0.0, 12.0]), (rare, 4.0 / 12.0, 4, [12.0, 24.0])]
    {
        assert!((regime.share - share).abs() < 0.03 && regime.visits == visits, "{regime:?}");
        assert!((regime.duration.unwrap().as_secs_f64() - share * 8400.0 / visits as f64).abs() < 60.0, "{regime:?}");
        assert!(regime.typical.iter().zip(typical).all(|(got, true_one)| (got - true_one).abs() < 1.0), "{regime:?}");
    }
}
