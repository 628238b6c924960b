//! The 21,845-node video network of OpenCog's C DeSTIN, learning, on one core.

use destin::Network;
use destin::topology::Grid;

use crate::measure::{actors, header, round, side_by_side};
use crate::{Result, data, memory};

const STATES: [usize; 8] = [2, 4, 16, 32, 64, 32, 16, 8];
/// The side of the image and the lag, of which 32 is the default.
const CASES: [(usize, usize); 4] = [(32, 32), (128, 32), (512, 32), (512, 64)];
/// The node updates in one run, whatever its size.
const UPDATES: usize = 20_000_000;

pub fn network(side: usize) -> Network {
    let mut grid = Grid::default();
    (grid.patch, grid.states) = (vec![4], STATES.into());
    Network::grid(side, side, 1).configure(|config| config.grid = Some(grid))
}

fn nodes(side: usize) -> usize {
    ((side / 4).pow(2) * 4 - 1) / 3
}

pub fn scaling() -> Result {
    let mut rivals = CASES.map(|(side, lag)| {
        let blocks: Vec<_> = data::image_blocks(side, UPDATES / nodes(side), 32).collect();
        move || actors(&network(side).lag(lag), &blocks, 1)
    });
    let rates = side_by_side(rivals.each_mut().map(|rival| rival as &mut dyn FnMut() -> Result<f64>))?;
    header(&["grey video", "nodes", "lag", "frames/s", "ns a node", "peak of the whole process, MiB"]);
    for ((side, lag), rate) in CASES.into_iter().zip(rates) {
        let peak = (lag == CASES[0].1).then(|| memory::peak_of(&format!("video/{side}/500"))).transpose()?;
        let (each, peak) = (round(1e9 / rate / nodes(side) as f64), peak.map(round).unwrap_or_default());
        println!("| {side}x{side} | {} | {lag} | {} | {each} | {peak} |", nodes(side), round(rate));
    }
    println!("\nTargets: 250 frames/s at 512x512, and at most twice the time a node of the smallest network.");
    Ok(())
}
