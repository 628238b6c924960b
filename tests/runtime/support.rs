use std::time::Duration;

use destin::topology::CustomNode;
use destin::{Frames, Network, Outcome, Output};
use rand::seq::IteratorRandom;
use rand::{Rng, SeedableRng};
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
            true => CustomNode::leaf(name, channels.iter().choose_multiple(rng, inputs)),
            false => CustomNode::parent(name, nodes.iter().map(|node| &node.name).choose_multiple(rng, inputs)),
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
    let runtime = builder.worker_threads(threads).enable_time().build().unwrap();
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
