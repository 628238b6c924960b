use destin::readout::Classifier;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use rand_pcg::Pcg64;

/// Two classes at -1 and 1 along the first of 20 features, in unit noise, all times `unit` and far from zero.
fn learned(unit: f32) -> Classifier {
    let (mut random, mut classifier) = (Pcg64::seed_from_u64(1), Classifier::new(20).rate(0.2));
    for _ in 0..40_000 {
        let class = random.random_range(0..2);
        let mut features: [f32; 20] = std::array::from_fn(|_| random.sample(StandardNormal));
        features[0] += 2.0 * class as f32 - 1.0;
        classifier.learn(&features.map(|feature| (feature + 50.0) * unit), class);
    }
    classifier
}

#[test]
fn confidence_is_the_true_probability_in_any_unit() {
    for unit in [1e-4, 1.0, 1e6] {
        let mut classifier = learned(unit);
        for position in [-1.5_f32, -0.4, 0.3, 1.0] {
            let mut features = [50.0 * unit; 20];
            features[0] += position * unit;
            // By Bayes' rule the log-odds are twice the position.
            let truth = 1.0 / (1.0 + (-2.0 * position.abs()).exp());
            let (class, confidence) = classifier.predict(&features).unwrap();
            assert!(
                class == usize::from(position > 0.0) && (confidence - truth).abs() < 0.03,
                "{confidence} for {truth}"
            );
        }
    }
}

#[test]
fn missing_features_count_for_nothing_and_poison_nothing() {
    let mut classifier = learned(1.0);
    classifier.learn(&[f32::INFINITY; 20], 0);
    let mut features = [f32::NAN; 20];
    assert!((classifier.predict(&features).unwrap().1 - 0.5).abs() < 0.05);
    features[0] = 52.0;
    assert!(matches!(classifier.predict(&features), Some((1, 0.95..))));
}

#[test]
fn there_is_no_prediction_before_the_first_example() {
    let mut classifier = Classifier::new(1);
    assert_eq!(classifier.predict(&[1.0]), None);
    classifier.learn(&[1.0], 0);
    assert_eq!(classifier.predict(&[7.0]), Some((0, 1.0)));
}
