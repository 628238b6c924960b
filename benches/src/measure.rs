//! Timing, and the shape of the tables.

use std::time::Instant;

use destin::{Frames, Network};
use tokio::runtime::{Builder, Runtime};

use crate::Result;

/// Counts the process's CPU time in place of the wall's, for tuning on a busy machine.
pub const CPU_TIME: &str = "--cpu-time";
const ROUNDS: usize = 5;

/// The seconds that `work` takes.
pub fn seconds<T>(work: impl FnOnce() -> Result<T>) -> Result<f64> {
    let by_cpu = std::env::args().any(|word| word == CPU_TIME);
    let (wall, cpu) = (Instant::now(), cpu_time::ProcessTime::now());
    std::hint::black_box(work()?);
    Ok(if by_cpu { cpu.elapsed() } else { wall.elapsed() }.as_secs_f64())
}

/// The median of what each rival measures. They take turns, so that a slow spell of the machine hits all alike.
pub fn side_by_side<const N: usize>(mut rivals: [&mut dyn FnMut() -> Result<f64>; N]) -> Result<[f64; N]> {
    let mut samples = [(); N].map(|()| Vec::new());
    for _ in 0..ROUNDS {
        for (rival, samples) in rivals.iter_mut().zip(&mut samples) {
            samples.push(rival()?);
        }
    }
    Ok(samples.map(|mut samples| quantile(&mut samples, 0.5)))
}

pub fn quantile(samples: &mut [f64], share: f64) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[((samples.len() - 1) as f64 * share).round() as usize]
}

pub fn runtime(threads: usize) -> Result<Runtime> {
    let mut builder = if threads == 1 { Builder::new_current_thread() } else { Builder::new_multi_thread() };
    Ok(builder.worker_threads(threads).enable_all().build()?)
}

/// Streams `blocks` through the actors while reading every result, and returns how many there were.
pub async fn stream(network: Network, blocks: impl Iterator<Item = Frames> + Send + 'static) -> Result<usize> {
    let (input, mut output, _control) = network.spawn()?;
    let feeder = tokio::spawn(async move {
        for block in blocks {
            input.send(block).await?;
        }
        destin::Result::Ok(())
    });
    let (mut results, mut rows) = (Vec::new(), 0);
    while output.recv_many(&mut results).await? > 0 {
        rows += results.drain(..).len();
    }
    feeder.await??;
    Ok(rows)
}

/// Frames a second through the actors, from a new network to the last result.
pub fn actors(network: &Network, blocks: &[Frames], threads: usize) -> Result<f64> {
    let (runtime, owned) = (runtime(threads)?, blocks.to_vec());
    let streaming = stream(network.clone(), owned.into_iter());
    Ok(rows(blocks) / seconds(|| runtime.block_on(runtime.spawn(streaming))?)?)
}

/// Frames a second through the same nodes in a plain loop.
pub fn plain_loop(network: &Network, blocks: &[Frames]) -> Result<f64> {
    let owned = blocks.to_vec();
    let elapsed = seconds(|| {
        let mut nodes = network.clone().sequential()?;
        Ok(owned.into_iter().try_for_each(|block| nodes.process(block).map(drop))?)
    })?;
    Ok(rows(blocks) / elapsed)
}

pub fn rows(blocks: &[Frames]) -> f64 {
    blocks.iter().map(Frames::len).sum::<usize>() as f64
}

pub fn header(columns: &[&str]) {
    println!("| {} |\n|{}", columns.join(" | "), "---|".repeat(columns.len()));
}

/// A number to three significant digits, with commas between its thousands.
pub fn round(number: f64) -> String {
    let decimals = 2 - number.abs().max(1e-9).log10().floor() as i32;
    if decimals > 0 {
        return format!("{number:.*}", decimals as usize);
    }
    let unit = 10f64.powi(-decimals);
    let digits: Vec<char> = format!("{:.0}", (number / unit).round() * unit).chars().collect();
    digits.rchunks(3).rev().map(String::from_iter).collect::<Vec<_>>().join(",")
}
