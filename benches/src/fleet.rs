//! Many assets of six channels beside one, in the library and through `destin run --by`.

use destin::Frames;

use crate::command::{Destin, cells, on_one_core};
use crate::measure::{actors, header, round, seconds, side_by_side};
use crate::{Result, data, memory};

const ASSETS: usize = 1000;
const CHANNELS: usize = 6;
/// Of each asset. The lone one runs as many again and again, so that both sides are equally young.
const ROWS: usize = 2048;
const LONE_RUNS: usize = 100;

pub fn all() -> Result {
    let destin = Destin::build()?;
    header(&["1,000 assets through", "rows/s", "one asset, rows/s", "ratio", "peak of the whole process, MiB"]);
    let print = |name: &str, [many, one]: [f64; 2], peak: f64| {
        println!("| {name} | {} | {} | {:.2} | {peak:.0} |", round(many), round(one), many / one);
    };
    on_one_core(|| {
        for (name, block) in [("`Fleet`, 64 frames at a time", 64), ("`Fleet`, single frames", 1)] {
            let rates = side_by_side([&mut || library(ASSETS, block), &mut || alone(block)])?;
            print(name, rates, memory::peak_of(&format!("fleet/{ASSETS}/{block}"))?);
        }
        let rows = (ASSETS * ROWS) as f64;
        let lines = cells(CHANNELS, ROWS)
            .flat_map(|(time, cells)| (0..ASSETS).map(move |asset| format!("{time},a{asset},{}\n", cells.join(","))));
        destin.write("fleet.csv", &format!("time,asset,{}", data::names(CHANNELS).join(",")), lines)?;
        destin.write_table("one.csv", CHANNELS, ASSETS * ROWS)?;
        let rate = |words| Ok(rows / destin.time(words)?);
        let rates = side_by_side([&mut || rate("run fleet.csv --by asset"), &mut || rate("run one.csv")])?;
        print(
            "`destin run --by`, beside one long stream",
            rates,
            destin.peak("run fleet.csv --by asset --save fleet")?,
        );
        Ok(())
    })
}

/// Rows a second, with the assets taking turns.
pub fn library(assets: usize, block: usize) -> Result<f64> {
    let (names, blocks): (Vec<_>, Vec<_>) = ((0..assets).map(|asset| format!("a{asset}")).collect(), blocks(block));
    let elapsed = seconds(|| {
        let mut fleet = data::network(CHANNELS).fleet()?;
        for block in &blocks {
            names.iter().try_for_each(|name| fleet.process(name, block.clone()).map(drop))?;
        }
        Ok(())
    })?;
    Ok((assets * ROWS) as f64 / elapsed)
}

/// The faster of the two ways to run one asset.
fn alone(block: usize) -> Result<f64> {
    let rate = |run: &dyn Fn() -> Result<f64>| -> Result<f64> {
        Ok(LONE_RUNS as f64 / (0..LONE_RUNS).map(|_| run().map(f64::recip)).sum::<Result<f64>>()?)
    };
    let blocks = blocks(block);
    Ok(rate(&|| library(1, block))?.max(rate(&|| actors(&data::network(CHANNELS), &blocks, 1))?))
}

fn blocks(block: usize) -> Vec<Frames> {
    data::sensor_blocks(CHANNELS, ROWS, block).collect()
}
