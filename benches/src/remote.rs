//! Two worker processes against one process, and the simulator against them.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use destin::remote::{ConnectOptions, Deployment, Server, Worker};
use destin::sim::{Report, Simulation};
use destin::{Control, Frames, Input, Network, Output};
use tokio_stream::StreamExt;

use crate::measure::{header, quantile, round, rows, runtime, side_by_side};
use crate::{Result, data};

/// Makes this program a worker, given a URL and a name.
pub const WORKER: &str = "--worker";
const SIDE: usize = 128;
const NODES: f64 = 1365.0;
/// Frames a second in the paced runs: a fast camera, which the network keeps up with easily.
const PACE: f64 = 100.0;

type Handles = (Input, Output, Control);

pub fn worker(url: &str, host: &str) -> Result {
    runtime(1)?.block_on(async { Err(Worker::new(connect(url).await?, host).serve().await.unwrap_err().into()) })
}

async fn connect(url: &str) -> destin::Result<Server> {
    Server::connect(url, ConnectOptions::new(), |_| {}).await
}

struct Process(Child);

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill().and(self.0.wait());
    }
}

/// A server on a free port of loopback, and its URL.
fn server() -> Result<(Process, String)> {
    let started = Command::new("nats-server").args(["-a", "127.0.0.1", "-p", "-1"]).stderr(Stdio::piped()).spawn();
    let mut server = Process(started.map_err(|error| format!("nats-server: {error}"))?);
    let mut log = BufReader::new(server.0.stderr.as_mut().ok_or("no log")?).lines().map_while(|line| line.ok());
    let url = log.find_map(|line| Some(format!("nats://{}", line.split_once("client connections on ")?.1)));
    Ok((server, url.ok_or("nats-server did not start")?))
}

/// The run has the camera and the results. Two hosts get half of the image each, and more get equal runs of nodes.
fn placement(hosts: usize, update: f64) -> String {
    let tables = match hosts {
        2 => vec!["left = { nodes = ['under layer4/x0-*']".into(), "right = { nodes = ['rest']".into()],
        _ => vec![format!("part = {{ nodes = ['all'], count = {hosts}")],
    };
    let tables = tables.iter().map(|table: &String| format!("hosts.{table}, update = '{:.0}ns' }}\n", update * 1e9));
    tables.collect::<String>() + "hosts.run = { sensors = ['all'], output = true }\n"
}

/// What a link through the server costs: seconds one way, and bytes a second.
#[derive(Clone, Copy)]
struct Link {
    latency: f64,
    bandwidth: f64,
}

impl Link {
    /// Times plain NATS messages to an echo: small ones after a pause, then windows of large ones. As in a worker, each
    /// connection runs on another thread than the one that uses it.
    fn measure(url: &str) -> Result<Self> {
        let (wires, far, near) = ([runtime(2)?, runtime(2)?], runtime(2)?, runtime(1)?);
        let [echo, client] = wires.each_ref().map(|wire| wire.block_on(async_nats::connect(url)));
        let (echo, client) = (echo?, client?);
        let mut asked = far.block_on(echo.subscribe("there"))?;
        far.spawn(
            async move { while asked.next().await.is_some() && echo.publish("back", "".into()).await.is_ok() {} },
        );
        near.block_on(async {
            let mut answers = client.subscribe("back").await?;
            let mut trips = async |count: usize, bytes: usize| {
                let (payload, mut seconds) = (vec![0; bytes], Vec::new());
                for _ in 0..100 {
                    tokio::time::sleep(Duration::from_secs_f64(1.0 / PACE)).await;
                    let start = Instant::now();
                    for _ in 0..count {
                        client.publish("there", payload.clone().into()).await?;
                    }
                    for _ in 0..count {
                        tokio::time::timeout(Duration::from_secs(10), answers.next()).await?;
                    }
                    seconds.push(start.elapsed().as_secs_f64());
                }
                Result::Ok(quantile(&mut seconds, 0.5))
            };
            Ok(Self { latency: trips(1, 100).await? / 2.0, bandwidth: f64::from(64 << 16) / trips(64, 1 << 16).await? })
        })
    }
}

/// An input, which comes at a rate or else as fast as it is taken.
struct Load {
    blocks: Vec<Frames>,
    rate: Option<f64>,
}

/// Frames a second, and the median seconds from a frame's entry to its result.
#[derive(Clone, Copy)]
struct Timing {
    throughput: f64,
    latency: f64,
}

impl Load {
    fn new(frames: usize, rate: Option<f64>) -> Self {
        Self { blocks: data::image_blocks(SIDE, frames, if rate.is_some() { 1 } else { 128 }).collect(), rate }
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

    fn alone(&self, threads: usize) -> Result<Timing> {
        self.time(threads, async { network().spawn() })
    }

    fn spread(&self, url: &str) -> Result<Timing> {
        let scenario = placement(2, 0.0).parse()?;
        self.time(1, async { Deployment::new(connect(url).await?, scenario).spawn(network()).await })
    }

    /// The seconds of one node's update on one thread, without NATS, while the other core does the same. A frame that
    /// comes alone costs more than one in a batch, so each load has its own.
    fn update(&self) -> Result<f64> {
        let frame = || self.rate.map_or_else(|| Ok(1.0 / self.alone(1)?.throughput), |rate| self.one_by_one(rate));
        std::thread::scope(|scope| {
            scope.spawn(frame);
            Ok(frame()? / NODES)
        })
    }

    /// The median seconds of a frame that never waits behind another.
    fn one_by_one(&self, rate: f64) -> Result<f64> {
        runtime(1)?.block_on(async {
            let ((input, mut output, _control), mut seconds) = (network().spawn()?, Vec::new());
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
    fn simulate(&self, hosts: usize, update: f64, link: Link) -> Result<Report> {
        let rate = self.rate.map_or("max".into(), |rate| format!("{rate}Hz"));
        let (latency, bits) = (link.latency * 1e9, link.bandwidth * 8.0 / hosts as f64);
        let links = format!("between = ['*', '*'], latency = '{latency:.0}ns', bandwidth = '{bits:.0}bit/s'");
        let scenario = format!("rate = '{rate}'\nlinks = [{{ {links} }}]\n{}", placement(hosts, update));
        Ok(Simulation::new(network(), self.blocks.clone()).run(&scenario.parse()?)?.report)
    }
}

fn network() -> Network {
    Network::grid(SIDE, SIDE, 1)
}

fn median(mut measure: impl FnMut() -> Result<Timing>) -> Result<Timing> {
    let timings = (0..3).map(|_| measure()).collect::<Result<Vec<_>>>()?;
    let of = |figure: fn(&Timing) -> f64| quantile(&mut timings.iter().map(figure).collect::<Vec<_>>(), 0.5);
    Ok(Timing { throughput: of(|timing| timing.throughput), latency: of(|timing| timing.latency) })
}

pub fn all() -> Result {
    let ((_server, url), this) = (server()?, crate::program()?);
    let start = |host| Command::new(&this).args([WORKER, &url, host]).spawn().map(Process);
    let _workers = [start("left")?, start("right")?];
    let (flood, paced) = (Load::new(8192, None), Load::new(300, Some(PACE)));

    let [one, two] =
        side_by_side([&mut || Ok(flood.alone(2)?.throughput), &mut || Ok(flood.spread(&url)?.throughput)])?;
    header(&["network", "one process on two threads, frames/s", "two workers, frames/s", "ratio", "target"]);
    println!("| {SIDE}x{SIDE} grid, {NODES} nodes | {} | {} | {:.2} | 0.70 |\n", round(one), round(two), two / one);

    let link = Link::measure(&url)?;
    println!("Measured link: {} us one way, {} MB/s.\n", round(link.latency * 1e6), round(link.bandwidth / 1e6));
    header(&["two workers, input", "update, ns", "figure", "predicted", "measured", "error", "target"]);
    let [batched, single] = side_by_side([&mut || flood.update(), &mut || paced.update()])?;
    for (load, name, update) in [(&flood, "unpaced".into(), batched), (&paced, format!("{PACE} Hz"), single)] {
        let (predicted, measured) = (load.simulate(2, update, link)?, median(|| load.spread(&url))?);
        let throughput = ("frames/s", predicted.throughput.unwrap_or(f64::NAN), measured.throughput);
        let latency = ("median latency, ms", predicted.latency_ns.p50 as f64 / 1e6, measured.latency * 1e3);
        // A paced run's throughput is its pace, which tests nothing.
        for (figure, predicted, measured) in load.rate.is_none().then_some(throughput).into_iter().chain([latency]) {
            let (error, update) = ((predicted / measured - 1.0) * 100.0, round(update * 1e9));
            println!(
                "| {name} | {update} | {figure} | {} | {} | {error:+.0}% | 20% |",
                round(predicted),
                round(measured)
            );
        }
    }

    println!("\nSimulated projection, not measured: the same costs, a core for each host, and one server for all.\n");
    header(&["hosts", "simulated frames/s", "limit", &format!("simulated median latency at {PACE} Hz, ms")]);
    for hosts in [4, 16, 64] {
        let (fast, slow) = (flood.simulate(hosts, batched, link)?, paced.simulate(hosts, single, link)?);
        let limit = fast.bottleneck.map_or(String::new(), |worst| format!("{:?} of {}", worst.limit, worst.name));
        let (throughput, latency) = (fast.throughput.unwrap_or(f64::NAN), slow.latency_ns.p50 as f64 / 1e6);
        println!("| {hosts} | {} | {limit} | {} |", round(throughput), round(latency));
    }
    Ok(())
}
