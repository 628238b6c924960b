//! Images and video, through the public interface.

#[cfg(feature = "io")]
mod arrays;
#[cfg(feature = "cli")]
mod command;
mod episodes;
mod grids;
mod motion;
mod pictures;
mod sharing;
#[cfg(feature = "io")]
mod videos;

use destin::{Config, Frames, Network};
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64;

/// A network over grey images, with its settings in TOML.
fn grid(width: usize, height: usize, settings: &str) -> Network {
    Network::grid(width, height, 1).config(settings.parse::<Config>().unwrap())
}

/// Images whose pixels come from `pixel(frame, x, y)`.
fn film(frames: usize, width: usize, height: usize, mut pixel: impl FnMut(usize, usize, usize) -> u8) -> Vec<u8> {
    (0..frames * height * width).map(|at| pixel(at / width / height, at % width, at / width % height)).collect()
}

/// Noisy diagonal stripes that drift over a square.
fn stripes(frames: usize, side: usize) -> Vec<u8> {
    let mut random = Pcg64::seed_from_u64(1);
    film(frames, side, side, |frame, x, y| [20, 200][(frame + x + y) / 4 % 2] + random.random_range(0..8))
}

fn drifting(frames: usize, side: usize) -> Frames {
    Frames::bytes(side * side, stripes(frames, side))
}

/// The message with which a network refuses to start.
fn refusal(network: Network) -> String {
    network.sequential().err().expect("a refusal").to_string()
}

/// Every block of an input, and the error that ended it.
#[cfg(feature = "io")]
fn read(bytes: &[u8]) -> (destin::io::Columns, destin::io::Block, String) {
    use destin::io::{Block, Columns, Options, Reader};
    let (mut columns, mut all) = (Columns::default(), Block::default());
    let ending = Reader::new(std::io::Cursor::new(bytes.to_vec()), &Options::default()).and_then(|mut reader| {
        columns = reader.columns().clone();
        while let Some(block) = reader.read()? {
            all.rows += block.rows;
            all.values.extend(block.values);
            all.bytes.extend(block.bytes);
            all.times.extend(block.times);
        }
        Ok(())
    });
    (columns, all, ending.err().map(|error| error.to_string()).unwrap_or_default())
}
