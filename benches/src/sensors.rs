//! Sensor streams, beside Random Cut Forest.

use std::time::Instant;

use destin::Frames;
use krcf::{RandomCutForest, RandomCutForestOptions};

use crate::measure::{actors, header, quantile, round, runtime, seconds, side_by_side};
use crate::{Result, data};

pub const WIDTHS: [usize; 3] = [1, 8, 38];

/// Rows a second of `krcf` with its defaults, scoring each row and then learning it.
pub fn forest(channels: usize) -> Result<f64> {
    const ROWS: usize = 10_000;
    let narrow = |row: Vec<f64>| row.into_iter().map(|value| value as f32).collect();
    let rows: Vec<Vec<f32>> = data::machine(channels).take(ROWS).map(narrow).collect();
    let elapsed = seconds(|| {
        let mut forest = RandomCutForest::new(RandomCutForestOptions { dimensions: channels, ..Default::default() })?;
        rows.iter().try_fold(0.0, |sum, row| {
            let score = forest.score(row)?;
            forest.update(row)?;
            Ok(sum + score)
        })
    })?;
    Ok(ROWS as f64 / elapsed)
}

pub fn throughput() -> Result {
    header(&["channels", "destin, rows/s", "krcf, rows/s", "ratio", "target"]);
    for channels in WIDTHS {
        let blocks: Vec<Frames> = data::sensor_blocks(channels, 2_000_000 / (channels + 3), 512).collect();
        let [ours, theirs] =
            side_by_side([&mut || actors(&data::network(channels), &blocks, 1), &mut || forest(channels)])?;
        println!("| {channels} | {} | {} | {:.1} | 10 |", round(ours), round(theirs), ours / theirs);
    }
    Ok(())
}

/// One frame at a time on 8 channels, from the call that sends it until its result is in hand.
pub fn latency() -> Result {
    let rows = || data::machine(8).take(50_000);
    let [row_of_theirs] = side_by_side([&mut || Ok(1e6 / forest(8)?)])?;
    header(&["interface", "median, µs", "p99, µs", "krcf, µs a row", "median / krcf", "target"]);
    let report = |name: &str, mut samples: Vec<f64>, target: &str| {
        let [median, p99] = [0.5, 0.99].map(|share| quantile(&mut samples, share) * 1e6);
        let ratio = median / row_of_theirs;
        println!("| {name} | {} | {} | {} | {ratio:.2} | {target} |", round(median), round(p99), round(row_of_theirs));
    };
    for (name, threads, target) in [("async, one thread", 1, "0.25"), ("async, two threads", 2, "")] {
        let runtime = runtime(threads)?;
        let timing = runtime.spawn(async move {
            let ((input, mut output, _control), mut samples) = (data::network(8).spawn()?, Vec::new());
            for row in rows() {
                let start = Instant::now();
                input.send(row).await?;
                output.recv().await?;
                samples.push(start.elapsed().as_secs_f64());
            }
            destin::Result::Ok(samples)
        });
        report(name, runtime.block_on(timing)??, target);
    }
    let (input, mut output, _control) = data::network(8).spawn_blocking()?;
    let timed = |row| {
        let start = Instant::now();
        input.send(row).and_then(|()| output.recv()).map(|_| start.elapsed().as_secs_f64())
    };
    report("blocking", rows().map(timed).collect::<destin::Result<_>>()?, "");
    Ok(())
}
