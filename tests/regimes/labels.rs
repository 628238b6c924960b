use destin::readout::MAX_CLASSES;
use destin::{Error, Frames, Network, Outcome, Snapshot};

use crate::support::{Machine, STAY, TOUR};

#[test]
fn labels_carry_over_to_unlabelled_rows() {
    for channels in [1, 2, 20] {
        let machine = Machine::with_levels(channels, &TOUR);
        let accuracy = machine.accuracy(&machine.classify(|row| row < 6 * STAY), 6);
        assert!(accuracy > 0.99, "{channels} channels: {accuracy}");
    }
}

#[test]
fn classes_may_last_only_a_few_dozen_rows() {
    let class = |row: usize| row / 40 % 2;
    let mut machine = Machine::new(2, &[0; 8], |_, _, row, noise| 10.0 * class(row as usize) as f64 + noise);
    machine.regimes = (0..machine.regimes.len()).map(class).collect();
    let accuracy = machine.accuracy(&machine.classify(|row| row < 6 * STAY), 6);
    assert!(accuracy > 0.85, "{accuracy}");
}

#[test]
fn one_labelled_row_of_each_class_is_enough() {
    let machine = Machine::with_levels(4, &TOUR);
    let accuracy = machine.accuracy(&machine.classify(|row| row < 3 * STAY && row % STAY == 500), 3);
    assert!(accuracy > 0.99, "{accuracy}");
}

#[test]
fn a_late_class_is_learned_and_the_early_ones_are_kept() {
    let mut tour = vec![0, 1, 0, 1];
    tour.extend([2; 20]);
    tour.extend([0, 1, 2]);
    let machine = Machine::with_levels(3, &tour);
    let accuracy = machine.accuracy(&machine.classify(|row| row < 24 * STAY), 24);
    assert!(accuracy > 0.99, "{accuracy}");
}

#[test]
fn classes_may_differ_only_in_which_channel_leads() {
    let lead = |regime, channel| [1.0, -1.0][regime] * channel as f64;
    let machine = Machine::new(2, &[0, 1].repeat(5), |regime, channel, row, noise| {
        (0.11 * row + lead(regime, channel)).sin() + 0.1 * noise
    });
    let accuracy = machine.accuracy(&machine.classify(|row| row < 6 * STAY), 6);
    assert!(accuracy > 0.95, "{accuracy}");
}

#[test]
fn a_row_is_predicted_before_its_label_is_learned() {
    let machine = Machine::with_levels(2, &[0, 1]);
    let last = machine.regimes.len() - 1;
    let (told, untold) = (machine.classify(|row| row < STAY || row == last), machine.classify(|row| row < STAY));
    assert_eq!(told, untold);
    assert_eq!((&told[0].label, told[0].confidence), (&None, None));
    assert_eq!(told[last].label.as_deref(), Some("0"));
}

#[test]
fn confidence_is_low_where_labels_mean_nothing() {
    let tour = [0, 1].repeat(8);
    let confidence = |machine: Machine| {
        let results = machine.classify(|row| row < 14 * STAY);
        results[14 * STAY..].iter().map(|result| result.confidence.unwrap()).sum::<f32>() / (2 * STAY) as f32
    };
    let (clear, random) =
        (confidence(Machine::with_levels(2, &tour)), confidence(Machine::new(2, &tour, |_, _, _, noise| noise)));
    assert!(clear > 0.9 && random < 0.8, "{clear} and {random}");
}

#[test]
fn labels_change_no_other_answer() {
    let machine = Machine::with_levels(3, &TOUR[..4]);
    let answers = |results: Vec<Outcome>| -> Vec<_> {
        results.iter().map(|it| (it.surprise.to_bits(), it.score.to_bits(), it.alarm, it.state)).collect()
    };
    assert_eq!(answers(machine.classify(|_| true)), answers(machine.run()));
}

#[test]
fn a_saved_classifier_carries_on_exactly() {
    let machine = Machine::with_levels(3, &TOUR[..3]);
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model.destin");
    let mut network = machine.network().classify().sequential().unwrap();
    network.process(machine.labelled(|_| true)).unwrap();
    network.snapshot().save(&path).unwrap();
    assert_eq!(Snapshot::load(&path).unwrap().classes(), ["0".into(), "1".into(), "2".into()]);

    let mut resumed = machine.network().load(&path).sequential().unwrap();
    let more = machine.labelled(|row| row % 100 == 0);
    assert_eq!(resumed.process(more.clone()).unwrap(), network.process(more).unwrap());
}

#[test]
fn a_model_learned_without_labels_can_take_them_later() {
    let machine = Machine::with_levels(3, &TOUR);
    let mut plain = machine.network().sequential().unwrap();
    plain.process(machine.frames()).unwrap();
    let mut network = machine.network().restore(plain.snapshot()).classify().sequential().unwrap();
    let results = network.process(machine.labelled(|row| row < 3 * STAY)).unwrap();
    assert!(machine.accuracy(&results, 3) > 0.99);
}

#[test]
fn a_frozen_network_learns_no_labels() {
    let machine = Machine::with_levels(1, &[0]);
    let mut network = machine.network().classify().sequential().unwrap();
    network.freeze();
    assert!(network.process(machine.labelled(|_| true)).unwrap().iter().all(|result| result.label.is_none()));
}

#[test]
fn a_class_past_the_limit_is_refused() {
    let rows = MAX_CLASSES + 1;
    let frames = Frames::new(1, vec![0.0; rows]).labels((0..rows).map(|row| Some(row.to_string())));
    let refusal = Network::sensors(["flow"]).classify().sequential().unwrap().process(frames).unwrap_err();
    assert!(matches!(refusal, Error::TooManyClasses { row, limit: MAX_CLASSES } if row as usize == MAX_CLASSES));
}
