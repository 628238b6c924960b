use destin::sim::{Run, Scenario, Simulation};
use destin::topology::CustomNode;
use destin::{Frames, Network, Outcome};
use rand::seq::IteratorRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

pub const MS: u64 = 1_000_000;
pub const CHANNELS: [&str; 4] = ["a", "b", "c", "d"];

/// One board per channel, and a cloud. The lines that follow belong to the link between them.
pub const BOARDS: &str = r#"
    hosts.board = { nodes = ["leaves"], each = "channel" }
    hosts.cloud = { nodes = ["rest"] }
    [[links]]
    between = ["board", "cloud"]
"#;

pub fn rng(seed: u64) -> Pcg64Mcg {
    Pcg64Mcg::seed_from_u64(seed)
}

/// Noisy waves on every channel, with a spike every 400 rows.
pub fn waves(rows: usize) -> Frames {
    let mut rng = rng(7);
    let mut value = |row: usize, channel: usize| match row % 400 {
        399 if channel == row / 400 % 4 => 30.0 * (row / 400 + 1) as f64,
        _ => (row as f64 / (5.0 + channel as f64)).sin() + 0.1 * rng.random::<f64>(),
    };
    Frames::new(4, (0..rows * 4).map(|cell| value(cell / 4, cell % 4)).collect())
}

/// Leaves `a/raw` to `d/raw`, under `left` and `right`, under `top`.
pub fn tree() -> Network {
    let leaves = CHANNELS.map(|channel| CustomNode::leaf(format!("{channel}/raw"), [channel]));
    let upper = [("left", ["a/raw", "b/raw"]), ("right", ["c/raw", "d/raw"]), ("top", ["left", "right"])];
    Network::sensors(CHANNELS)
        .custom(leaves.into_iter().chain(upper.map(|(name, below)| CustomNode::parent(name, below))))
}

/// The node `leaf` under the node `top`.
pub fn pair() -> Network {
    Network::sensors(CHANNELS).custom([CustomNode::leaf("leaf", ["a"]), CustomNode::parent("top", ["leaf"])])
}

/// Nodes `n0`, `n1` and so on, which share children and skip layers. Several may be roots.
pub fn random_network(rng: &mut Pcg64Mcg) -> Network {
    let (leaves, mut nodes) = (rng.random_range(1..5), Vec::<CustomNode>::new());
    for id in 0..leaves + rng.random_range(1..6) {
        let (name, inputs) = (format!("n{id}"), rng.random_range(1..4));
        let below = nodes.iter().map(|node| node.name.clone()).sample(rng, inputs);
        let channels = CHANNELS.into_iter().sample(rng, inputs);
        nodes.push(
            if id < leaves { CustomNode::leaf(name, channels) } else { CustomNode::parent(name, below) }.states(4),
        );
    }
    Network::sensors(CHANNELS).custom(nodes)
}

#[track_caller]
pub fn scenario(text: &str) -> Scenario {
    text.parse().unwrap_or_else(|error| panic!("{error}"))
}

#[track_caller]
pub fn simulate(network: Network, rows: usize, text: &str) -> Run {
    Simulation::new(network, [waves(rows)]).run(&scenario(text)).unwrap()
}

pub fn undisturbed(network: Network, rows: usize) -> Vec<Outcome> {
    network.sequential().unwrap().process(waves(rows)).unwrap()
}

#[track_caller]
pub fn assert_near(found: f64, expected: f64, share: f64) {
    assert!((found - expected).abs() <= share * expected.abs(), "{found} is not within {share} of {expected}");
}
