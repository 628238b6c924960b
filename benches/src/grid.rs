//! What the kernels gain, what the messages cost, and what a second core adds.

use destin::{Frames, Network};

use crate::measure::{actors, header, plain_loop, round, seconds, side_by_side};
use crate::scalar::Tree;
use crate::{Result, data};

struct Case {
    name: String,
    network: Network,
    blocks: Vec<Frames>,
}

impl Case {
    fn grid(side: usize) -> Self {
        let nodes = ((side / 4).pow(2) * 4 - 1) / 3;
        let blocks = data::image_blocks(side, 6_000_000 / nodes, 128).collect();
        Self { name: format!("{side}x{side} grid, {nodes} nodes"), network: Network::grid(side, side, 1), blocks }
    }

    fn sensors(channels: usize) -> Self {
        let blocks = data::sensor_blocks(channels, 2_000_000 / (channels + 3), 512).collect();
        Self { name: format!("sensors: {channels}"), network: data::network(channels), blocks }
    }
}

pub fn against_scalar() -> Result {
    let (Case { name, network, blocks }, images) = (Case::grid(32), data::film(32).take(4000).collect::<Vec<_>>());
    let mut scalar = || {
        let mut tree = Tree::new(32);
        Ok(images.len() as f64 / seconds(|| Ok(images.iter().map(|image| tree.step(image)).sum::<usize>()))?)
    };
    let [ours, theirs] = side_by_side([&mut || actors(&network, &blocks, 1), &mut scalar])?;
    header(&["network", "destin, frames/s", "scalar transcription, frames/s", "ratio", "target"]);
    println!("| {name} | {} | {} | {:.1} | 90,000 frames/s |", round(ours), round(theirs), ours / theirs);
    Ok(())
}

pub fn against_loop() -> Result {
    header(&["network", "actors, frames/s", "plain loop, frames/s", "time of actors / loop", "target"]);
    for Case { name, network, blocks } in
        [Case::sensors(1), Case::sensors(8), Case::sensors(38), Case::grid(32), Case::grid(128)]
    {
        let [ours, plain] =
            side_by_side([&mut || actors(&network, &blocks, 1), &mut || plain_loop(&network, &blocks)])?;
        println!("| {name} | {} | {} | {:.2} | 1.25 |", round(ours), round(plain), plain / ours);
    }
    Ok(())
}

pub fn cores() -> Result {
    header(&["network", "one thread, frames/s", "two threads, frames/s", "ratio", "threads by default"]);
    let cases = [1, 8, 38, 200].map(Case::sensors).into_iter().chain([32, 128].map(Case::grid));
    for Case { name, network, blocks } in cases {
        let [one, two] = side_by_side([&mut || actors(&network, &blocks, 1), &mut || actors(&network, &blocks, 2)])?;
        println!("| {name} | {} | {} | {:.2} | {} |", round(one), round(two), two / one, network.useful_threads(2));
    }
    Ok(())
}
