//! The experiment of the first DeSTIN paper, under the `classic` preset: letters that move across a 32x32 field in
//! Gaussian noise, learned without labels, and then recognised from the beliefs of the upper layers.
//!
//!     cargo run --release --example letters

use destin::readout::Classifier;
use destin::{Frames, Network, Result, blocking};
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use rand_pcg::Pcg64;

const SIDE: usize = 32;
const LETTERS: [[&str; 5]; 6] = [
    [" ## ", "#  #", "####", "#  #", "#  #"],
    ["### ", "#  #", "### ", "#  #", "### "],
    [" ###", "#   ", "#   ", "#   ", " ###"],
    ["### ", "#  #", "#  #", "#  #", "### "],
    ["####", "#   ", "### ", "#   ", "####"],
    ["####", "#   ", "### ", "#   ", "#   "],
];
/// The pixels along one square of a letter.
const STROKE: usize = 4;
/// Mid-greys, so that noise is rarely cut off at black or white.
const PAPER: f32 = 104.0;
const INK: f32 = 168.0;
/// Each showing starts at a random shift of up to this many pixels, and then follows the path.
const SHIFT: usize = 4;
const PATH: [(usize, usize); 12] =
    [(0, 0), (1, 0), (2, 0), (3, 0), (3, 1), (3, 2), (3, 3), (2, 3), (1, 3), (0, 3), (0, 2), (0, 1)];
const SETTINGS: &str = "
    preset = 'classic'
    beliefs = true
    grid.states = [16, 24, 32, 32]
    layers.leaves.resolution = 0.3
    layers.upper.resolution = 0.4
";

fn main() -> Result<()> {
    println!("SNR (dB)  accuracy");
    for decibels in [20.0, 10.0, 5.0, 0.0, -5.0, -10.0] {
        let (input, output, control) = Network::grid(SIDE, SIDE, 1).config(SETTINGS.parse()?).spawn_blocking()?;
        let mut screen = Screen { input, output, decibels, random: Pcg64::seed_from_u64(1) };
        screen.show(600)?;
        control.freeze()?;

        let examples = screen.show(600)?;
        let mut classifier = Classifier::new(examples[0].0.len());
        examples
            .iter()
            .cycle()
            .take(20 * examples.len())
            .for_each(|(beliefs, letter)| classifier.learn(beliefs, *letter));
        let tests = screen.show(600)?;
        let is_right = |(beliefs, letter): &&(Vec<f32>, usize)| classifier.predict(beliefs).unzip().0 == Some(*letter);
        println!("{decibels:8}  {:.3}", tests.iter().filter(is_right).count() as f32 / tests.len() as f32);
    }
    Ok(())
}

struct Screen {
    input: blocking::Input,
    output: blocking::Output,
    decibels: f32,
    random: Pcg64,
}

impl Screen {
    /// Shows random letters, one episode each. Returns each with the beliefs of the top two layers, summed along the path.
    fn show(&mut self, count: usize) -> Result<Vec<(Vec<f32>, usize)>> {
        let letters: Vec<usize> = (0..count).map(|_| self.random.random_range(0..LETTERS.len())).collect();
        let pixels = letters.iter().flat_map(|&letter| self.draw(letter)).collect();
        let results = self.output.process(&self.input, Frames::bytes(SIDE * SIDE, pixels).episodes(PATH.len()))?;
        let graph = results[0].graph();
        let top: Vec<usize> =
            (0..graph.nodes().len()).filter(|&node| graph.layer(node) + 2 >= graph.layers()).collect();
        let beliefs = |episode: &[destin::Outcome]| {
            let sum = |node| {
                episode
                    .iter()
                    .filter_map(|result| result.belief(node))
                    .map(|belief| belief.to_owned())
                    .reduce(|sum, belief| sum + belief)
            };
            top.iter().filter_map(|&node| sum(node)).flatten().map(f32::sqrt).collect()
        };
        Ok(results.chunks(PATH.len()).map(beliefs).zip(letters).collect())
    }

    /// The frames of one showing. The ratio is that of the clean image's variance to the noise's.
    fn draw(&mut self, letter: usize) -> Vec<u8> {
        let glyph = LETTERS[letter];
        let inked = (glyph.concat().matches('#').count() * STROKE * STROKE) as f32 / (SIDE * SIDE) as f32;
        let noise = (INK - PAPER) * (inked * (1.0 - inked) / libm::exp10f(self.decibels / 10.0)).sqrt();
        let (left, top) = (4 + self.random.random_range(0..=SHIFT), 2 + self.random.random_range(0..=SHIFT));
        let square = |at: usize, start: usize| Some(at.checked_sub(start)? / STROKE);
        let mut pixels = Vec::new();
        for (right, down) in PATH {
            pixels.extend((0..SIDE * SIDE).map(|at| {
                let place = square(at / SIDE, top + down).zip(square(at % SIDE, left + right));
                let mark = place.and_then(|(row, column)| glyph.get(row)?.as_bytes().get(column));
                let clean = if mark == Some(&b'#') { INK } else { PAPER };
                (clean + noise * self.random.sample::<f32, _>(StandardNormal)).round() as u8
            }));
        }
        pixels
    }
}
