//! Two worker processes against one process, and the simulator against them.

mod cluster;
mod link;
mod load;

use std::time::Instant;

use destin::sim::Report;

pub use cluster::{WORKER, worker};

use crate::Result;
use crate::measure::{header, quantile, round, side_by_side};
use cluster::Cluster;
use link::Link;
use load::Load;

const SIDE: usize = 128;
const NODES: f64 = 1365.0;
/// Frames a second in the paced runs: a fast camera, which the network keeps up with easily.
const PACE: f64 = 100.0;

pub fn all() -> Result {
    let cluster = Cluster::start()?;
    let (url, flood, paced) = (&cluster.url, Load::new(8192, None), Load::new(300, Some(PACE)));

    // The simulator's inputs take turns with what it predicts, so that a slow spell of the machine hits both.
    let (light, link) = (Load::light(8192), Link::measure(url)?);
    let (mut flooded, mut busy) = (Vec::new(), Vec::new());
    let [one, two, batched, byte] = side_by_side([
        &mut || Ok(flood.alone(2)?.throughput),
        &mut || {
            let (start, cpu) = (Instant::now(), cluster.cpu()?);
            let timing = flood.spread(url)?;
            busy.push((cluster.cpu()? - cpu) / start.elapsed().as_secs_f64());
            flooded.push(timing.latency);
            Ok(timing.throughput)
        },
        &mut || flood.update(),
        &mut || cpu_for_a_byte(&cluster, &light, link),
    ])?;
    let [paced_latency, single] = side_by_side([&mut || Ok(paced.spread(url)?.latency), &mut || paced.update()])?;
    header(&["network", "one process on two threads, frames/s", "two workers, frames/s", "ratio", "target"]);
    println!("| {SIDE}x{SIDE} grid, {NODES} nodes | {} | {} | {:.2} | 0.70 |\n", round(one), round(two), two / one);

    let [latency, bandwidth, cpu] = [link.latency * 1e6, link.bandwidth / 1e6, byte * 1e9].map(round);
    println!("Measured link: {latency} us one way, {bandwidth} MB/s, and {cpu} ns of CPU a byte in all processes.");
    println!("Unpaced, the processes kept {:.2} cores busy.\n", quantile(&mut busy, 0.5));
    let shared = sharing_cores(batched, byte, &flood.simulate(2, batched, link)?)?;
    let (fast, slow) = (flood.simulate(2, shared, link)?, paced.simulate(2, single, link)?);
    header(&["two workers, input", "update, ns", "figure", "predicted", "measured", "error", "target"]);
    for (name, update, figure, predicted, measured) in [
        ("unpaced", shared, "frames/s", fast.throughput.unwrap_or(f64::NAN), two),
        ("unpaced", shared, "median latency, ms", median_ms(&fast), quantile(&mut flooded, 0.5) * 1e3),
        (&format!("{PACE} Hz"), single, "median latency, ms", median_ms(&slow), paced_latency * 1e3),
    ] {
        let error = (predicted / measured - 1.0) * 100.0;
        let [update, predicted, measured] = [update * 1e9, predicted, measured].map(round);
        println!("| {name} | {update} | {figure} | {predicted} | {measured} | {error:+.0}% | 20% |");
    }

    let update = round(batched * 1e9);
    println!("\nSimulated projection, not measured: a core for each host, {update} ns an update, and one server.\n");
    header(&["hosts", "simulated frames/s", "limit", &format!("simulated median latency at {PACE} Hz, ms")]);
    for hosts in [4, 16, 64] {
        let (fast, slow) = (flood.simulate(hosts, batched, link)?, paced.simulate(hosts, single, link)?);
        let limit = fast.bottleneck.map_or(String::new(), |worst| format!("{:?} of {}", worst.limit, worst.name));
        let throughput = fast.throughput.unwrap_or(f64::NAN);
        println!("| {hosts} | {} | {limit} | {} |", round(throughput), round(median_ms(&slow)));
    }
    Ok(())
}

/// The CPU seconds that it takes the run, the server and a worker together to move one byte, found on another network
/// than the one to be predicted.
fn cpu_for_a_byte(cluster: &Cluster, light: &Load, link: Link) -> Result<f64> {
    let start = cluster.cpu()?;
    light.alone(1)?;
    let between = cluster.cpu()?;
    light.spread(&cluster.url)?;
    let (alone, spread) = (between - start, cluster.cpu()? - between);
    Ok((spread - alone) / bytes(&light.simulate(2, 0.0, link)?))
}

/// The seconds of an update for a worker that is never idle. Without a core to spare, the moving of bytes takes its time
/// from the two workers.
fn sharing_cores(update: f64, cpu_for_a_byte: f64, traffic: &Report) -> Result<f64> {
    let moving = cpu_for_a_byte * bytes(traffic) / (traffic.frames as f64 * NODES);
    let cores = std::thread::available_parallelism()?.get().max(2) as f64;
    Ok(update.max((update + moving) * 2.0 / cores))
}

fn bytes(report: &Report) -> f64 {
    report.links.iter().map(|link| link.bytes as f64).sum()
}

fn median_ms(report: &Report) -> f64 {
    report.latency_ns.p50 as f64 / 1e6
}
