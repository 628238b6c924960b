//! Handwritten digits: a network learns without labels, and a linear classifier reads its beliefs.
//!
//!     cargo run --release --example mnist -- FOLDER [--validate IMAGES]
//!
//! The folder holds the four IDX files, gzipped or not. `--validate` leaves the test set alone: it trains on the first
//! so many training images, and scores the last sixth of them.

mod eye;
mod idx;

use std::process::ExitCode;

use destin::readout::Classifier;
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_pcg::Pcg64;

use eye::Eye;
use idx::Digits;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// How often the classifier goes through its examples, and the size of its steps.
const PASSES: usize = 6;
const RATE: f32 = 6.0;

fn main() -> ExitCode {
    run().map_or_else(
        |error| {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

fn run() -> Result<()> {
    let words: Vec<String> = std::env::args().skip(1).collect();
    let (train, test) = match &words[..] {
        [folder] => (Digits::read(folder.as_ref(), "train")?, Digits::read(folder.as_ref(), "t10k")?),
        [folder, flag, count] if flag == "--validate" => {
            let all = Digits::read(folder.as_ref(), "train")?;
            let (total, held_out) = (all.labels.len(), all.labels.len().div_ceil(6));
            (all.part(0..(total - held_out).min(count.parse()?)), all.part(total - held_out..total))
        }
        _ => return Err("usage: mnist FOLDER [--validate IMAGES]".into()),
    };
    if train.images.is_empty() || train.images.shape()[1..] != test.images.shape()[1..] {
        return Err("there must be training images, of the same size as the test images".into());
    }
    let sets = [&train, &test];
    let pixels = sets.map(|set| set.images.outer_iter().map(|image| image.iter().copied().collect()).collect());
    println!("pixels          {:.4}", accuracy(sets, &pixels, train.images.len() / train.labels.len()));

    let eye = Eye::learn(train.images.view())?;
    let threads = std::thread::available_parallelism().map_or(1, usize::from);
    let beliefs = [eye.describe(train.images.view(), threads)?, eye.describe(test.images.view(), threads)?];
    let ends = eye.layer_ends();
    println!("leaves only     {:.4}", accuracy(sets, &beliefs, ends[0]));
    let whole = accuracy(sets, &beliefs, ends[ends.len() - 1]);
    println!("whole hierarchy {whole:.4}\naccuracy {whole:.4}");
    Ok(())
}

/// The share of the second set that a classifier gets right, having learned the first so many `features` of the first.
fn accuracy([train, test]: [&Digits; 2], [known, unknown]: &[Vec<Vec<u8>>; 2], features: usize) -> f32 {
    let widen = |bytes: &[u8]| bytes[..features].iter().copied().map(f32::from).collect::<Vec<_>>();
    let (mut classifier, mut random) = (Classifier::new(features).rate(RATE), Pcg64::seed_from_u64(0));
    let mut examples: Vec<_> = known.iter().zip(&train.labels).collect();
    for _ in 0..PASSES {
        examples.shuffle(&mut random);
        examples.iter().for_each(|&(example, &label)| classifier.learn(&widen(example), label.into()));
    }
    let guesses = unknown.iter().map(|example| classifier.predict(&widen(example)).unzip().0);
    guesses.zip(&test.labels).filter(|&(guess, &label)| guess == Some(label.into())).count() as f32
        / unknown.len() as f32
}
