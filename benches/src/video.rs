//! The 21,845-node video network of OpenCog's C DeSTIN, learning, on one core.

use destin::Network;
use destin::topology::Grid;

use crate::measure::{actors, header, round, side_by_side};
use crate::{Result, data, memory};

const STATES: [usize; 8] = [2, 4, 16, 32, 64, 32, 16, 8];
const SIDES: [usize; 3] = [32, 128, 512];
/// The node updates in one run, whatever its size.
const UPDATES: usize = 20_000_000;

pub fn network(side: usize) -> Network {
    let grid = Grid { patch: vec![4], states: STATES.into(), ..Grid::default() };
    Network::grid(side, side, 1).configure(|config| config.grid = Some(grid))
}

fn nodes(side: usize) -> usize {
    ((side / 4).pow(2) * 4 - 1) / 3
}

pub fn scaling() -> Result {
    let mut rivals = SIDES.map(|side| {
        let (network, blocks) =
            (network(side), data::image_blocks(side, UPDATES / nodes(side), 32).collect::<Vec<_>>());
        move || actors(&network, &blocks, 1)
    });
    let rates = side_by_side(rivals.each_mut().map(|rival| rival as &mut dyn FnMut() -> Result<f64>))?;
    header(&["grey video", "nodes", "frames/s", "ns a node", "peak of the whole process, MiB"]);
    for (side, rate) in SIDES.into_iter().zip(rates) {
        let (each, peak) = (1e9 / rate / nodes(side) as f64, memory::peak_of(&format!("video/{side}/500"))?);
        println!("| {side}x{side} | {} | {} | {} | {peak:.1} |", nodes(side), round(rate), round(each));
    }
    println!("\nTargets: 250 frames/s at 512x512, and at most twice the time a node of the smallest network.");
    Ok(())
}
