//! One network and input, run in one process, on two workers or in the simulator.

use std::sync::mpsc;
use std::time::{Duration, Instant};

use destin::remote::Deployment;
use destin::sim::{Report, Simulation};
use destin::topology::Grid;
use destin::{Control, Frames, Input, Network, Output};

use super::cluster::connect;
use super::link::Link;
use super::{NODES, SIDE};
use crate::measure::{quantile, rows, runtime};
use crate::{Result, data};

/// The frames of a batch. The first frames of a longer block would enter well before `send` returns, which is when their
/// latency starts to count here.
const BLOCK: usize = 32;

type Handles = (Input, Output, Control);

/// An input, which comes at a rate or else as fast as it is taken.
pub struct Load {
    network: Network,
    /// The layer below the root.
    quarters: usize,
    blocks: Vec<Frames>,
    rate: Option<f64>,
}

/// Frames a second, and the median seconds from a frame's entry to its result.
#[derive(Clone, Copy)]
pub struct Timing {
    pub throughput: f64,
    pub latency: f64,
}

impl Load {
    pub fn new(frames: usize, rate: Option<f64>) -> Self {
        let blocks = data::image_blocks(SIDE, frames, if rate.is_some() { 1 } else { BLOCK }).collect();
        Self { network: Network::grid(SIDE, SIDE, 1), quarters: 4, blocks, rate }
    }

    /// The same images into a few nodes that hardly compute, so that moving them is most of the work.
    pub fn light(frames: usize) -> Self {
        let mut grid = Grid::default();
        (grid.patch, grid.states) = (vec![16], vec![1]);
        let load = Self::new(frames, None);
        Self { network: load.network.configure(|config| config.grid = Some(grid)), quarters: 2, ..load }
    }

    /// The run has the camera and the results. Two hosts get half of the image each, and more get equal runs of nodes.
    fn placement(&self, hosts: usize, update: f64) -> String {
        let left = format!("left = {{ nodes = ['under layer{}/x0-*']", self.quarters);
        let tables = match hosts {
            2 => vec![left, "right = { nodes = ['rest']".into()],
            _ => vec![format!("part = {{ nodes = ['all'], count = {hosts}")],
        };
        let tables = tables.iter().map(|table| format!("hosts.{table}, update = '{:.0}ns' }}\n", update * 1e9));
        tables.collect::<String>() + "hosts.run = { sensors = ['all'], output = true }\n"
    }

    /// From the first frame to the last result, so starting the network does not count.
    fn time(&self, threads: usize, spawn: impl Future<Output = destin::Result<Handles>>) -> Result<Timing> {
        let runtime = runtime(threads)?;
        let (input, mut output, control) = runtime.block_on(spawn)?;
        let (blocks, rate, (entered, entries)) = (self.blocks.clone(), self.rate, mpsc::channel());
        let start = Instant::now();
        let feeder = runtime.spawn(async move {
            for (index, block) in blocks.into_iter().enumerate() {
                if let Some(rate) = rate {
                    tokio::time::sleep_until((start + Duration::from_secs_f64(index as f64 / rate)).into()).await;
                }
                let frames = block.len();
                input.send(block).await?;
                entered.send(std::iter::repeat_n(Instant::now(), frames))?;
            }
            Result::Ok(())
        });
        let reader = runtime.spawn(async move {
            let (mut results, mut exits) = (Vec::new(), Vec::new());
            while output.recv_many(&mut results).await? > 0 {
                exits.extend(std::iter::repeat_n(Instant::now(), results.drain(..).len()));
            }
            control.shutdown().await.map(|()| exits)
        });
        let exits = runtime.block_on(reader)??;
        runtime.block_on(feeder)??;
        let mut latencies: Vec<f64> =
            entries.iter().flatten().zip(&exits).map(|(entry, exit)| (*exit - entry).as_secs_f64()).collect();
        let elapsed = (*exits.last().ok_or("no results")? - start).as_secs_f64();
        Ok(Timing { throughput: rows(&self.blocks) / elapsed, latency: quantile(&mut latencies, 0.5) })
    }

    pub fn alone(&self, threads: usize) -> Result<Timing> {
        self.time(threads, async { self.network.clone().spawn() })
    }

    pub fn spread(&self, url: &str) -> Result<Timing> {
        let scenario = self.placement(2, 0.0).parse()?;
        self.time(1, async { Deployment::new(connect(url).await?, scenario).spawn(self.network.clone()).await })
    }

    /// The seconds of one node's update on one thread, without NATS, while the other core does the same. A frame that
    /// comes alone costs more than one in a batch, so each load has its own.
    pub fn update(&self) -> Result<f64> {
        let frame = || self.rate.map_or_else(|| Ok(1.0 / self.alone(1)?.throughput), |rate| self.one_by_one(rate));
        std::thread::scope(|scope| {
            scope.spawn(frame);
            Ok(frame()? / NODES)
        })
    }

    /// The median seconds of a frame that never waits behind another.
    fn one_by_one(&self, rate: f64) -> Result<f64> {
        runtime(1)?.block_on(async {
            let ((input, mut output, _control), mut seconds) = (self.network.clone().spawn()?, Vec::new());
            let mut pace = tokio::time::interval(Duration::from_secs_f64(1.0 / rate));
            for frame in self.blocks.clone() {
                pace.tick().await;
                let start = Instant::now();
                output.process(&input, frame).await?;
                seconds.push(start.elapsed().as_secs_f64());
            }
            Ok(quantile(&mut seconds, 0.5))
        })
    }

    /// Every link goes through the one server, so the hosts share its bandwidth.
    pub fn simulate(&self, hosts: usize, update: f64, link: Link) -> Result<Report> {
        let rate = self.rate.map_or("max".into(), |rate| format!("{rate}Hz"));
        let (latency, bits) = (link.latency * 1e9, link.bandwidth * 8.0 / hosts as f64);
        let links = format!("between = ['*', '*'], latency = '{latency:.0}ns', bandwidth = '{bits:.0}bit/s'");
        let scenario = format!("rate = '{rate}'\nlinks = [{{ {links} }}]\n{}", self.placement(hosts, update));
        Ok(Simulation::new(self.network.clone(), self.blocks.clone()).run(&scenario.parse()?)?.report)
    }
}
