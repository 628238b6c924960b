use std::time::Duration;

use destin::topology::CustomNode;
use destin::{Frames, Network, Outcome, Output};
use rand::seq::IteratorRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

pub fn rng(seed: u64) -> Pcg64Mcg {
    Pcg64Mcg::seed_from_u64(seed)
}

pub fn names(count: usize) -> Vec<String> {
    (0..count).map(|channel| format!("s{channel}")).collect()
}

/// Noisy waves with a rare spike and a rare hole.
pub fn waves(seed: u64, width: usize, rows: usize) -> Vec<Vec<f64>> {
    let mut rng = rng(seed);
    let mut value = |row: usize, channel: usize| match rng.random_range(0..400) {
        0..4 => f64::NAN,
        4 => 30.0,
        _ => (row as f64 / (5.0 + channel as f64)).sin() + 0.1 * rng.random::<f64>(),
    };
    (0..rows).map(|row| (0..width).map(|channel| value(row, channel)).collect()).collect()
}

pub fn frames(rows: &[Vec<f64>]) -> Frames {
    Frames::new(rows[0].len(), rows.concat())
}

/// Any acyclic graph: nodes share children, skip layers, and several may be roots.
pub fn random_network(rng: &mut Pcg64Mcg, width: usize) -> Network {
    let (channels, mut nodes) = (names(width), Vec::<CustomNode>::new());
    let leaves = rng.random_range(1..6);
    for id in 0..leaves + rng.random_range(0..8) {
        let (name, inputs) = (format!("n{id}"), rng.random_range(1..4));
        let node = match id < leaves {
            true => CustomNode::leaf(name, channels.iter().sample(rng, inputs)),
            false => CustomNode::parent(name, nodes.iter().map(|node| &node.name).sample(rng, inputs)),
        };
        nodes.push(node.states(rng.random_range(1..20)));
    }
    Network::sensors(channels).custom(nodes)
}

pub async fn read_all(mut output: Output) -> destin::Result<Vec<Outcome>> {
    let mut results = Vec::new();
    while output.recv_many(&mut results).await? > 0 {}
    Ok(results)
}

/// Runs a future on so many threads, and fails if it hangs.
pub fn run<T>(threads: usize, future: impl Future<Output = T>) -> T {
    let mut builder = match threads {
        1 => tokio::runtime::Builder::new_current_thread(),
        _ => tokio::runtime::Builder::new_multi_thread(),
    };
    let runtime = builder.worker_threads(threads).enable_all().build().unwrap();
    runtime.block_on(async { tokio::time::timeout(Duration::from_secs(120), future).await.expect("deadlock") })
}

/// Names the first row that differs.
#[track_caller]
pub fn assert_same(found: &[Outcome], expected: &[Outcome], case: impl std::fmt::Display) {
    for (found, expected) in found.iter().zip(expected) {
        assert_eq!(found, expected, "{case}");
    }
    assert_eq!(found.len(), expected.len(), "{case}");
}

pub fn plain(network: &Network, rows: &[Vec<f64>]) -> Vec<Outcome> {
    network.clone().sequential().unwrap().process(frames(rows)).unwrap()
}

/// Streams frames through the actors to the end.
pub fn actors(network: Network, frames: Frames) -> destin::Result<Vec<Outcome>> {
    run(1, async {
        let (input, output, _control) = network.spawn()?;
        let feeding = async move { input.send(frames).await };
        let (fed, results) = tokio::join!(feeding, read_all(output));
        results.and_then(|results| fed.map(|()| results))
    })
}

/// Under a paused clock, returns once no other task can go on.
pub async fn settle() {
    tokio::time::sleep(Duration::from_millis(1)).await;
}

/// Changes, removes or inserts a few bytes.
pub fn mutate(rng: &mut Pcg64Mcg, bytes: &[u8], alphabet: &[u8]) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    for _ in 0..rng.random_range(1..4) {
        // Squared, to favour the start, where the structure is.
        let at = (rng.random::<f64>().powi(2) * bytes.len() as f64) as usize;
        let byte = alphabet[rng.random_range(0..alphabet.len())];
        match rng.random_range(0..6) {
            0 => drop(bytes.remove(at)),
            1 => bytes.insert(at, byte),
            _ => bytes[at] = byte,
        }
    }
    bytes
}
