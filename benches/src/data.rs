//! Seeded inputs.

use destin::{Frames, Network};
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use rand_pcg::Pcg64Mcg;

pub fn names(channels: usize) -> Vec<String> {
    (0..channels).map(|channel| format!("sensor{channel}")).collect()
}

pub fn network(channels: usize) -> Network {
    Network::sensors(names(channels))
}

/// Endless rows of a machine that changes its load now and then. Each channel follows the load, swings and is noisy.
pub fn machine(channels: usize) -> impl Iterator<Item = Vec<f64>> + Send {
    let (mut rng, mut load) = (Pcg64Mcg::seed_from_u64(1), 0.0);
    (0u64..).map(move |row| {
        if rng.random_bool(0.002) {
            load = f64::from(rng.random_range(0..4));
        }
        let mut value = |channel: f64| {
            let noise: f64 = rng.sample(StandardNormal);
            100.0 * channel + load * (1.0 + channel % 3.0) + (row as f64 / (4.0 + channel)).sin() + 0.3 * noise
        };
        (0..channels).map(|channel| value(channel as f64)).collect()
    })
}

/// The first `rows` of [`machine`], in blocks of `block`.
pub fn sensor_blocks(channels: usize, rows: usize, block: usize) -> impl Iterator<Item = Frames> + Send {
    let mut machine = machine(channels).take(rows);
    (0..rows.div_ceil(block)).map(move |_| Frames::new(channels, machine.by_ref().take(block).flatten().collect()))
}

/// Endless grey images of a noisy texture that drifts across the field of view.
pub fn film(side: usize) -> impl Iterator<Item = Vec<u8>> + Send {
    let mut rng = Pcg64Mcg::seed_from_u64(2);
    let shade =
        |x: f32, y: f32| 120.0 + 60.0 * (x / 3.0 + (y / 7.0).sin() * 2.0).sin() + 40.0 * (y / 2.0 + x / 11.0).cos();
    let texture: Vec<u8> = (0..256 * 256).map(|at| shade((at % 256) as f32, (at / 256) as f32) as u8).collect();
    (0usize..).map(move |frame| {
        let at = |pixel: usize| (pixel / side + frame / 3) % 256 * 256 + (pixel % side + frame) % 256;
        (0..side * side).map(|pixel| texture[at(pixel)] + rng.random::<u8>() % 16).collect()
    })
}

/// The first `frames` of [`film`], in blocks of `block`.
pub fn image_blocks(side: usize, frames: usize, block: usize) -> impl Iterator<Item = Frames> + Send {
    let mut film = film(side).take(frames);
    (0..frames.div_ceil(block))
        .map(move |_| Frames::bytes(side * side, film.by_ref().take(block).collect::<Vec<_>>().concat()))
}
