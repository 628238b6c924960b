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
use rand::{RngExt, SeedableRng};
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

/// All the rows of an input. `bytes` are the values of images that consist of bytes.
#[cfg(feature = "io")]
#[derive(Default)]
struct Rows {
    channels: Option<destin::topology::Channels>,
    rows: usize,
    values: Vec<f64>,
    bytes: Vec<u8>,
    times: Vec<i64>,
}

/// An input's columns and rows, and the error that ended it.
#[cfg(feature = "io")]
fn read(bytes: &[u8]) -> (destin::io::Columns, Rows, String) {
    use destin::io::{Columns, Options, Reader};
    let (mut columns, mut all) = (Columns::default(), Rows::default());
    let ending = Reader::new(std::io::Cursor::new(bytes.to_vec()), &Options::default()).and_then(|mut reader| {
        (columns, all.channels) = (reader.columns().clone(), Some(reader.channels()));
        let width = reader.channels().count();
        while let Some(block) = reader.read()? {
            all.values.extend(&block.values);
            all.times.extend(&block.times);
            let (is_bytes, frames) = (block.values.is_empty(), destin::Frames::from(block));
            all.rows += frames.len();
            if is_bytes {
                all.bytes.extend((0..frames.len() * width).map(|at| frames.value(at / width, at % width) as u8));
            }
        }
        Ok(())
    });
    (columns, all, ending.err().map(|error| error.to_string()).unwrap_or_default())
}
